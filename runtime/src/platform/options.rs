//! What a program may say about reaching the platform.

use std::fmt;

/// Text that must never be shown.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(pub String);

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<hidden>")
    }
}

/// Settings for [`Client::platform_with`](crate::Client::platform_with). Whatever is not set comes
/// from the environment and the credentials file.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct PlatformOptions {
    /// Hidden too, since someone may put a password in it.
    pub(crate) base_url: Option<Secret>,
    pub(crate) user_token: Option<Secret>,
    pub(crate) api_key: Option<Secret>,
    pub(crate) oauth_client: Option<(String, Secret)>,
    pub(crate) token_url: Option<Secret>,
    pub(crate) profile: Option<String>,
    pub(crate) environment: Option<String>,
    pub(crate) create_outputs: bool,
}

impl PlatformOptions {
    /// No setting of its own.
    pub fn new() -> Self {
        Self::default()
    }

    /// The API's address, or an organisation's short name.
    pub fn base_url(self, url: impl Into<String>) -> Self {
        Self { base_url: Some(Secret(url.into())), ..self }
    }

    /// A build's signed identity, which wins over every other credential.
    pub fn user_token(self, token: impl Into<String>) -> Self {
        Self { user_token: Some(Secret(token.into())), ..self }
    }

    /// An API key, or the token of `serve`.
    pub fn api_key(self, key: impl Into<String>) -> Self {
        Self { api_key: Some(Secret(key.into())), ..self }
    }

    /// An OAuth2 client, for the client-credentials grant.
    pub fn oauth_client(self, id: impl Into<String>, secret: impl Into<String>) -> Self {
        Self { oauth_client: Some((id.into(), Secret(secret.into()))), ..self }
    }

    /// Where an OAuth2 client asks for its tokens.
    pub fn token_url(self, url: impl Into<String>) -> Self {
        Self { token_url: Some(Secret(url.into())), ..self }
    }

    /// A section of `~/.gwenlake/credentials`. It is an error if there is none of this name.
    pub fn profile(self, name: impl Into<String>) -> Self {
        Self { profile: Some(name.into()), ..self }
    }

    /// Renames projects as `[env.NAME]` in `lakeform.toml` says.
    pub fn environment(self, name: impl Into<String>) -> Self {
        Self { environment: Some(name.into()), ..self }
    }

    /// Creates a dataset that is written and does not exist, where the default is an error.
    pub fn create_outputs(self, create: bool) -> Self {
        Self { create_outputs: create, ..self }
    }
}
