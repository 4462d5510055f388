//! The flags of `serve`, and whom it answers.

use std::io::{BufRead, BufReader};

use reqwest::Method;

use crate::support::*;

#[test]
fn a_request_needs_the_token_and_a_known_host() {
    let project = Project::empty().with("LAKEFORM_TOKEN", TOKEN);
    let served = Served::with_flags(&project, "--bind 127.0.0.1 --allow-host lake.test");
    assert_has(&served.greeting, json!({ "url": TEXT, "page": TEXT, "token": null }));
    let me = json!({
        "id": TEXT, "email": null, "firstname": null, "lastname": null, "picture": null,
        "is_service_account": true,
    });
    assert_has(&served.get("/users/me"), me);

    let bare = || served.http.get(format!("{}/users/me", served.url));
    assert_has(&served.answer(401, bare()).json().unwrap(), json!({ "detail": TEXT }));
    served.answer(401, bare().bearer_auth("wrong"));
    served.answer(200, bare().header("x-user", TOKEN));
    for (status, host) in [(200, "lake.test"), (200, "localhost"), (421, "other.test")] {
        served.answer(status, bare().bearer_auth(TOKEN).header("host", host));
    }
    served.answer(404, served.request(Method::GET, "/no-such-route"));
    served.answer(405, served.request(Method::DELETE, "/users/me"));

    let page = served.answer(200, served.http.get(served.greeting["page"].as_str().unwrap()));
    assert!(page.headers()["content-type"].to_str().unwrap().starts_with("text/html"));
}

#[test]
fn a_new_token_is_printed() {
    let project = Project::empty();
    let served = Served::with_flags(&project, "");
    let token = served.greeting["token"].as_str().unwrap();
    served.answer(200, served.http.get(format!("{}/users/me", served.url)).bearer_auth(token));

    let mut plain = project.start("serve --port 0");
    let mut lines = BufReader::new(plain.0.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
    assert!(lines.next().unwrap().starts_with("GWENLAKE_BASE_URL=http://127.0.0.1:"));
    assert!(lines.next().unwrap().starts_with("GWENLAKE_API_KEY="));
}

#[test]
fn an_upload_has_a_limit() {
    let served = Served::with_flags(&Project::empty(), &format!("--token {TOKEN} --max-upload 1"));
    let route = format!("/datasets/{}/files", served.create("blobs", "files"));
    served.upload(201, &route, "fits", &"x".repeat(1 << 20));
    served.upload(413, &route, "too-large", &"x".repeat((1 << 20) + 1));
}
