//! A real PostgreSQL, and a real PgBouncer in front of it.

use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Daemon, Finished, Project, free_ports, is_listening, wait_until};

/// It has every mark that a URL gives a meaning to.
pub const PASSWORD: &str = "s3cr@t/p:a%ss?#word";

pub struct Postgres {
    server: Option<Daemon>,
    home: Project,
    pub port: u16,
}

/// From Debian's package.
fn postgres_program(name: &str) -> PathBuf {
    let versions = std::fs::read_dir("/usr/lib/postgresql").expect("install PostgreSQL, as .ci/run does");
    versions.map(|version| version.unwrap().path().join("bin").join(name)).max().unwrap()
}

/// For the URL of a lake in a conformance test.
pub fn ask_lake(url: &str, query: &str) -> String {
    let url = url.replace(":${DB_PASSWORD}", "");
    let (database, schema) = url.split_once("?schema=").unwrap();
    let mut psql = Command::new(postgres_program("psql"));
    psql.env_clear().env("PGPASSWORD", PASSWORD).args([database, "-XAtq", "-c"]);
    Finished::of(psql.arg(format!("SET search_path = \"{schema}\"; {query}"))).succeeded()
}

/// Neither server runs as root.
fn unprivileged(program: &Path, home: &Project) -> Command {
    let mut command = Command::new(program);
    command.current_dir(home.path("")).env_clear();
    if matches!(home.path("").metadata().unwrap().uid(), 0 | 65534) {
        for file in walkdir::WalkDir::new(home.path("")).max_depth(1) {
            std::os::unix::fs::chown(file.unwrap().path(), Some(65534), Some(65534)).unwrap();
        }
        command.uid(65534).gid(65534);
    }
    command
}

impl Postgres {
    pub fn start() -> Self {
        let (home, [port]) = (Project::bare(), free_ports());
        home.write("password", PASSWORD);
        let settings = [
            "-D",
            "data",
            "--username=etl",
            "--pwfile=password",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--no-sync",
        ];
        Finished::of(unprivileged(&postgres_program("initdb"), &home).args(settings)).succeeded();
        let mut postgres = Self { server: None, home, port };
        postgres.run(&[]);
        postgres
    }

    fn run(&mut self, more: &[&str]) {
        let settings = [
            "listen_addresses=127.0.0.1",
            "unix_socket_directories=",
            "fsync=off",
            "timezone=Asia/Kolkata",
            "dynamic_shared_memory_type=mmap",
            "max_connections=200",
        ];
        let mut server = unprivileged(&postgres_program("postgres"), &self.home);
        server.args(["-D", "data", "-p", &self.port.to_string()]);
        server.args(settings.iter().chain(more).flat_map(|setting| ["-c", setting]));
        self.server = Some(Daemon::start(&mut server, &self.home.path("log")));
        wait_until("PostgreSQL answers", || {
            Finished::of(self.psql().args(["-c", "SELECT 1"])).code == Some(0)
        });
    }

    /// As a crash does, with no checkpoint.
    pub fn stop(&mut self) {
        let mut control = unprivileged(&postgres_program("pg_ctl"), &self.home);
        Finished::of(control.args(["-D", "data", "stop", "--mode=immediate"])).succeeded();
        self.server = None;
    }

    pub fn resume(&mut self) {
        self.run(&[]);
    }

    /// Restarts it with this certificate and key.
    pub fn offer_tls(&mut self, certificate: &Path, key: &Path) {
        self.stop();
        for (from, name) in [(certificate, "server.crt"), (key, "server.key")] {
            std::fs::copy(from, self.home.path(name)).unwrap();
            std::fs::set_permissions(self.home.path(name), PermissionsExt::from_mode(0o600)).unwrap();
        }
        self.run(&["ssl=on", "ssl_cert_file=../server.crt", "ssl_key_file=../server.key"]);
    }

    pub fn psql(&self) -> Command {
        let mut psql = Command::new(postgres_program("psql"));
        psql.env_clear().envs([("PGPASSWORD", PASSWORD), ("PGTZ", "UTC"), ("PGCLIENTENCODING", "UTF8")]);
        psql.args(["-h", "127.0.0.1", "-p", &self.port.to_string(), "-U", "etl", "-d", "postgres"]);
        psql.args(["-XAtq", "-v", "ON_ERROR_STOP=1"]);
        psql
    }

    #[track_caller]
    pub fn sql(&self, statements: &str) -> String {
        Finished::of(self.psql().args(["-c", statements])).succeeded()
    }

    pub fn url_at(port: u16) -> String {
        format!("postgresql://etl:${{DB_PASSWORD}}@127.0.0.1:{port}/postgres")
    }
}

impl Drop for Postgres {
    /// Its sessions are in process groups of their own.
    fn drop(&mut self) {
        if self.server.is_some() {
            _ = unprivileged(&postgres_program("pg_ctl"), &self.home)
                .args(["-D", "data", "stop", "--mode=immediate"])
                .output();
        }
    }
}

/// In transaction mode, so that no client keeps a session.
pub struct PgBouncer {
    _server: Daemon,
    _home: Project,
    pub port: u16,
}

impl PgBouncer {
    pub fn before(server: &Postgres) -> Self {
        let (home, [port]) = (Project::bare(), free_ports());
        home.write("users", format!("\"etl\" \"{PASSWORD}\"\n"));
        let settings = format!(
            "[databases]\npostgres = host=127.0.0.1 port={}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\n\
             unix_socket_dir =\nauth_type = scram-sha-256\nauth_file = users\npool_mode = transaction\n\
             default_pool_size = 40\nserver_round_robin = 1\nserver_login_retry = 1\n",
            server.port
        );
        home.write("settings.ini", settings);
        let server = Daemon::start(
            unprivileged("/usr/sbin/pgbouncer".as_ref(), &home).arg("settings.ini"),
            &home.path("log"),
        );
        wait_until("PgBouncer listens", || is_listening(port));
        Self { _server: server, _home: home, port }
    }
}
