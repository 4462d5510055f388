//! `serve`.

use std::net::{SocketAddr, TcpListener};
use std::num::NonZeroU32;
use std::time::Duration;

use serde_json::json;

use super::args::ServeArguments;
use super::output::{Output, note, warn};
use crate::build::Graph;
use crate::client::Client;
use crate::error::{About, Result, bail};
use crate::server::{self, ConnectionLimits, QueryLimits, Settings};
use crate::transform::Kind;
use crate::{disk, platform};

pub(super) fn run(arguments: ServeArguments, client: Client, out: &mut Output) -> Result<()> {
    let given = arguments.token.or(platform::variable("LAKEFORM_TOKEN")?);
    let mut read_tokens = arguments.read_token;
    if read_tokens.is_empty() {
        read_tokens.extend(
            platform::variable("LAKEFORM_READ_TOKENS")?
                .unwrap_or_default()
                .split_whitespace()
                .map(str::to_owned),
        );
    }
    if given.as_ref().is_some_and(|token| read_tokens.contains(token)) {
        bail!(InvalidArgument, "a read-only token is the same as the one that may write; choose another");
    }
    if given
        .iter()
        .chain(&read_tokens)
        .any(|token| token.is_empty() || !token.bytes().all(|byte| byte.is_ascii_graphic()))
    {
        bail!(InvalidArgument, "the token must be ASCII with no spaces, and not empty");
    }
    let made = given.is_none().then(|| format!("sk-{}", disk::unique_name()));
    let address = SocketAddr::new(arguments.bind, arguments.port);
    let listener = TcpListener::bind(address)
        .about(format_args!("cannot listen on {address} (`--port` chooses another)"))?;
    if !arguments.bind.is_loopback() {
        warn("the token and the data cross the network unencrypted; put a TLS proxy in front");
    }

    // A lake can be served by a program whose graph is empty or broken.
    let graph = Graph::registered().ok();
    let trainings =
        graph.iter().flat_map(|graph| graph.transforms()).filter(|transform| transform.kind == Kind::Train);
    let seconds = |count: NonZeroU32| Duration::from_secs(count.get().into());
    let settings = Settings {
        token: given.or(made.clone()).unwrap_or_default(),
        read_tokens,
        hosts: arguments.allow_host,
        max_upload_bytes: u64::from(arguments.max_upload) << 20,
        connections: ConnectionLimits {
            at_once: arguments.max_connections,
            stall: seconds(arguments.stall_timeout),
        },
        queries: QueryLimits {
            at_once: arguments.max_queries,
            time: seconds(arguments.query_timeout),
            memory_bytes: arguments
                .query_memory
                .map_or_else(|| crate::engine::machine_memory_bytes() / 2, |mib| u64::from(mib.get()) << 20),
        },
        projects: graph
            .iter()
            .flat_map(Graph::datasets)
            .map(|dataset| dataset.project().to_owned())
            .collect(),
        models: trainings.flat_map(|transform| transform.outputs()).collect(),
    };
    let page = format!("http://{}/", listener.local_addr()?);
    let url = format!("{page}api/v1");
    server::serve(listener, client, settings, || {
        // On one line, since the process goes on and a reader cannot wait for its end.
        let json = json!({ "url": url, "page": page, "token": made });
        if !out.is_json() {
            note(format_args!("The web page is at {page}, and asks for the token"));
        }
        let token = made.as_ref().map(|token| format!("\nGWENLAKE_API_KEY={token}")).unwrap_or_default();
        let text = if out.is_json() { json.to_string() } else { format!("GWENLAKE_BASE_URL={url}{token}") };
        Ok(std::io::Write::write_all(out, format!("{text}\n").as_bytes())?)
    })
}
