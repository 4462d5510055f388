//! Real databases, each with a client that is not Lakeform.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;

use super::{Daemon, Finished, Project, free_ports, python_tool, wait_until};

/// It has every mark that a URL gives a meaning to.
pub const PASSWORD: &str = "s3cr@t/p:a%ss?#word";

pub struct Postgres {
    _server: Daemon,
    _home: Project,
    pub port: u16,
}

/// From Debian's package.
fn postgres_program(name: &str) -> PathBuf {
    let versions = std::fs::read_dir("/usr/lib/postgresql").expect("install PostgreSQL, as .ci/run does");
    versions.map(|version| version.unwrap().path().join("bin").join(name)).max().unwrap()
}

impl Postgres {
    pub fn start() -> Self {
        let (home, [port]) = (Project::new(), free_ports());
        home.write("password", PASSWORD);
        // It refuses to run as root.
        let nobody = (home.path("").metadata().unwrap().uid() == 0).then_some(65534);
        std::os::unix::fs::chown(home.path(""), nobody, nobody).unwrap();
        let program = |name| {
            let mut command = Command::new(postgres_program(name));
            command.current_dir(home.path("")).env_clear().args(["-D", "data"]);
            nobody.map(|nobody| command.uid(nobody).gid(nobody));
            command
        };
        let settings =
            ["--username=etl", "--pwfile=password", "--auth=scram-sha-256", "--encoding=UTF8", "--no-sync"];
        Finished::of(program("initdb").args(settings)).succeeded();
        let settings = [
            "listen_addresses=127.0.0.1",
            "unix_socket_directories=",
            "fsync=off",
            "timezone=Asia/Kolkata",
            "dynamic_shared_memory_type=mmap",
        ];
        let mut server = program("postgres");
        server.args(["-p", &port.to_string()]).args(settings.iter().flat_map(|setting| ["-c", setting]));
        let postgres = Self { _server: Daemon::start(&mut server, &home.path("log")), _home: home, port };
        wait_until("PostgreSQL answers", || {
            Finished::of(postgres.psql().args(["-c", "SELECT 1"])).code == Some(0)
        });
        postgres
    }

    pub fn psql(&self) -> Command {
        let mut psql = Command::new(postgres_program("psql"));
        psql.env_clear().envs([("PGPASSWORD", PASSWORD), ("PGTZ", "UTC"), ("PGCLIENTENCODING", "UTF8")]);
        psql.args([
            "-h",
            "127.0.0.1",
            "-p",
            &self.port.to_string(),
            "-U",
            "etl",
            "-d",
            "postgres",
            "-XAtq",
            "-v",
            "ON_ERROR_STOP=1",
        ]);
        psql
    }

    pub fn url_at(port: u16) -> String {
        format!("postgresql://etl:${{DB_PASSWORD}}@127.0.0.1:{port}/postgres")
    }
}

pub enum Database {
    Postgres(Postgres),
    Sqlite,
    DuckDb,
}

/// A project whose connection `app.db` is a new, empty database.
pub struct Connected {
    pub project: Project,
    pub database: Database,
    pub url: String,
}

impl Connected {
    pub fn to_postgres() -> Self {
        let server = Postgres::start();
        Self::new(Postgres::url_at(server.port), Database::Postgres(server))
    }

    pub fn to_sqlite() -> Self {
        Self::new("sqlite://app #1.db".to_owned(), Database::Sqlite)
    }

    pub fn to_duckdb() -> Self {
        Self::new("duckdb://app.duckdb".to_owned(), Database::DuckDb)
    }

    pub fn to_each() -> impl Iterator<Item = Self> {
        [Self::to_postgres, Self::to_sqlite, Self::to_duckdb].into_iter().map(|connect| connect())
    }

    fn new(url: String, database: Database) -> Self {
        let mut project = Project::running(env!("CARGO_BIN_EXE_connected"));
        let folder = |name| python_tool(name).to_str().unwrap().to_owned();
        project.variables = vec![
            ("VIRTUAL_ENV", folder("..")),
            ("CONDA_PREFIX", folder("../duckdb")),
            ("DB_PASSWORD", PASSWORD.to_owned()),
        ];
        let connected = Self { project, database, url };
        connected.configure("");
        connected
    }

    pub fn configure(&self, settings: &str) {
        self.project
            .write("lakeform.toml", format!("[connections]\n\"app.db\" = \"{}\"\n{settings}", self.url));
    }

    pub fn postgres(&self) -> &Postgres {
        let Database::Postgres(server) = &self.database else { panic!("it is not PostgreSQL") };
        server
    }

    /// Runs statements, and returns the last one's rows, with `|` between their values and a null as nothing.
    #[track_caller]
    pub fn sql(&self, statements: &str) -> String {
        let (module, file) = match &self.database {
            Database::Postgres(server) => {
                return Finished::of(server.psql().args(["-c", statements])).succeeded();
            }
            Database::Sqlite => ("sqlite3", "app #1.db"),
            Database::DuckDb => ("duckdb", "app.duckdb"),
        };
        let mut python = Command::new(python_tool("python"));
        let script = super::workspace().join("tests/python/second_client.py");
        Finished::of(python.arg(script).arg(module).arg(self.project.path(file)).arg(statements)).succeeded()
    }

    pub fn run(&self, arguments: &[&str]) -> Finished {
        Finished::of(&mut self.project.command(arguments))
    }
}

impl std::ops::Deref for Connected {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

/// Passes each connection on to `port`, and cuts it once the client has sent what `is_last` picks. The server gets that
/// too, and its reply is lost.
pub fn cutting_proxy(port: u16, mut is_last: impl FnMut(&[u8]) -> bool + Send + 'static) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let own_port = listener.local_addr().unwrap().port();
    let (sender, connections) = std::sync::mpsc::channel();
    std::thread::spawn(move || listener.incoming().flatten().try_for_each(|client| sender.send(client)));
    std::thread::spawn(move || {
        for mut client in connections {
            let mut server = TcpStream::connect(("127.0.0.1", port)).unwrap();
            let (mut replies, mut back) = (server.try_clone().unwrap(), client.try_clone().unwrap());
            let replying = std::thread::spawn(move || _ = std::io::copy(&mut replies, &mut back));
            let mut buffer = vec![0; 1 << 16];
            while let Ok(count @ 1..) = client.read(&mut buffer) {
                if is_last(&buffer[..count]) {
                    let _ = client.shutdown(Shutdown::Both);
                    let _ = server.write_all(&buffer[..count]);
                    break;
                }
                let _ = server.write_all(&buffer[..count]);
            }
            let _ = server.shutdown(Shutdown::Write);
            replying.join().unwrap();
        }
    });
    own_port
}
