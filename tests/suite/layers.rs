//! The shape of `runtime/src`, as docs/architecture.md draws it.

use std::collections::BTreeSet;

use crate::support::*;

/// From the top. A module may name only those on later rows.
const LAYERS: [&[&str]; 19] = [
    &["cli"],
    &["server"],
    &["client"],
    &["build"],
    &["transform", "maintain"],
    &["lake", "platform"],
    &["store"],
    &["formats", "database"],
    &["sql", "reshape"],
    &["expression"],
    &["check", "row"],
    &["schema"],
    &["engine"],
    &["plan"],
    &["location"],
    &["disk", "text"],
    &["handle"],
    &["error"],
    &["sealed"],
];

fn layer_of(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

fn first_word(text: &str) -> &str {
    text.trim_start().split(|next: char| !next.is_alphanumeric() && next != '_').next().unwrap()
}

/// What `code` names at the crate's root. `depth` is how many `super::` lead there.
fn named_at_root(code: &str, depth: usize) -> BTreeSet<String> {
    let lines = code.lines().filter(|line| !line.trim_start().starts_with("//"));
    let code = lines.collect::<String>().replace(&"super::".repeat(depth), "crate::");
    let mut names = BTreeSet::new();
    for path in code.split("crate::").skip(1) {
        names.insert(first_word(path).to_owned());
        let mut braces = 0;
        for (at, character) in path.char_indices() {
            braces += i32::from(character == '{') - i32::from(character == '}');
            match (braces, character) {
                (0, _) => break,
                (1, '{' | ',') => _ = names.insert(first_word(&path[at + 1..]).to_owned()),
                _ => {}
            }
        }
    }
    names.remove("");
    names
}

#[test]
fn every_form_of_import_is_seen() {
    let code =
        "use crate::{a, b::{x, y},\n c};\n// crate::no\nfn f() { super::super::d::g(super::own, crate::E) }";
    assert_eq!(Vec::from_iter(named_at_root(code, 2)), ["E", "a", "b", "c", "d"]);
}

#[test]
fn imports_point_down_and_every_file_has_a_home() {
    let root = workspace().join("runtime/src");
    let (mut faults, mut seen) = (Vec::new(), BTreeSet::new());
    for file in files_under(&root).iter().filter(|file| file.extension().is_some_and(|end| end == "rs")) {
        let path = file.strip_prefix(&root).unwrap().to_str().unwrap();
        let Some((module, own)) =
            path.split_once('/').and_then(|(module, _)| Some((module, layer_of(module)?)))
        else {
            faults.extend(
                (!["lib.rs", "prelude.rs"].contains(&path)).then(|| format!("{path} is in no layer")),
            );
            continue;
        };
        seen.insert(module.to_owned());
        let depth = path.split('/').count() - usize::from(path.ends_with("/mod.rs"));
        // A name that `lib.rs` re-exports is in no layer, and would hide where it comes from.
        let points_up = |name: &String| name != module && layer_of(name).is_none_or(|other| other <= own);
        let names = named_at_root(&std::fs::read_to_string(file).unwrap(), depth);
        faults
            .extend(names.into_iter().filter(points_up).map(|name| format!("{path} names `crate::{name}`")));
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
    assert_eq!(seen.len() + 1, LAYERS.concat().len(), "only `sealed` has no folder");
}
