//! What every HTTP client of ours starts from.

use reqwest::Url;
use reqwest::blocking::{Client, ClientBuilder};

pub(crate) fn client_for(url: &Url) -> ClientBuilder {
    let builder = Client::builder().user_agent(concat!("lakeform/", env!("CARGO_PKG_VERSION")));
    // A proxy cannot reach this machine's loopback, and must not see its token.
    if is_loopback(url) { builder.no_proxy() } else { builder }
}

pub(crate) fn is_loopback(url: &Url) -> bool {
    matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
}
