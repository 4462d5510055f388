//! The starter, installed and built outside the checkout. It gets our locked versions, since one newer crate under
//! Polars has all of it compiled again. With `LAKEFORM_NEWEST` set it resolves them afresh, as a user's does.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::support::*;

/// Our own, where most dependencies are already compiled.
fn target_folder() -> &'static Path {
    Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap()
}

/// A starter's shared library overwrites the workspace's. Cargo links that again only if the file is gone.
struct SharedLibrary {
    _turn: MutexGuard<'static, ()>,
}

impl SharedLibrary {
    fn take() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        Self { _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner) }
    }
}

impl Drop for SharedLibrary {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(target_folder().join("debug/deps/liblakeform_dylib.so"));
    }
}

fn command(folder: &Path, program: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = Command::new(program);
    // Cargo describes this test's package in these. A build script that watches them would run again,
    // and Polars would be compiled again after it.
    for (name, _) in std::env::vars()
        .filter(|(name, _)| name.starts_with("CARGO_PKG_") || name.starts_with("CARGO_MANIFEST_"))
    {
        command.env_remove(name);
    }
    command.current_dir(folder).env("CARGO_TARGET_DIR", target_folder());
    command
}

fn run(folder: &Path, program: &str, arguments: &[&str]) -> Finished {
    Finished::of(command(folder, program).args(arguments))
}

/// Starts the pipeline as the platform would, with `serve` in the platform's place.
fn launch_with_uv(app: &Path) {
    run(app, env!("CARGO"), &["run", "--", "launcher"]).succeeded();
    Finished::of(command(app, python_tool("ruff")).args([
        "check",
        "--select",
        "E9,F",
        "lakeform_launcher.py",
    ]))
    .succeeded();
    Finished::of(command(app, python_tool("mypy")).args([
        "--ignore-missing-imports",
        "--disallow-untyped-defs",
        "lakeform_launcher.py",
    ]))
    .succeeded();
    let served = Served::new();
    served
        .lake()
        .write(
            "crm.users",
            lakeform::polars::df!("id" => [1, 2], "age" => [17, 36]),
            lakeform::WriteMode::Replace,
        )
        .unwrap();
    served.create("crm.adults", "iceberg");
    let mut uv = command(app, python_tool("uv"));
    uv.args(["run", "--python"]).arg(python_tool("python")).arg("lakeform_launcher.py");
    // A release build of Polars would take most of an hour.
    uv.env("MATURIN_PEP517_ARGS", "--profile dev --no-default-features --compression-method stored")
        .env("UV_NO_CACHE", "1");
    uv.envs([
        ("GWENLAKE_BASE_URL", served.url.as_str()),
        ("GWENLAKE_USER_TOKEN", TOKEN),
        ("CATALOG_BUILD_ID", "build.1"),
        ("CATALOG_FUNCTION", "adults"),
    ]);
    assert_mentions(&Finished::of(&mut uv).succeeded(), &["::step::Compute", "crm.adults 1 row"]);
    assert_eq!(ids(&served.lake(), "crm.adults"), [2]);
}

/// Installs `cargo-lakeform` from `source`, and has it write the crate `name`.
fn new_starter(project: &Project, source: &[&str], name: &str) -> PathBuf {
    let root = project.path("");
    let install = ["install", "--debug", "--root", "tools", "cargo-lakeform"];
    run(&root, env!("CARGO"), &[&install, source].concat()).succeeded();
    let mut new = command(&root, env!("CARGO"));
    // Cargo looks in its own `bin` first, unless that is on the path.
    let path = format!("{}:{}", project.path("tools/bin").display(), std::env::var("PATH").unwrap());
    Finished::of(new.args(["lakeform", "new", name]).env("PATH", path)).succeeded();
    if std::env::var_os("LAKEFORM_NEWEST").is_none() {
        std::fs::copy(workspace().join("Cargo.lock"), project.path(name).join("Cargo.lock")).unwrap();
    }
    project.path(name)
}

fn assert_runs_as_it_is(app: &Path) {
    let build = run(app, env!("CARGO"), &["run"]);
    assert!(!build.stderr.contains("warning"), "{}", build.stderr);
    assert_mentions(&build.succeeded(), &["crm.adults 2 rows"]);
    assert_mentions(&run(app, env!("CARGO"), &["test"]).succeeded(), &["1 passed"]);
    assert_mentions(&run(app, env!("CARGO"), &["run", "--", "check"]).succeeded(), &["1 sound"]);
}

/// The program's own bytes stay the same when only the shared library changes.
fn assert_the_shared_library_counts_as_code(app: &Path, library_source: &Path) {
    let status = || run(app, env!("CARGO"), &["run", "--", "status"]).succeeded();
    // With a fingerprint it would stay fresh, and rightly.
    let program = std::fs::read_to_string(app.join("src/main.rs")).unwrap();
    let opted_out = program.replacen("#[transform_df(", "#[transform_df(fingerprint = false, ", 1);
    std::fs::write(app.join("src/main.rs"), opted_out).unwrap();
    run(app, env!("CARGO"), &["run"]).succeeded();
    assert_mentions(&status(), &["fresh"]);
    let edited =
        std::fs::read_to_string(library_source).unwrap() + "\n/// New.\npub static EDITED: u8 = 1;\n";
    std::fs::write(library_source, edited).unwrap();
    assert_mentions(&status(), &["the code changed"]);
}

fn assert_names_the_features_that_it_lacks(app: &Path) {
    let advice = |feature| format!("add \"{feature}\" to the `features`");
    std::fs::write(app.join("book.xlsx"), b"PK\x03\x04").unwrap();
    for (feature, line) in [
        ("excel", "import t.book book.xlsx"),
        ("scripts", "show crm.adults --apply script.txt"),
        ("iceberg", "publish crm.adults"),
        ("s3", "export crm.adults s3://bucket/adults.csv"),
    ] {
        let arguments: Vec<&str> = ["run", "--"].into_iter().chain(line.split(' ')).collect();
        run(app, env!("CARGO"), &arguments).failed(1, &[&advice(feature)]);
    }
    for (feature, code) in [
        ("scripts", "SchemaTransform::new()"),
        ("scripts", "schema_transform!(\"drop(a)\")"),
        ("scripts", "spark_expr(\"1\", &Schema::default())"),
        ("asof-join", "JoinType::AsOf(Box::new(AsOfOptions { ..Default::default() }))"),
        ("arrow", "|view: TransformInput| view.record_batches().unwrap()"),
    ] {
        let program = format!("use lakeform::prelude::*;\nfn main() {{ let _ = {code}; }}");
        std::fs::write(app.join("src/main.rs"), program).unwrap();
        run(app, env!("CARGO"), &["build"]).failed(101, &[&advice(feature)]);
    }
}

#[test]
#[ignore = "needs the registries"]
fn the_tutorial_and_the_port_from_dbt_can_be_followed() {
    let _library = SharedLibrary::take();
    let (project, source) = (Project::new(), workspace().join("runtime/starter"));
    let app = new_starter(&project, &["--path", source.to_str().unwrap()], "my-pipeline");
    for page in ["docs/tutorial.md", "docs/dbt.md"] {
        follow_lesson(page, &app, || command(&app, "sh"));
    }
}

/// One test, since the two builds give their program the same name in the same target folder.
#[test]
#[ignore = "needs git, Python and the registries"]
fn the_starter_runs_from_git_through_uv_and_from_the_packaged_crates() {
    let _library = SharedLibrary::take();
    let project = Project::new();
    let repository = project.path("repository");
    let files =
        run(workspace(), "git", &["ls-files", "--cached", "--others", "--exclude-standard"]).succeeded();
    for file in files.lines().filter(|file| workspace().join(file).exists()) {
        project.write(&format!("repository/{file}"), std::fs::read(workspace().join(file)).unwrap());
    }
    let identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
    for command in [&["init"][..], &["add", "."], &["commit", "-m", "Snapshot"]] {
        run(&repository, "git", &[&identity, command].concat()).succeeded();
    }
    let url = format!("file://{}", repository.display());
    let app = new_starter(&project, &["--git", &url], "app");
    assert_mentions(&std::fs::read_to_string(app.join("Cargo.toml")).unwrap(), &[&url]);
    assert_runs_as_it_is(&app);
    launch_with_uv(&app);

    let project = Project::new();
    let crates = ["cargo-lakeform", "lakeform-syntax", "lakeform-macros", "lakeform", "lakeform-dylib"];
    let packaged = project.path("packaged");
    for (name, folder) in crates.iter().zip([".", ".", ".", ".", "runtime/dylib"]) {
        let target = packaged.to_str().unwrap();
        let package =
            ["package", "--no-verify", "--exclude-lockfile", "--target-dir", target, "--package", name];
        run(&repository.join(folder), env!("CARGO"), &package).succeeded();
    }
    let versioned = |name| format!("{name}-{}", env!("CARGO_PKG_VERSION"));
    for name in crates.map(versioned) {
        run(&project.path(""), "tar", &["xzf", &format!("packaged/package/{name}.crate")]).succeeded();
    }
    let app = new_starter(&project, &["--path", &versioned(crates[0])], "app");
    // The unpacked crates stand in for the registry, and the starter stays as it was written.
    let patches = crates[1..].iter().map(|name| format!("{name} = {{ path = \"{}\" }}\n", versioned(name)));
    project.write(".cargo/config.toml", format!("[patch.crates-io]\n{}", patches.collect::<String>()));
    assert_runs_as_it_is(&app);
    assert_the_shared_library_counts_as_code(
        &app,
        &project.path(&format!("{}/src/lib.rs", versioned(crates[4]))),
    );
    assert_names_the_features_that_it_lacks(&app);
}
