//! Blocking calls on S3, with the settings of the `AWS_` variables.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::num::NonZeroUsize;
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
use polars::io::cloud::credential_provider::{ObjectStoreCredential, PlCredentialProvider};
use polars::io::cloud::{CloudOptions, CloudRetryConfig};
use tokio::runtime::Runtime;

use super::{Found, Object};
use crate::error::{About, Error, ErrorKind, Result, error, through_polars};

/// S3 takes at most 10,000 parts, so larger files get larger ones.
const MIN_PART_BYTES: u64 = 16 << 20;
const PARTS_IN_FLIGHT: usize = 4;

/// How long a request is tried again.
const RETRY_WINDOW: Duration = Duration::from_secs(120);
/// For one try, with its body. `AWS_TIMEOUT` overrules it.
const TIMEOUT: &str = "50s";

/// One source of settings and credentials, for our client and for Polars' scans.
#[derive(Clone)]
struct Bucket {
    client: Arc<AmazonS3>,
    scan_options: CloudOptions,
}

/// Our own, so that a call may come from inside another.
fn runtime() -> Result<&'static Runtime> {
    static RUNTIME: LazyLock<Result<Runtime>> =
        LazyLock::new(|| Ok(tokio::runtime::Builder::new_multi_thread().enable_all().build()?));
    RUNTIME.as_ref().map_err(Error::clone)
}

fn bucket(name: &str) -> Result<Bucket> {
    static BUCKETS: Mutex<BTreeMap<String, Bucket>> = Mutex::new(BTreeMap::new());
    let mut buckets = BUCKETS.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(known) = buckets.get(name) {
        return Ok(known.clone());
    }
    let attempts =
        std::env::var("AWS_MAX_ATTEMPTS").ok().map(|given| given.trim().parse::<NonZeroUsize>()).transpose();
    let attempts =
        attempts.map_err(|_| error!(InvalidArgument, "AWS_MAX_ATTEMPTS must be a number from 1"))?;
    let max_retries = attempts.map_or(1000, |attempts| attempts.get() - 1);
    let retries = RetryConfig { max_retries, retry_timeout: RETRY_WINDOW, ..Default::default() };

    let builder = AmazonS3Builder::from_env().with_bucket_name(name).with_retry(retries);
    let region = builder.get_config_value(&AmazonS3ConfigKey::Region);
    let region = region.or(builder.get_config_value(&AmazonS3ConfigKey::DefaultRegion));
    let variable = |name, otherwise: &str| std::env::var(name).unwrap_or(otherwise.to_owned());
    // Polars would fill in whatever is not given from the first match in `~/.aws`.
    let settings = [
        (AmazonS3ConfigKey::Region, region.unwrap_or("us-east-1".to_owned())),
        // An endpoint that says `http://` means it.
        (AmazonS3ConfigKey::Client(ClientConfigKey::AllowHttp), "true".to_owned()),
        (AmazonS3ConfigKey::Client(ClientConfigKey::Timeout), variable("AWS_TIMEOUT", TIMEOUT)),
        (AmazonS3ConfigKey::Client(ClientConfigKey::ConnectTimeout), variable("AWS_CONNECT_TIMEOUT", "5s")),
    ];
    let builder = settings.iter().fold(builder, |builder, (key, value)| builder.with_config(*key, value));
    // A machine with no role must say so in seconds.
    let impatient = RetryConfig { max_retries: max_retries.min(3), ..Default::default() };
    let credentials = builder.clone().with_retry(impatient).build().map_err(describe)?.credentials().clone();
    let client = Arc::new(builder.with_credentials(credentials).build().map_err(describe)?);
    // Polars goes through its retries twice.
    let scan_retries = CloudRetryConfig {
        max_retries: Some(max_retries),
        retry_timeout: Some(RETRY_WINDOW / 2),
        ..Default::default()
    };
    let scan_options = CloudOptions::default()
        .with_aws(settings)
        .with_retry_config(scan_retries)
        .with_credential_provider(Some(lend_credentials(client.clone(), runtime()?)));
    Ok(buckets.entry(name.to_owned()).or_insert(Bucket { client, scan_options }).clone())
}

fn lend_credentials(client: Arc<AmazonS3>, runtime: &'static Runtime) -> PlCredentialProvider {
    // The client renews them some minutes before they expire.
    const LENT_SECONDS: u64 = 60;
    PlCredentialProvider::from_func(move || {
        let client = client.clone();
        let found =
            runtime.spawn(async move { client.credentials().get_credential().await.map_err(describe) });
        Box::pin(async move {
            let credential = found.await.map_err(Error::other).flatten().map_err(through_polars)?;
            Ok((
                ObjectStoreCredential::Aws(credential),
                chrono::Utc::now().timestamp().unsigned_abs() + LENT_SECONDS,
            ))
        })
    })
}

fn describe(cause: object_store::Error) -> Error {
    Error::of_s3(&cause)
}

fn found(object: ObjectMeta, path: String) -> Found {
    Found { path, bytes: object.size, modified: object.last_modified, version: object.e_tag }
}

impl Object {
    pub fn require_support(&self) -> Result<()> {
        bucket(&self.bucket).map(drop)
    }

    #[cfg(feature = "delta")]
    pub fn store(&self) -> Result<Arc<AmazonS3>> {
        Ok(bucket(&self.bucket)?.client)
    }

    pub fn scan_options(&self) -> Result<CloudOptions> {
        Ok(bucket(&self.bucket)?.scan_options)
    }

    fn call<T: Send + 'static, Work>(&self, start: impl FnOnce(Arc<AmazonS3>, Key) -> Work) -> Result<T>
    where
        Work: Future<Output = Result<T>> + Send + 'static,
    {
        let run = || {
            let key = Key::parse(&self.key)
                .map_err(|source| describe(object_store::Error::InvalidPath { source }))?;
            let (work, (sender, outcome)) =
                (start(bucket(&self.bucket)?.client, key), std::sync::mpsc::channel());
            runtime()?.spawn(async move { _ = sender.send(work.await) });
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
        // The listing drops the marker's last `/`, so only a request tells an empty folder from an empty file.
        let mut kept = Vec::new();
        for file in files {
            if file.bytes > 0 || self.join(&file.path).head()?.is_some() {
                kept.push(file);
            }
        }
        Ok(kept)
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
