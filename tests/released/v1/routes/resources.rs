//! Projects, datasets, connections and models.

use reqwest::Method;

use crate::support::*;

fn list(items: Value) -> Value {
    json!({ "object": "list", "data": items })
}

fn resource(object: &str, slug: &str, project: &str) -> Value {
    json!({
        "object": object, "id": TEXT, "name": slug, "slug": slug, "alias": slug,
        "organization_id": TEXT, "project_id": project, "parent_id": project,
    })
}

#[test]
fn projects_are_created_and_listed() {
    let served = Served::of(&Project::empty());
    for (naming, slug) in [
        (json!({ "slug": "one" }), "one"),
        (json!({ "alias": "two" }), "two"),
        (json!({ "name": "My Own" }), "my-own"),
    ] {
        let id = format!("res.project.{slug}");
        let project = json!({
            "object": "project", "id": id, "name": slug, "slug": slug, "alias": slug, "organization_id": TEXT,
        });
        assert_has(&served.post(201, "/filesystem/projects", naming.clone()), project.clone());
        assert_has(&served.get(&format!("/filesystem/projects/{id}")), project.clone());
        assert_has(entry(&served.get("/filesystem/projects")["data"], "id", &id), project);
        assert_has(&served.post(409, "/filesystem/projects", naming), json!({ "detail": TEXT }));
    }
    let invalid = json!({ "detail": [{ "loc": ["body"], "msg": TEXT, "type": "value_error" }] });
    assert_has(&served.post(422, "/filesystem/projects", json!({})), invalid);
    served.answer(403, served.request(Method::GET, "/filesystem/projects/res.project.absent"));
    assert_has(&served.get("/mediasets"), list(json!([])));
}

#[test]
fn datasets_are_created_and_described() {
    let served = Served::of(&Project::empty());
    let types =
        ["long", "int", "string", "binary", "boolean", "float", "double", "date", "timestamp", "timestamptz"];
    let columns = types.map(|name| json!({ "name": name, "type": name }));
    let new =
        json!({ "project_id": "res.project.shop", "name": "typed", "columns": columns, "keys": ["long"] });
    let created = served.post(201, "/datasets", new.clone());
    assert_has(&created, resource("dataset", "typed", "res.project.shop"));
    assert_has(&created, json!({ "type": "iceberg", "keys": ["long"] }));
    served.post(409, "/datasets", new);
    let shown = served.project.json("show shop.typed");
    assert_eq!(
        (shown["columns"].as_array().unwrap().len(), &shown["columns"][1]["type"]),
        (10, &json!("i32"))
    );

    let route = format!("/datasets/{}", created["id"].as_str().unwrap());
    assert_eq!(served.get(&route), created);
    for listing in [
        "/datasets",
        "/datasets?project_id=res.project.shop",
        "/filesystem/projects/res.project.shop/datasets",
    ] {
        assert_has(&served.get(listing), list(json!([created])));
    }
    assert_has(&served.get("/datasets?project_id=res.project.ops"), list(json!([])));
    let summary = json!({
        "object": "dataset.summary", "type": "iceberg", "num_rows": 0, "num_files": null, "size_bytes": NUMBER,
        "last_modified": TEXT,
    });
    assert_has(&served.get(&format!("{route}/summary")), summary);
    assert_has(&served.get(&format!("{route}/branches")), list(json!(["main"])));
    served.answer(403, served.request(Method::GET, "/datasets/res.dataset.absent"));
}

#[test]
fn a_connection_is_listed_in_pages_and_read_in_ranges() {
    let served = Served::of(&Project::shop());
    let route = format!("/connections/{}", served.id("/connections", "inbox"));
    let connection = served.get(&route);
    assert_has(&connection, resource("connection", "inbox", "res.project.ops"));
    assert_eq!(connection["type"], "folder");
    assert_has(&served.get("/connections?project_id=res.project.shop"), list(json!([])));

    let files = |query: &str| served.get(&format!("{route}/files?{query}"));
    let first =
        json!({ "path": "a.txt", "filename": "a.txt", "size": 5, "last_modified": null, "is_dir": false });
    assert_has(&files("limit=1"), json!({ "object": "list", "data": [first], "next_start_after": "a.txt" }));
    for query in ["start_after=a.txt", "path=sub", "glob=sub/*.txt"] {
        let second =
            json!({ "data": [{ "path": "sub/b.txt", "filename": "b.txt" }], "next_start_after": null });
        assert_has(&files(query), second);
    }
    assert_has(&files("max_depth=1"), list(json!([first, { "path": "sub/", "is_dir": true }])));

    let content = || served.request(Method::GET, &format!("{route}/files/content?path=a.txt"));
    assert_eq!(served.answer(200, content()).text().unwrap(), "hello");
    let part = served.answer(206, content().header("range", "bytes=1-2"));
    assert_eq!(part.headers()["content-range"], "bytes 1-2/5");
    assert_eq!(part.text().unwrap(), "el");
    served.answer(416, content().header("range", "bytes=9-"));
}

#[test]
fn a_model_has_a_card_and_a_repository() {
    let served = Served::of(&Project::shop());
    let route = format!("/mlmodels/{}", served.id("/mlmodels", "model"));
    let card = served.get(&route);
    assert_has(&card, resource("model", "model", "res.project.ml"));
    let untrained = json!({
        "repository_id": TEXT, "path": "models/ml/model", "version": null, "parameters": { "epochs": 3 },
        "metrics": {},
    });
    assert_has(&card, untrained);
    assert_has(&served.get("/mlmodels?project_id=res.project.shop"), list(json!([])));

    let changes = json!([
        { "path": "models/ml/model/weight.txt", "operation": "upsert", "content": "NDI=", "encoding": "base64" },
        { "path": "models/ml/model/notes.txt", "operation": "upsert", "content": "plain" },
    ]);
    let commit = format!("/git/{}/commit", card["repository_id"].as_str().unwrap());
    let committed = served.post(201, &commit, json!({ "changes": changes, "message": "Train" }));
    assert_has(&committed, json!({ "ref": "main", "commit": TEXT, "pushed": true }));

    let edit = json!({ "parameters": { "epochs": 8 }, "metrics": { "rmse": 0.5 }, "version": TEXT });
    assert_has(&served.answer(200, served.request(Method::PATCH, &route).json(&edit)).json().unwrap(), edit);
    served.project.ok("build predict --only");
    assert_eq!(served.project.rows("SELECT weight, epochs FROM 'ml.forecast'"), "42,8");
}
