//! What `cargo lakeform new` writes and refuses. The suite's `packaging` compiles and runs the result.

use std::fs;
use std::path::Path;
use std::process::Command;

/// Its output, or its error.
fn new(folder: &Path, arguments: &[&str]) -> Result<String, String> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-lakeform"));
    let output = command.args(["lakeform", "new"]).args(arguments).current_dir(folder).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

/// As Cargo reads it.
fn package(folder: &Path) -> serde_json::Value {
    let arguments = ["metadata", "--no-deps", "--offline", "--format-version", "1"];
    let output = Command::new(env!("CARGO")).args(arguments).current_dir(folder).output().unwrap();
    assert!(
        output.status.success() && output.stderr.is_empty(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    serde_json::from_slice::<serde_json::Value>(&output.stdout).unwrap()["packages"][0].take()
}

fn entries(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> = fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

#[test]
fn it_takes_the_library_from_where_the_program_came() {
    let home = tempfile::tempdir().unwrap();
    assert!(new(home.path(), &["deep/my sales"]).unwrap().contains("For CI and other machines"));
    let folder = home.path().join("deep/my sales");
    assert_eq!(entries(&folder), [".github", ".gitignore", "Cargo.toml", "data", "lakeform.toml", "src"]);
    let (package, runtime) = (package(&folder), Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap());
    assert_eq!(package["name"], "my-sales");
    assert_eq!(package["dependencies"][0]["path"], runtime.canonicalize().unwrap().to_str().unwrap());
}

#[test]
fn a_path_stays_text_in_the_manifest() {
    let home = tempfile::tempdir().unwrap();
    let clone = home.path().canonicalize().unwrap().join("a \"b\" \\ @name@ \u{7f}é");
    for (folder, name) in [("runtime", "lakeform"), ("runtime/dylib", "lakeform-dylib")] {
        let folder = clone.join(folder);
        fs::create_dir_all(folder.join("src")).unwrap();
        fs::write(folder.join("Cargo.toml"), format!("[package]\nname = \"{name}\"\nedition = \"2024\"\n"))
            .unwrap();
        fs::write(folder.join("src/lib.rs"), "").unwrap();
    }
    new(home.path(), &["app", "--path", clone.to_str().unwrap()]).unwrap();
    // Cargo leaves the control character out of what it prints.
    assert_eq!(
        package(&home.path().join("app"))["dependencies"][0]["path"],
        clone.join("runtime").to_str().unwrap().replace('\u{7f}', "")
    );
    assert!(new(home.path(), &["other", "--git", "host:repository"]).unwrap_err().contains("not a URL"));
    assert!(new(home.path(), &["other", "--path", "app"]).unwrap_err().contains("not a clone of Lakeform"));
}

#[test]
fn it_never_overwrites_and_leaves_nothing_when_it_fails() {
    for (obstacle, problem) in
        [(".gitignore", "exists"), ("Cargo.toml", "exists"), (".github", "cannot be written")]
    {
        let home = tempfile::tempdir().unwrap();
        fs::write(home.path().join(obstacle), "mine").unwrap();
        assert!(new(home.path(), &[".", "--name", "app"]).unwrap_err().contains(problem));
        assert_eq!(entries(home.path()), [obstacle]);
        assert_eq!(fs::read_to_string(home.path().join(obstacle)).unwrap(), "mine");
    }
}

#[test]
fn a_name_that_cargo_would_refuse_is_refused_first() {
    let home = tempfile::tempdir().unwrap();
    for name in ["2026", "données", "lakeform", "lakeform_dylib", "build", "a\"b", &"a".repeat(65)] {
        assert!(new(home.path(), &[name]).unwrap_err().contains("--name"), "{name}");
    }
    assert!(entries(home.path()).is_empty());
    new(home.path(), &["2026", "--name", "this_year"]).unwrap();
    assert_eq!(package(&home.path().join("2026"))["name"], "this_year");
}
