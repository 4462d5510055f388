//! Which credential is sent, and where it never goes.

use lakeform::PlatformOptions;
use lakeform::prelude::*;
use serde_json::json;

use crate::support::*;

/// An API with no projects, and an identity provider whose tokens last `lifetime` seconds.
fn empty_platform(lifetime: u32) -> Proxy {
    let mut granted = 0;
    Proxy::to("", move |request| {
        Some(match request.target.as_str() {
            "/realms/gwenlake-api/protocol/openid-connect/token" => {
                granted += 1;
                Reply::json(
                    200,
                    json!({ "access_token": format!("granted-{granted}"), "expires_in": lifetime }),
                )
            }
            "/api/v1/filesystem/projects" => Reply::json(200, json!([{ "id": "1", "alias": "p" }])),
            _ => Reply::json(200, json!({ "data": [] })),
        })
    })
}

fn list(home: &Project, flags: &[&str], variables: &[(&str, &str)]) -> Finished {
    Finished::of(
        home.command(&["ls", "--platform"])
            .args(flags)
            .env("HOME", home.path(""))
            .envs(variables.iter().copied()),
    )
}

#[test]
fn the_first_credential_that_is_set_wins() {
    let (api, home) = (empty_platform(0), Project::new());
    let base = ("GWENLAKE_BASE_URL", api.url.as_str());
    list(&home, &[], &[base]).failed(1, &["no credentials"]);
    home.write(".gwenlake/credentials", "[default]\ntokn = a-secret\n");
    assert!(
        !list(&home, &[], &[base]).failed(2, &["line 2", "did you mean `token`"]).stderr.contains("a-secret")
    );
    home.write(".gwenlake/credentials", "[default]\nclient_id = me\nclient_secret = s\ntokn_url = u\n");
    list(&home, &[], &[base]).failed(2, &["line 4", "did you mean `token_url`"]);
    let file = format!(
        "\u{feff}# keys\r\n[default]\r\nTOKEN: from-default\r\nhost = {0}\r\n[work]\r\ntoken = from=work\r\nbase_url = {0}\r\n",
        api.url
    );
    home.write(".gwenlake/credentials", file);

    let sent = |flags: &[&str], variables: &[(&str, &str)]| {
        list(&home, flags, variables).succeeded();
        let request = api.take().remove(0);
        format!("{:?} {:?}", request.header("authorization"), request.header("x-user"))
    };
    let key = ("GWENLAKE_API_KEY", "from-key");
    assert_eq!(sent(&[], &[base, ("GWENLAKE_API_KEY", " ")]), r#"Some("Bearer from-default") None"#);
    assert_eq!(sent(&[], &[base, key]), r#"Some("Bearer from-key") None"#);
    assert_eq!(sent(&[], &[base, key, ("GWENLAKE_PROFILE", "work")]), r#"Some("Bearer from=work") None"#);
    assert_eq!(
        sent(&["--profile", "work"], &[base, key, ("GWENLAKE_USER_TOKEN", "jwt")]),
        r#"None Some("jwt")"#
    );
    list(&home, &["--profile", "wrok"], &[base, key]).failed(2, &["did you mean `work`?"]);
}

#[test]
fn the_file_is_read_as_python_reads_it() {
    let (api, home) = (empty_platform(0), Project::new());
    let inherited =
        format!("[DEFAULT]\nbase_url = {}\ntoken = inherited\ntoken_uri = another tool's\n", api.url);
    home.write(
        ".gwenlake/credentials",
        inherited + "[default]\n[own]\ntoken = a#b;c%%d\nnote = two\n  token = lines\n",
    );
    for (flags, token) in [(&[][..], "inherited"), (&["--profile", "own"], "a#b;c%d")] {
        list(&home, flags, &[("GWENLAKE_BASE_URL", &api.url)]).succeeded();
        assert_eq!(api.take()[0].header("authorization"), Some(&*format!("Bearer {token}")));
    }
    for text in [
        "token = a-secret\n",
        "[default]\na-secret\n",
        "[default\ntoken = a-secret",
        "[default]\nhost = h\n token = a-secret",
    ] {
        home.write(".gwenlake/credentials", text);
        assert!(
            !list(&home, &[], &[("GWENLAKE_BASE_URL", &api.url)])
                .failed(2, &["credentials", "line "])
                .stderr
                .contains("a-secret")
        );
    }
}

#[test]
fn an_oauth_client_asks_once_at_the_right_path_and_again_before_expiry() {
    for (lifetime, grants) in [(3600, 1), (60, 4)] {
        let (api, home) = (empty_platform(lifetime), Project::new());
        let hostname = format!(
            "{}/realms/gwenlake-api{}",
            api.origin,
            if grants == 1 { "/protocol/openid-connect/token" } else { "" }
        );
        home.write(
            ".gwenlake/credentials",
            format!("[default]\nclient_id = me\nclient_secret = s&t\nscopes = a, b\nhostname = {hostname}\n"),
        );
        list(&home, &[], &[("GWENLAKE_BASE_URL", &api.url)]).succeeded();
        let (asked, used): (Vec<_>, Vec<_>) =
            api.take().into_iter().partition(|request| request.method == "POST");
        assert_eq!(asked.len(), grants);
        assert_eq!(
            asked[0].body,
            b"grant_type=client_credentials&client_id=me&client_secret=s%26t&scope=a+b+offline_access"
        );
        assert_eq!(
            used.last().unwrap().header("authorization"),
            Some(format!("Bearer granted-{grants}").as_str())
        );
    }
}

#[test]
fn a_redirect_to_another_host_carries_no_credential_and_no_write() -> Result<()> {
    let served = Served::new();
    served.lake().write_files("p.f", [("a", "bytes")], WriteMode::Append)?;
    let storage = Proxy::to("", |_| Some(Reply::new(200, "application/octet-stream", "bytes")));
    let elsewhere = format!("{}/signed", storage.origin);
    let api = Proxy::to(&served.url, move |request| {
        let is_transfer = request.is("GET", "/files/a") || request.is("POST", "/files");
        Some(if is_transfer {
            Reply::new(307, "text/plain", "").with("location", &elsewhere)
        } else {
            request.forward()
        })
    });
    let client = client_of(&api.url);
    assert_eq!(client.view("p.f")?.filesystem().read("a")?, b"bytes");
    assert_fails(
        client.write_files("p.f", [("b", "x")], WriteMode::Append),
        ErrorKind::Remote,
        &["not followed"],
    );
    let seen = storage.take();
    assert_eq!(seen.len(), 1);
    assert!(!format!("{seen:?}").contains(TOKEN));
    Ok(())
}

#[test]
fn no_message_or_debug_text_shows_a_secret() {
    let echo = Proxy::to("", |request| {
        Some(Reply::error(401, &format!("bad token {}", request.header("x-user").unwrap())))
    });
    let options = PlatformOptions::new()
        .base_url(&echo.url)
        .user_token("hunter2")
        .api_key("hunter2")
        .oauth_client("me", "hunter2");
    let client = Client::platform_with(options.clone()).unwrap();
    let error = client.read("p.t").unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Denied);
    let broken =
        Client::platform_with(options.clone().user_token("hunter2\n")).unwrap().read("p.t").unwrap_err();
    let everything = format!("{options:?} {client:?} {error:?} {broken:?}");
    assert!(everything.contains("bad token") && !everything.contains("hunter2"), "{everything}");
}
