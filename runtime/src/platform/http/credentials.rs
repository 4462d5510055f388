//! Chooses who we are and where we connect, and keeps an OAuth2 token fresh.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use reqwest::Url;
use reqwest::header::{AUTHORIZATION, HeaderName, HeaderValue};
use serde::Deserialize;

use super::endpoint;
use super::profile::Profile;
use super::{Body, Failure, Http, Request};
use crate::error::{Result, bail, error};
use crate::platform::environment::variable;
use crate::platform::options::{PlatformOptions, Secret};

pub enum Credentials {
    /// For the identity provider itself.
    Anonymous,
    BuildIdentity(Secret),
    Bearer(Secret),
    OAuth(Box<OAuthClient>),
}

/// The first credential that is set, and the base URL that goes with it.
pub fn choose(options: &PlatformOptions) -> Result<(Credentials, Url)> {
    let token_url = options.token_url.clone().map(|url| url.0).or(variable("GWENLAKE_TOKEN_URL")?);
    let mut profile = options.profile.as_deref().map(|name| Profile::load(Some(name))).transpose()?.flatten();
    let credentials = if let Some(token) =
        options.user_token.clone().or(variable("GWENLAKE_USER_TOKEN")?.map(Secret))
    {
        Credentials::BuildIdentity(token)
    } else if let Some((id, secret)) = &options.oauth_client {
        OAuthClient::credentials(id, secret.clone(), &Profile::default(), token_url)?
    } else if let Some(key) = &options.api_key {
        Credentials::Bearer(key.clone())
    } else if let Some(named) = &profile {
        of_profile(named, token_url)?
    } else if let Some(key) = variable("GWENLAKE_API_KEY")? {
        Credentials::Bearer(Secret(key))
    } else if let Some(default) = Profile::load(None)? {
        of_profile(profile.insert(default), token_url)?
    } else {
        bail!(
            Denied,
            "there are no credentials for the platform; set GWENLAKE_API_KEY, or add a profile to ~/.gwenlake/credentials"
        );
    };
    let given = options.base_url.clone().map(|url| url.0).or(variable("GWENLAKE_BASE_URL")?);
    let address = given.as_deref().or_else(|| profile.as_ref()?.endpoint()).unwrap_or(endpoint::DEFAULT);
    Ok((credentials, endpoint::base_url(address)?))
}

fn of_profile(profile: &Profile, token_url: Option<String>) -> Result<Credentials> {
    match (profile.get("token"), profile.get("client_id"), profile.get("client_secret")) {
        (Some(token), ..) => Ok(Credentials::Bearer(Secret(token.to_owned()))),
        (_, Some(id), Some(secret)) => {
            OAuthClient::credentials(id, Secret(secret.to_owned()), profile, token_url)
        }
        _ => bail!(
            Denied,
            "the profile in ~/.gwenlake/credentials needs a `token`, or both `client_id` and `client_secret`"
        ),
    }
}

impl Credentials {
    /// The header to send, and the secret in it.
    pub fn header(&self) -> Result<Option<(HeaderName, HeaderValue, Secret)>> {
        let (name, prefix, secret) = match self {
            Self::Anonymous => return Ok(None),
            Self::BuildIdentity(token) => (HeaderName::from_static("x-user"), "", token.clone()),
            Self::Bearer(token) => (AUTHORIZATION, "Bearer ", token.clone()),
            Self::OAuth(client) => (AUTHORIZATION, "Bearer ", client.token()?),
        };
        let mut value = HeaderValue::from_str(&format!("{prefix}{}", secret.0)).map_err(|_| {
            error!(
                Denied,
                "the platform's credential has a line break or another character that a header cannot hold"
            )
        })?;
        value.set_sensitive(true);
        Ok(Some((name, value, secret)))
    }
}

pub struct OAuthClient {
    provider: Http,
    secret: Secret,
    form: Vec<(&'static str, String)>,
    /// The token, and when to ask for the next.
    current: Mutex<Option<(Secret, Option<Instant>)>>,
}

impl OAuthClient {
    fn credentials(
        id: &str,
        secret: Secret,
        profile: &Profile,
        token_url: Option<String>,
    ) -> Result<Credentials> {
        const REALM: &str = "/realms/gwenlake-api";
        const GRANT: &str = "/protocol/openid-connect/token";
        let url = match token_url.as_deref().or(profile.get("token_url")) {
            Some(url) => url.to_owned(),
            // Only the part of the path that is missing is added.
            None => match profile.identity_provider().unwrap_or("auth.gwenlake.com").trim_end_matches('/') {
                whole if whole.ends_with(GRANT) => whole.to_owned(),
                realm if realm.contains("/realms/") => format!("{realm}{GRANT}"),
                host => format!("{host}{REALM}{GRANT}"),
            },
        };
        let mut form = vec![
            ("grant_type", "client_credentials".to_owned()),
            ("client_id", id.to_owned()),
            ("client_secret", secret.0.clone()),
        ];
        if let Some(scopes) = profile.get("scopes") {
            let scopes =
                scopes.split(',').map(str::trim).filter(|scope| !matches!(*scope, "" | "offline_access"));
            form.push(("scope", scopes.chain(["offline_access"]).collect::<Vec<_>>().join(" ")));
        }
        let provider = Http::new(endpoint::web_url(&url)?, Credentials::Anonymous)?;
        Ok(Credentials::OAuth(Box::new(Self { provider, secret, form, current: Mutex::new(None) })))
    }

    fn token(&self) -> Result<Secret> {
        #[derive(Deserialize)]
        struct Grant {
            access_token: String,
            expires_in: Option<u32>,
        }
        let mut current = self.current.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((token, _)) =
            current.as_ref().filter(|(_, renewal)| renewal.is_none_or(|at| Instant::now() < at))
        {
            return Ok(token.clone());
        }
        let request = Request::post(self.provider.base.clone(), Body::Form(self.form.clone())).repeatable();
        let grant: Grant = self.provider.json(&request).map_err(|failure: Failure| {
            let reason = crate::error::Error::from(failure).to_string().replace(&self.secret.0, "<hidden>");
            error!(Denied, "no OAuth2 token was granted: {reason}; GWENLAKE_TOKEN_URL sets where to ask")
        })?;
        let renewal = grant
            .expires_in
            .map(|seconds| Instant::now() + Duration::from_secs(seconds.saturating_sub(60).into()));
        Ok(current.insert((Secret(grant.access_token), renewal)).0.clone())
    }
}
