//! What a lake's URL, the `PG*` variables and the password file say, by libpq's rules.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use lakeform_syntax::suggest::did_you_mean;
use percent_encoding::percent_decode_str;
use tokio_postgres::Config;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::tls::TlsSettings;
use crate::error::{Result, bail, error, with_causes};
use crate::location::Address;
use crate::text::parse_duration;

const DEFAULT_SCHEMA: &str = "lakeform";
const DEFAULT_LEASE: Duration = Duration::from_secs(30);

/// Each option, with the variable that stands in for it.
const OPTIONS: [(&str, Option<&str>); 17] = [
    ("host", Some("PGHOST")),
    ("port", Some("PGPORT")),
    ("dbname", Some("PGDATABASE")),
    ("user", Some("PGUSER")),
    ("password", Some("PGPASSWORD")),
    ("passfile", Some("PGPASSFILE")),
    ("options", Some("PGOPTIONS")),
    ("application_name", Some("PGAPPNAME")),
    ("connect_timeout", Some("PGCONNECT_TIMEOUT")),
    ("channel_binding", Some("PGCHANNELBINDING")),
    ("target_session_attrs", Some("PGTARGETSESSIONATTRS")),
    ("sslmode", Some("PGSSLMODE")),
    ("sslrootcert", Some("PGSSLROOTCERT")),
    ("sslcert", Some("PGSSLCERT")),
    ("sslkey", Some("PGSSLKEY")),
    ("schema", None),
    ("lease", None),
];

/// No `Debug`: it holds the password.
pub(super) struct Settings {
    pub config: Config,
    pub tls: MakeRustlsConnect,
    /// Safe to write between double quotes.
    pub schema: String,
    /// Tells the lake from every other, and has no secret.
    pub full_name: String,
    /// How long a silent process keeps its lease.
    pub lease: Duration,
}

impl Settings {
    pub fn of(address: &Address) -> Result<Self> {
        let url = address.fill()?;
        if !matches!(url.scheme.as_str(), "postgres" | "postgresql") {
            bail!(InvalidArgument, "a lake is a folder or a postgresql:// URL");
        }
        let mut options = options_in(&url.secret_rest)?;
        for (name, variable) in OPTIONS {
            if let Some(value) =
                variable.and_then(|variable| std::env::var(variable).ok()).filter(|value| !value.is_empty())
            {
                options.entry(name).or_insert(value);
            }
        }
        let user = || whoami::username().unwrap_or_default();
        for (name, usual) in [
            ("host", "localhost".to_owned()),
            ("application_name", "lakeform".to_owned()),
            ("connect_timeout", "10".to_owned()),
        ] {
            options.entry(name).or_insert(usual);
        }
        options.entry("user").or_insert_with(user);
        let passwords = options
            .remove("passfile")
            .map(PathBuf::from)
            .or_else(|| Some(std::env::home_dir()?.join(".pgpass")));
        if !options.contains_key("password") {
            let lines = passwords.and_then(|file| std::fs::read_to_string(file).ok()).unwrap_or_default();
            options.extend(password_among(&lines, &options).map(|password| ("password", password)));
        }

        let (schema, lease) = (schema(options.remove("schema"))?, lease(options.remove("lease"))?);
        let [mode, root, certificate, key] =
            ["sslmode", "sslrootcert", "sslcert", "sslkey"].map(|name| options.remove(name));
        let (mode, tls) = TlsSettings { mode, root, certificate, key }.connector()?;
        let or = |name, usual| options.get(name).map_or(usual, String::as_str);
        let (host, port, database) = (or("host", ""), or("port", "5432"), or("dbname", or("user", "")));
        let full_name = format!("postgresql://{host}:{port}/{database}?schema={schema}");
        let pair = |(name, value): (&&str, &String)| {
            format!("{name}='{}'", value.replace('\\', "\\\\").replace('\'', "\\'"))
        };
        let mut config: Config = (options.iter().map(pair).collect::<Vec<_>>().join(" ").parse())
            .map_err(|cause: tokio_postgres::Error| error!(InvalidArgument, "{}", with_causes(&cause)))?;
        // So that a machine which has vanished is noticed about as soon as the lease ends.
        config.ssl_mode(mode).keepalives_idle(lease).keepalives_interval(lease).tcp_user_timeout(lease * 2);
        Ok(Self { config, tls, schema, full_name, lease })
    }

    /// Longer than a silent process can keep a lock.
    pub fn patience(&self) -> Duration {
        Duration::from_secs(60).max(self.lease * 2)
    }
}

/// No message quotes the URL, any part of which may be a piece of a password that was not encoded.
fn options_in(url: &str) -> Result<BTreeMap<&'static str, String>> {
    let (authority, rest) = url.split_at(url.find(['/', '?']).unwrap_or(url.len()));
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    if rest.contains('@') {
        bail!(
            InvalidArgument,
            "its URL has an `@` after a `/` or a `?`; percent-encode those in a password, or write `${{VARIABLE}}` for it"
        );
    }
    if path.contains('=') || authority.rsplit('@').next().is_some_and(|hosts| hosts.contains('=')) {
        bail!(
            InvalidArgument,
            "its URL has an option with no `?` before it; write postgresql://host/database?name=value"
        );
    }
    let (credentials, hosts) = authority.rsplit_once('@').unwrap_or(("", authority));
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = (hosts.split(','))
        .map(|host| host.rsplit_once(':').filter(|(_, port)| !port.contains(']')).unwrap_or((host, "")))
        .map(|(host, port)| (host.trim_matches(['[', ']']), port))
        .unzip();
    let (hosts, ports) = (hosts.join(","), ports.join(","));
    let mut given = vec![
        ("user", user),
        ("password", password),
        ("host", &hosts),
        ("port", &ports),
        ("dbname", path.trim_start_matches('/')),
    ];
    for option in query.split('&').filter(|option| !option.is_empty()) {
        let (name, value) = option.split_once('=').unwrap_or((option, ""));
        let names = OPTIONS.map(|(name, _)| name);
        let Some(known) = names.into_iter().find(|known| *known == name) else {
            bail!(
                InvalidArgument,
                "its URL has an option that is none of {}{}",
                names.join(", "),
                did_you_mean(name, names)
            );
        };
        // An empty variable would otherwise pick the default lake.
        if known == "schema" && value.is_empty() {
            bail!(InvalidArgument, "its `schema` is empty; name one, or leave the option out");
        }
        given.push((known, value));
    }
    let decoded = |(name, value): (&'static str, &str)| {
        (name, percent_decode_str(value).decode_utf8_lossy().into_owned())
    };
    Ok(given.into_iter().filter(|(_, value)| !value.is_empty()).map(decoded).collect())
}

/// Each line is `host:port:database:user:password`, where `*` matches anything and `\` escapes.
fn password_among(lines: &str, options: &BTreeMap<&str, String>) -> Option<String> {
    let (host, user) = (options.get("host")?.as_str(), options.get("user")?.as_str());
    let or = |name, usual| options.get(name).map_or(usual, String::as_str);
    let wanted = [
        if host.starts_with('/') { "localhost" } else { host },
        or("port", "5432"),
        or("dbname", user),
        user,
    ];
    lines.lines().find_map(|line| {
        let (mut fields, mut characters) = (vec![String::new()], line.chars());
        while let Some(next) = characters.next() {
            match next {
                ':' => fields.push(String::new()),
                '\\' => fields.last_mut()?.extend(characters.next()),
                other => fields.last_mut()?.push(other),
            }
        }
        let matches = fields.iter().zip(wanted).all(|(field, wanted)| field == "*" || field == wanted);
        fields.into_iter().nth(4).filter(|_| matches)
    })
}

fn schema(given: Option<String>) -> Result<String> {
    let name = given.unwrap_or(DEFAULT_SCHEMA.to_owned());
    if name.len() > 63 || !name.chars().all(|next| next.is_ascii_alphanumeric() || "_-".contains(next)) {
        bail!(InvalidArgument, "write its `schema` with up to 63 letters, digits, `_` and `-`");
    }
    Ok(name)
}

fn lease(given: Option<String>) -> Result<Duration> {
    match given.map_or(Ok(DEFAULT_LEASE), |text| parse_duration(&text)) {
        Ok(lease) if (1..=3600).contains(&lease.as_secs()) => Ok(lease),
        _ => bail!(InvalidArgument, "write its `lease` as a time from 1s to 1h, such as 30s or 5m"),
    }
}
