//! The README's starter, built outside the checkout with dependencies resolved afresh.

use std::path::Path;
use std::process::Command;

use crate::support::*;

/// The README's first block of this language.
fn readme_block(language: &str) -> String {
    let readme = std::fs::read_to_string(workspace().join("README.md")).unwrap();
    let (_, rest) = readme.split_once(&format!("```{language}")).unwrap();
    rest.split_once('\n').unwrap().1.split_once("```").unwrap().0.to_owned()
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
    // Our own target folder, where most dependencies are already compiled.
    command
        .current_dir(folder)
        .env("CARGO_TARGET_DIR", Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap());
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
    uv.env("MATURIN_PEP517_ARGS", "--profile dev --compression-method stored").env("UV_NO_CACHE", "1");
    uv.envs([
        ("GWENLAKE_BASE_URL", served.url.as_str()),
        ("GWENLAKE_USER_TOKEN", TOKEN),
        ("CATALOG_BUILD_ID", "build.1"),
        ("CATALOG_FUNCTION", "adults"),
    ]);
    assert_mentions(&Finished::of(&mut uv).succeeded(), &["::step::Compute", "crm.adults 1 row"]);
    assert_eq!(ids(&served.lake(), "crm.adults"), [2]);
}

fn run_starter(project: &Project, source: &str, patches: &str) {
    let manifest = readme_block("toml");
    let line = manifest.lines().find(|line| line.starts_with("lakeform =")).unwrap();
    // With the features that this workspace gives Polars' dependencies, it is not compiled a second time.
    let dependencies =
        format!("lakeform = {{ {source}, features = ['iceberg', 's3'] }}\nsimd-adler32 = '0.3'");
    project.write("app/Cargo.toml", manifest.replace(line, &dependencies) + patches);
    project.write("app/src/main.rs", readme_block("rust"));
    project.write("app/data/crm/users.csv", "name,age\nminor,17\nadult,36\n");
    let build = run(&project.path("app"), env!("CARGO"), &["run"]);
    assert!(!build.stderr.contains("warning"), "{}", build.stderr);
    assert_mentions(&build.succeeded(), &["crm.adults 1 row"]);
}

/// One test, since the two builds give their program the same name in the same target folder.
#[test]
#[ignore = "needs git, Python and the registries"]
fn the_starter_runs_from_git_through_uv_and_from_the_packaged_crates() {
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
    run_starter(&project, &format!("git = \"file://{}\"", repository.display()), "");
    launch_with_uv(&project.path("app"));

    let project = Project::new();
    let crates = ["lakeform-syntax", "lakeform-macros", "lakeform"];
    let packaged = project.path("packaged");
    let mut package = vec!["package", "--no-verify", "--target-dir", packaged.to_str().unwrap()];
    package.extend(crates.iter().flat_map(|name| ["--package", name]));
    run(&repository, env!("CARGO"), &package).succeeded();
    let mut patches = "\n[patch.crates-io]\n".to_owned();
    for name in crates {
        let versioned = format!("{name}-{}", env!("CARGO_PKG_VERSION"));
        run(&project.path(""), "tar", &["xzf", &format!("packaged/package/{versioned}.crate")]).succeeded();
        patches += &format!("{name} = {{ path = \"../{versioned}\" }}\n");
    }
    run_starter(&project, concat!("version = \"", env!("CARGO_PKG_VERSION"), "\""), &patches);
}
