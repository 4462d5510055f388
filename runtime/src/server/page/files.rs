//! The page's own files. They hold no data, and need no token.

use std::sync::Arc;

use axum::Router;
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE, REFERRER_POLICY};
use axum::routing::get;

use crate::server::Server;

/// Even if data were taken for markup, it could run no script and reach no other server.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src data:; \
                      base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

/// The path, the media type and the text of each file that is named.
macro_rules! embedded {
    ($kind:literal: $($name:literal)*) => {
        [$((concat!("/", $name), concat!($kind, "; charset=utf-8"), include_str!($name))),*]
    };
}

pub(in crate::server) fn files() -> Router<Arc<Server>> {
    let index = [("/", "text/html; charset=utf-8", include_str!("index.html"))];
    let styles = embedded!("text/css": "figures.css" "page.css" "tables.css");
    let scripts = embedded!("text/javascript":
        "address.js" "builds.js" "cells.js" "chart.js" "column.js" "dataset.js" "datasets.js" "dom.js"
        "drawing.js" "faults.js" "format.js" "graph.js" "header.js" "history.js" "layout.js" "lineage.js"
        "main.js" "query.js" "rows.js" "runs.js" "scales.js" "server.js" "sql.js" "states.js" "summary.js"
        "transform.js" "types.js" "widgets.js"
    );
    index.into_iter().chain(styles).chain(scripts).fold(Router::new(), |router, (path, kind, text)| {
        let headers = [
            (CONTENT_TYPE, kind),
            (CONTENT_SECURITY_POLICY, POLICY),
            (REFERRER_POLICY, "no-referrer"),
            (CACHE_CONTROL, "no-cache"),
        ];
        router.route(path, get(async move || (headers, text)))
    })
}
