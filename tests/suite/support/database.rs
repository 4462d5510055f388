//! Real databases, each with a client that is not Lakeform.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Command;

use super::{Finished, PASSWORD, Postgres, Project, python_tool};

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
