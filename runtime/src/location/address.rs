//! URLs that may hold a secret. They are shown without it, and nothing serialises them.

use std::fmt;

use percent_encoding::{NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

use crate::error::{Result, bail, error};

/// As its user wrote it, with `${VARIABLE}` for what the environment gives.
#[derive(Clone)]
pub(crate) struct Address(String);

/// With its variables filled in.
#[derive(Clone)]
pub(crate) struct FilledAddress {
    /// In lower case.
    pub scheme: String,
    /// All that follows `://`.
    pub secret_rest: String,
    /// With the names of the variables that were in it.
    shown: String,
}

fn split_scheme(text: &str) -> Option<(&str, &str)> {
    let is_scheme = |scheme: &str| {
        scheme.len() > 1 && scheme.chars().all(|next| next.is_ascii_alphanumeric() || "+-._".contains(next))
    };
    text.split_once("://").filter(|(scheme, _)| is_scheme(scheme))
}

/// Without the user, the password and the options. A password may hold any mark, so what is ambiguous is left out.
fn public_part(scheme: &str, rest: &str) -> String {
    let (options, host) = (
        rest.find(['?', '#', ';', '&']).unwrap_or(rest.len()),
        rest.split(['/', '?']).next().unwrap_or_default(),
    );
    // On the web a path may have an `@`. Then no password has begun before it.
    let has_plain_host =
        host.rsplit_once(':').is_none_or(|(_, port)| port.parse::<u16>().is_ok()) || host.contains('@');
    let user = if host.is_empty() || (scheme.starts_with("http") && has_plain_host) { host } else { rest }
        .rfind('@');
    format!("{scheme}://{}", rest.get(user.map_or(0, |at| at + 1)..options).unwrap_or("…"))
}

impl Address {
    /// `None` for a path, and for a place on S3.
    pub fn recognise(text: &str) -> Option<Self> {
        let is_url = split_scheme(text).is_some_and(|(scheme, _)| scheme != "s3");
        (is_url || text.starts_with("${")).then(|| Self(text.to_owned()))
    }

    /// For what may be a URL, a name or a path. Another program's form of a connection is not shown at all.
    pub fn shown(text: &str) -> String {
        match Self::recognise(text) {
            Some(address) => address.to_string(),
            None if text.to_ascii_lowercase().contains("password") && text.contains('=') => "…".to_owned(),
            // A URL with a slash missing.
            None if text
                .rsplit_once('@')
                .is_some_and(|(user, _)| user.matches(':').count() > 1 && !user.starts_with("s3://")) =>
            {
                "…".to_owned()
            }
            None => text.to_owned(),
        }
    }

    /// As it was written. Not for one that may be a secret. A `?` before an `@` may be part of a password.
    pub fn option(&self, name: &str) -> Option<&str> {
        let options = self.0.rsplit('@').next()?.rsplit_once('?')?.1.split('&');
        options.filter_map(|option| option.strip_prefix(name)?.strip_prefix('=')).next_back()
    }

    /// Whether a password stands in it, and not in a variable.
    pub fn spells_out_password(&self) -> bool {
        let rest = split_scheme(&self.0).map_or("", |(_, rest)| rest);
        passwords(rest).any(|password| !password.starts_with("${"))
    }

    /// A value that stands in the user, the password or an option is percent-encoded, so it may hold any character.
    pub fn fill(&self) -> Result<FilledAddress> {
        let (mut text, mut rest) = (String::new(), self.0.as_str());
        while let Some((before, after)) = rest.split_once("${") {
            let is_name = |name: &str| name.chars().all(|next| next.is_ascii_alphanumeric() || next == '_');
            let Some((name, after)) =
                after.split_once('}').filter(|(name, _)| !name.is_empty() && is_name(name))
            else {
                bail!(InvalidArgument, "{self} has a `${{` with no variable's name and `}}` after it");
            };
            let value = std::env::var(name)
                .map_err(|_| error!(Denied, "{self} needs the environment variable `{name}`; set it"))?;
            text.push_str(before);
            match split_scheme(&text) {
                Some((_, written)) if written.contains('?') || after.contains('@') => {
                    text.extend(utf8_percent_encode(&value, NON_ALPHANUMERIC));
                }
                _ => text.push_str(&value),
            }
            rest = after;
        }
        text.push_str(rest);
        let (scheme, rest) = split_scheme(text.trim()).ok_or_else(|| {
            error!(InvalidArgument, "{self} is no URL; it must start like postgresql:// or https://")
        })?;
        let shown =
            if split_scheme(&self.0).is_some() { self.to_string() } else { public_part(scheme, rest) };
        Ok(FilledAddress { scheme: scheme.to_ascii_lowercase(), secret_rest: rest.to_owned(), shown })
    }
}

fn passwords(rest: &str) -> impl Iterator<Item = &str> {
    let of_user =
        rest.rsplit_once('@').and_then(|(user, _)| user.split_once(':')).map(|(_, password)| password);
    let options = rest.split_once('?').into_iter().flat_map(|(_, options)| options.split('&'));
    let of_options =
        options.filter_map(|option| option.split_once('=').filter(|(name, _)| name.ends_with("password")));
    of_user
        .into_iter()
        .chain(of_options.map(|(_, password)| password))
        .filter(|password| !password.is_empty())
}

impl FilledAddress {
    pub fn is_of_web(&self) -> bool {
        matches!(self.scheme.as_str(), "http" | "https")
    }

    pub fn with_secrets(&self) -> String {
        format!("{}://{}", self.scheme, self.secret_rest)
    }

    /// To tell it from others. A token may still stand in its path.
    pub fn without_credentials(&self) -> String {
        public_part(&self.scheme, &self.secret_rest)
    }

    /// For what a driver says, which may quote the URL.
    #[cfg_attr(not(feature = "adbc"), expect(dead_code))]
    pub fn scrub(&self, message: &str) -> String {
        let spellings =
            |password: &str| [password.to_owned(), percent_decode_str(password).decode_utf8_lossy().into()];
        passwords(&self.secret_rest)
            .flat_map(spellings)
            .fold(message.to_owned(), |text, secret| text.replace(&secret, "***"))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match split_scheme(&self.0) {
            Some((scheme, rest)) => f.write_str(&public_part(scheme, rest)),
            None => f.write_str(
                self.0.split_inclusive('}').next().filter(|name| name.ends_with('}')).unwrap_or("the URL"),
            ),
        }
    }
}

impl fmt::Display for FilledAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.shown)
    }
}
