//! SeaweedFS, as a real server of the S3 protocol.

use std::process::{Command, Stdio};

use serde_json::json;

use super::{Daemon, Project, free_ports, is_listening, python_tool, wait_until};

pub const SECRET_KEY: &str = "a-secret-that-must-not-show";

/// A server with one bucket, named `lake`.
pub struct Bucket {
    _server: Daemon,
    _home: Project,
    port: u16,
}

impl Bucket {
    pub fn start() -> Self {
        let (home, weed) = (Project::new(), python_tool("../seaweedfs/bin/weed"));
        let user = json!({ "name": "test", "credentials": [{ "accessKey": "test", "secretKey": SECRET_KEY }], "actions": ["Admin", "Read", "Write", "List"] });
        home.write("users.json", json!({ "identities": [user] }).to_string());
        let ports: [u16; 8] = free_ports();
        let names = [
            "s3.port",
            "master.port",
            "master.port.grpc",
            "volume.port",
            "volume.port.grpc",
            "filer.port",
            "filer.port.grpc",
            "s3.port.grpc",
        ];
        let mut server = Command::new(&weed);
        server.args([
            "server",
            "-dir=.",
            "-ip=127.0.0.1",
            "-ip.bind=127.0.0.1",
            "-s3",
            "-s3.config=users.json",
            "-s3.port.iceberg=0",
        ]);
        server.args(["-master.telemetry=false", "-master.volumeSizeLimitMB=512", "-volume.max=20"]);
        server.args(names.iter().zip(ports).map(|(name, port)| format!("-{name}={port}")));
        let server = Daemon::start(server.current_dir(home.path("")).env_clear(), &home.path("log"));
        wait_until("S3 listens", || is_listening(ports[0]));

        home.write("commands", "s3.bucket.create -name lake\n");
        let mut shell = Command::new(weed);
        shell.args([
            "shell",
            &format!("-master=127.0.0.1:{}.{}", ports[1], ports[2]),
            &format!("-filer=127.0.0.1:{}.{}", ports[5], ports[6]),
        ]);
        let commands = Stdio::from(std::fs::File::open(home.path("commands")).unwrap());
        super::Finished::of(shell.env_clear().current_dir(home.path("")).stdin(commands)).succeeded();
        Self { _server: server, _home: home, port: ports[0] }
    }

    /// All is said, so that no client looks anywhere else.
    pub fn variables(&self) -> Vec<(&'static str, String)> {
        let fixed = [
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", SECRET_KEY),
            ("AWS_REGION", "us-east-1"),
            ("NO_PROXY", "127.0.0.1"),
        ];
        let fixed = fixed.map(|(name, value)| (name, value.to_owned()));
        fixed.into_iter().chain([("AWS_ENDPOINT_URL", format!("http://127.0.0.1:{}", self.port))]).collect()
    }
}
