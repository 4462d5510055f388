//! Why a request to S3 failed, whether our client made it or a scan did.

use std::error::Error as StdError;

use object_store::Error::*;
use object_store::client::HttpError;

use super::{Error, Symptom, chain, error};

/// The failed request behind a scan's error, if there is one.
pub(super) fn of_scan(cause: &(dyn StdError + 'static)) -> Option<Error> {
    let failure = chain(Some(cause)).find_map(|cause| cause.downcast_ref::<object_store::Error>())?;
    let error = Error::of_s3(failure);
    Some(match failure {
        NotFound { path, .. } => error.within(path).with_symptom(Some(Symptom::MissingFile)),
        // The object is shorter than its footer says.
        _ if failure.to_string().contains("416 Range") => error.with_symptom(Some(Symptom::UndecodableFile)),
        _ => error,
    })
}

impl Error {
    pub(crate) fn of_s3(failure: &object_store::Error) -> Self {
        let causes = || chain(Some(failure));
        let text = failure.to_string();
        // The server's own words may repeat the key or the token, so only its code is shown.
        let code =
            text.split_once("<Code>").and_then(|(_, rest)| rest.split_once('<')).map_or("", |(code, _)| code);
        let summary = text.split('<').next().unwrap_or_default();
        match failure {
            NotFound { .. } => error!(NotFound, "there is no such object or bucket"),
            PermissionDenied { .. } if matches!(code, "" | "AccessDenied") => error!(
                Denied,
                "access is denied, or there is no such object: S3 gives one answer for both unless the bucket may \
                 be listed; check the path, then AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and their rights"
            ),
            PermissionDenied { .. } | Unauthenticated { .. } => {
                error!(
                    Denied,
                    "access is denied; check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, and their rights"
                )
            }
            Precondition { .. } => error!(Conflict, "it changed while it was being read; run again"),
            InvalidPath { source } => error!(
                Unsupported,
                "a key with `//`, a part `.` or `..`, or a control character cannot be used ({source}); rename the object"
            ),
            _ if text.contains("/latest/api/token") => {
                error!(
                    Denied,
                    "there are no credentials for S3; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY"
                )
            }
            _ if causes().any(|cause| cause.is::<HttpError>()) => {
                error!(
                    Io,
                    "S3 cannot be reached ({summary}); check the network and AWS_ENDPOINT_URL, and run again"
                )
            }
            _ if text.contains("status code: 5") || text.contains("status code: 429") => {
                error!(Io, "S3 is busy or failing ({summary}{code}); run again later")
            }
            _ => error!(
                Io,
                "{summary}{code}; check the bucket, AWS_ENDPOINT_URL, AWS_REGION and the credentials"
            ),
        }
    }
}
