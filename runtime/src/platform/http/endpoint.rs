//! Completes what someone gave as the API's address.

use reqwest::Url;

use crate::error::{Result, bail, error};

pub const DEFAULT: &str = "https://atlas.gwenlake.com/api/v1";

pub fn is_single_label(text: &str) -> bool {
    !text.is_empty()
        && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
        && !text.eq_ignore_ascii_case("localhost")
}

pub fn base_url(given: &str) -> Result<Url> {
    let given = given.trim();
    if is_single_label(given) {
        return match given.to_ascii_lowercase().as_str() {
            "atlas" | "api" => web_url(DEFAULT),
            organisation => web_url(&format!("https://{organisation}.gwenlakeatlas.com/api/v1")),
        };
    }
    let mut url = web_url(given)?;
    let path = match url.path().trim_end_matches('/') {
        "" if given.ends_with('/') => String::new(),
        "" => "/v1".to_owned(),
        "/api" => "/api/v1".to_owned(),
        other => other.to_owned(),
    };
    url.set_path(&path);
    Ok(url)
}

/// No error repeats the text, which may hold a password.
pub fn web_url(given: &str) -> Result<Url> {
    let text = if given.contains("://") { given.to_owned() } else { format!("https://{given}") };
    let url = Url::parse(&text)
        .map_err(|cause| error!(InvalidArgument, "the platform's address is not a URL ({cause})"))?;
    if !matches!(url.scheme(), "http" | "https") {
        bail!(InvalidArgument, "the platform's address must start with https:// or http://");
    }
    if !url.username().is_empty()
        || url.password().is_some()
        || url.query().is_some()
        || url.fragment().is_some()
    {
        bail!(InvalidArgument, "the platform's address cannot have a user, a password, a `?` or a `#`");
    }
    Ok(url)
}

/// These addresses are only compared, and nothing is sent to them.
#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_is_completed() {
        let cases = [
            ("ATLAS", DEFAULT),
            ("api", DEFAULT),
            ("Acme", "https://acme.gwenlakeatlas.com/api/v1"),
            ("localhost", "https://localhost/v1"),
            ("http://localhost:8000", "http://localhost:8000/v1"),
            ("host.test/", "https://host.test/"),
            ("host.test/api", "https://host.test/api/v1"),
            ("https://host.test/catalog/v2//", "https://host.test/catalog/v2"),
        ];
        for (given, expected) in cases {
            assert_eq!(base_url(given).unwrap().as_str(), expected);
        }
        for given in ["ftp://host.test", "https://me:hunter2@host.test", "host.test/?key=hunter2", "http://"]
        {
            assert!(!base_url(given).unwrap_err().to_string().contains("hunter2"));
        }
    }
}
