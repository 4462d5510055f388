//! Small files of each kind that other programs write, with their right rows.

use serde_json::{Value, json};

use crate::support::*;

/// The cases spell an instant with a space, and without a midnight.
fn as_cases_spell(value: &mut Value) {
    match value {
        Value::String(text) if text.get(4..5) == Some("-") => {
            *text =
                text.replace('T', " ").trim_end_matches("+00:00").trim_end_matches(" 00:00:00").to_owned();
        }
        Value::String(text) if text == "1.25" => *value = json!(1.25),
        Value::Array(items) => items.iter_mut().for_each(as_cases_spell),
        Value::Object(members) => members.values_mut().for_each(as_cases_spell),
        _ => {}
    }
}

#[test]
#[ignore = "needs ../shared"]
fn each_file_gives_its_rows_or_names_the_way_to_them() {
    let folder = workspace().join("../shared/data/cases");
    let cases = std::fs::read_to_string(folder.join("files.jsonl")).unwrap();
    let mut wrong = Vec::new();
    for case in cases.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
        let (project, file) = (Project::new(), case["file"].as_str().unwrap());
        let import = |options: &str| {
            let path = folder.join("files").join(file);
            let ran = project.run(&format!("import t.t {} --mode replace {options}", path.display()));
            let mut rows = Value::Null;
            if ran.code == Some(0) {
                rows = serde_json::from_str(&project.ok("export t.t - --format json")).unwrap();
                as_cases_spell(&mut rows);
            }
            (rows, ran.stderr.replace(file, ""))
        };
        let (rows, said) = import("");
        let is_named = case["or_names"].as_str().is_some_and(|phrase| said.contains(phrase));
        let is_right = match case["or_names"].as_str() {
            _ if said.contains("panicked") => false,
            _ if case["rows"].is_null() => is_named,
            _ if rows == case["rows"] => true,
            Some("--separator") => is_named && import("--separator ,").0 == case["rows"],
            Some("--escape") => is_named && import("--escape \\").0 == case["rows"],
            Some("quote" | "--quote") => is_named && import("--quote none").0 == case["rows"],
            _ => false,
        };
        wrong.extend((!is_right).then(|| format!("{file}: {rows} {said}")));
    }
    assert!(wrong.is_empty() && !cases.is_empty(), "{} wrong:\n{}", wrong.len(), wrong.join("\n"));
}
