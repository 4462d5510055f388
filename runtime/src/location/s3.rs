//! Blocking calls on S3, with the settings of the `AWS_` variables.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use futures_util::TryStreamExt;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey};
use object_store::path::Path as Key;
use object_store::{
    ClientConfigKey, GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig, WriteMultipart,
};
use tokio::runtime::Runtime;

use super::{Found, Object};
use crate::error::{About, Error, ErrorKind, Result, error};

/// S3 takes at most 10,000 parts, so larger files get larger ones.
const MIN_PART_BYTES: u64 = 16 << 20;
const PARTS_IN_FLIGHT: usize = 4;

fn bucket(name: &str) -> Result<Arc<AmazonS3>> {
    static BUCKETS: Mutex<BTreeMap<String, Arc<AmazonS3>>> = Mutex::new(BTreeMap::new());
    let mut buckets = BUCKETS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = buckets.get(name) {
        return Ok(known.clone());
    }
    let retries =
        RetryConfig { max_retries: 6, retry_timeout: Duration::from_secs(120), ..Default::default() };
    let builder = AmazonS3Builder::from_env().with_bucket_name(name).with_retry(retries);
    // An endpoint that says `http://` means it, as it does to Polars.
    let builder = builder.with_config(AmazonS3ConfigKey::Client(ClientConfigKey::AllowHttp), "true");
    let builder = builder.with_config(AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), "5m");
    Ok(buckets.entry(name.to_owned()).or_insert(Arc::new(builder.build().map_err(describe)?)).clone())
}

fn describe(cause: object_store::Error) -> Error {
    use object_store::Error::*;
    match cause {
        NotFound { .. } => error!(NotFound, "there is no such object or bucket"),
        // The server's own words may repeat the key or the token.
        PermissionDenied { .. } | Unauthenticated { .. } => error!(
            Denied,
            "access is denied; check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and their rights"
        ),
        Precondition { .. } => error!(Conflict, "it changed while it was being read; run again"),
        other => {
            let text = other.to_string();
            let code = text
                .split_once("<Code>")
                .and_then(|(_, rest)| rest.split_once('<'))
                .map_or("", |(code, _)| code);
            error!(
                Io,
                "{}{code}; check the bucket, AWS_ENDPOINT_URL, AWS_REGION and the credentials",
                text.split('<').next().unwrap_or_default()
            )
        }
    }
}

fn found(object: ObjectMeta, path: String) -> Found {
    Found { path, bytes: object.size, modified: object.last_modified, version: object.e_tag }
}

impl Object {
    pub fn require_support(&self) -> Result<()> {
        bucket(&self.bucket).map(drop)
    }

    /// On a runtime of our own, so that it may be called from inside another.
    fn call<T: Send + 'static, Work>(&self, start: impl FnOnce(Arc<AmazonS3>, Key) -> Work) -> Result<T>
    where
        Work: Future<Output = Result<T>> + Send + 'static,
    {
        static RUNTIME: LazyLock<Result<Runtime>> =
            LazyLock::new(|| Ok(tokio::runtime::Builder::new_multi_thread().enable_all().build()?));
        let run = || {
            let key = Key::parse(&self.key).map_err(|cause| error!(InvalidArgument, "{cause}"))?;
            let (work, (sender, outcome)) = (start(bucket(&self.bucket)?, key), std::sync::mpsc::channel());
            RUNTIME.as_ref().map_err(Error::clone)?.spawn(async move { _ = sender.send(work.await) });
            outcome.recv().map_err(|_| error!(Panic, "the request was cut short"))?
        };
        run().about(self)
    }

    /// `None` if there is no such object.
    pub fn head(&self) -> Result<Option<Found>> {
        if self.key.is_empty() {
            return Ok(None);
        }
        match self.call(async |bucket, key| bucket.head(&key).await.map_err(describe)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            object => Ok(Some(found(object?, String::new()))),
        }
    }

    pub(super) fn read(&self, range: Range<u64>, version: Option<String>) -> Result<Vec<u8>> {
        let options = GetOptions { range: Some(range.into()), if_match: version, ..Default::default() };
        self.call(async |bucket, key| {
            let reply = bucket.get_opts(&key, options).await.map_err(describe)?;
            Ok(reply.bytes().await.map_err(describe)?.into())
        })
    }

    /// The objects under this prefix, at any depth, sorted.
    pub fn list(&self) -> Result<Vec<Found>> {
        let objects: Vec<ObjectMeta> =
            self.call(async |bucket, key| bucket.list(Some(&key)).try_collect().await.map_err(describe))?;
        let relative = |object: ObjectMeta| {
            let path = object.location.as_ref().strip_prefix(&self.key)?.trim_start_matches('/').to_owned();
            (!path.is_empty()).then(|| found(object, path))
        };
        let mut files: Vec<Found> = objects.into_iter().filter_map(relative).collect();
        files.sort_by(|a, b| a.path.cmp(&b.path));
        // Consoles mark a folder with an empty object of its name.
        let folders: std::collections::HashSet<String> = files
            .iter()
            .flat_map(|file| file.path.match_indices('/').map(|(at, _)| file.path[..at].to_owned()))
            .collect();
        files.retain(|file| file.bytes > 0 || !folders.contains(&file.path));
        Ok(files)
    }

    /// The object appears whole, or not at all.
    pub fn upload(&self, from: &Path) -> Result<()> {
        let mut file = File::open(from).at(from)?;
        let size = file.metadata().at(from)?.len();
        let part_bytes = MIN_PART_BYTES.max(size / 9000);
        let mut next_part = move || {
            let mut bytes = Vec::with_capacity(part_bytes.min(size) as usize);
            tokio::task::block_in_place(|| (&mut file).take(part_bytes).read_to_end(&mut bytes))
                .map(|_| bytes)
        };
        self.call(|bucket, key| async move {
            if size <= part_bytes {
                return bucket.put(&key, next_part()?.into()).await.map(drop).map_err(describe);
            }
            let upload = bucket.put_multipart(&key).await.map_err(describe)?;
            let mut parts = WriteMultipart::new_with_chunk_size(upload, part_bytes as usize);
            for _ in 0..size.div_ceil(part_bytes) {
                match parts
                    .wait_for_capacity(PARTS_IN_FLIGHT)
                    .await
                    .map_err(describe)
                    .and_then(|()| Ok(next_part()?))
                {
                    Ok(bytes) => parts.put(bytes.into()),
                    Err(error) => {
                        // Parts that stay are only wasted space.
                        let _ = parts.abort().await;
                        return Err(error);
                    }
                }
            }
            parts.finish().await.map(drop).map_err(describe)
        })
    }

    pub fn remove(&self) -> Result<()> {
        match self.call(async |bucket, key| bucket.delete(&key).await.map_err(describe)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }
}
