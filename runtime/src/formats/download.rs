//! A file from a web server.

use std::fs::File;
use std::io::{Read, Write};
use std::path::Path;
use std::time::Duration;

use percent_encoding::percent_decode_str;
use reqwest::blocking::{Client, Response};
use reqwest::header::{
    CONTENT_TYPE, DATE, ETAG, HeaderName, IF_MODIFIED_SINCE, IF_NONE_MATCH, LAST_MODIFIED, RETRY_AFTER,
};
use reqwest::{StatusCode, Url};
use serde::{Deserialize, Serialize};

use super::{Progress, SourceFile};
use crate::disk::{self, Digest};
use crate::engine;
use crate::error::{About, Error, Result, error, with_causes};
use crate::location::FilledAddress;

/// How long a server may stay silent, unless its user says.
const TIMEOUT: Duration = Duration::from_secs(60);
const PAUSES: [Duration; 4] =
    [Duration::from_millis(200), Duration::from_secs(1), Duration::from_secs(3), Duration::from_secs(10)];
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

/// What lets a server say that a file is unchanged.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Validators {
    /// Of the URL with its query, which is not stored, since it may hold a token.
    url: Digest,
    entity_tag: Option<String>,
    last_modified: Option<String>,
}

pub(crate) struct Download<'a> {
    pub address: &'a FilledAddress,
    pub timeout: Option<Duration>,
    pub scratch: &'a Path,
    pub progress: &'a Progress,
}

pub(crate) struct Downloaded {
    pub file: SourceFile,
    pub validators: Validators,
    pub is_web_page: bool,
}

enum Setback {
    /// With how long the server asks to wait.
    Passing(Error, Option<Duration>),
    Final(Error),
}

impl From<Error> for Setback {
    fn from(error: Error) -> Self {
        Self::Final(error)
    }
}

fn header(response: &Response, name: HeaderName) -> Option<String> {
    Some(response.headers().get(name)?.to_str().ok()?.to_owned())
}

impl Downloaded {
    /// A server that wants a login often answers with its form, and with success.
    pub fn into_rows(self) -> Result<SourceFile> {
        let starts_as_markup = self.file.first_bytes()?.trim_ascii_start().starts_with(b"<");
        if self.is_web_page && starts_as_markup {
            return Err(error!(
                InvalidData,
                "{} is a web page, and no file of rows; give the URL of the raw file", self.file.name
            ));
        }
        Ok(self.file)
    }
}

impl Download<'_> {
    /// The last part of its path.
    pub fn file_name(&self) -> String {
        let shown = self.address.without_credentials();
        percent_decode_str(shown.rsplit('/').next().unwrap_or_default()).decode_utf8_lossy().into_owned()
    }

    pub fn whole(&self) -> Result<Downloaded> {
        self.unless(&Validators::default())?.ok_or_else(|| error!(Remote, "{} sent no content", self.address))
    }

    /// `None` if the server says that the file is still as `earlier` found it.
    pub fn unless(&self, earlier: &Validators) -> Result<Option<Downloaded>> {
        let fetch = || {
            let url = Url::parse(&self.address.with_secrets())
                .map_err(|cause| error!(InvalidArgument, "it is no URL: {cause}"))?;
            let (client, mut pauses) = (self.client(&url)?, PAUSES.into_iter());
            loop {
                match (self.attempt(&client, &url, earlier), pauses.next()) {
                    (Ok(found), _) => return Ok(found),
                    (Err(Setback::Passing(_, asked)), Some(pause)) => {
                        std::thread::sleep(asked.map_or(pause, |asked| asked.min(LONGEST_PAUSE)))
                    }
                    (Err(Setback::Passing(error, _) | Setback::Final(error)), _) => return Err(error),
                }
            }
        };
        engine::guarded(fetch).about(self.address)
    }

    fn client(&self, url: &Url) -> Result<Client> {
        let builder = crate::location::web::client_for(url)
            .timeout(self.timeout.unwrap_or(TIMEOUT))
            .https_only(url.scheme() == "https")
            .referer(false);
        builder.build().map_err(|cause| error!(Remote, "{}", with_causes(&cause)))
    }

    fn attempt(
        &self,
        client: &Client,
        url: &Url,
        earlier: &Validators,
    ) -> Result<Option<Downloaded>, Setback> {
        let identity = Digest::of_bytes(
            format!("{}?{}", self.address.without_credentials(), url.query().unwrap_or_default()).as_bytes(),
        );
        let conditions = [(IF_NONE_MATCH, &earlier.entity_tag), (IF_MODIFIED_SINCE, &earlier.last_modified)];
        let condition = conditions
            .into_iter()
            .find_map(|(name, value)| Some((name, value.as_ref()?)))
            .filter(|_| earlier.url == identity);
        let request = condition
            .iter()
            .fold(client.get(url.clone()), |request, (name, value)| request.header(name, *value));
        // A redirect's address may be signed, so errors leave it out.
        let mut response = request.send().map_err(reqwest::Error::without_url).map_err(|cause| {
            let error = error!(Remote, "{}", with_causes(&cause));
            if cause.is_redirect() || cause.is_builder() {
                Setback::Final(error)
            } else {
                Setback::Passing(error, None)
            }
        })?;
        let status = response.status();
        match status.as_u16() {
            200 | 203 => {}
            304 if condition.is_some() => return Ok(None),
            401 | 403 => {
                return Err(
                    error!(Denied, "the server answered {status}; check the URL's credentials").into()
                );
            }
            404 | 410 => return Err(error!(NotFound, "the server answered {status}; correct the URL").into()),
            _ if status.is_server_error()
                || [StatusCode::REQUEST_TIMEOUT, StatusCode::TOO_MANY_REQUESTS].contains(&status) =>
            {
                let asked = header(&response, RETRY_AFTER)
                    .and_then(|seconds| seconds.parse().ok())
                    .map(Duration::from_secs);
                return Err(Setback::Passing(
                    error!(Remote, "the server answered {status}; try again later"),
                    asked,
                ));
            }
            _ => return Err(error!(Remote, "the server answered {status}, and sent no file").into()),
        }
        // A file that changes again in the second that it was sent keeps its time.
        let (sent, modified) = (header(&response, DATE), header(&response, LAST_MODIFIED));
        let last_modified = modified.filter(|modified| sent.is_some_and(|sent| sent != *modified));
        let validators = Validators { url: identity, entity_tag: header(&response, ETAG), last_modified };
        let is_web_page = header(&response, CONTENT_TYPE).is_some_and(|kind| kind.starts_with("text/html"));
        let file =
            SourceFile { name: self.address.to_string(), path: self.scratch.join(disk::unique_name()) };
        self.save(&mut response, &file.path).map(|()| Some(Downloaded { file, validators, is_web_page }))
    }

    fn save(&self, response: &mut Response, path: &Path) -> Result<(), Setback> {
        let (mut file, mut buffer) = (File::create(path).at(path)?, vec![0; 1 << 16]);
        self.progress.restart(response.content_length().unwrap_or(0));
        loop {
            match response.read(&mut buffer) {
                Ok(0) => return Ok(()),
                Ok(count) => {
                    file.write_all(&buffer[..count]).at(path).map(|()| self.progress.advance(count as u64))?
                }
                Err(cause) => {
                    let _ = std::fs::remove_file(path);
                    return Err(Setback::Passing(
                        error!(Remote, "the download was cut short: {}", with_causes(&cause)),
                        None,
                    ));
                }
            }
        }
    }
}
