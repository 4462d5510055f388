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

fn run(folder: &Path, program: &str, arguments: &[&str]) -> Finished {
    // Our own target folder, where Polars is already compiled.
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    Finished::of(Command::new(program).args(arguments).current_dir(folder).env("CARGO_TARGET_DIR", target))
}

fn run_starter(project: &Project, dependency: &str, patches: &str) {
    let manifest = readme_block("toml");
    let line = manifest.lines().find(|line| line.starts_with("lakeform =")).unwrap();
    project.write("app/Cargo.toml", manifest.replace(line, &format!("lakeform = {dependency}")) + patches);
    project.write("app/src/main.rs", readme_block("rust"));
    project.write("app/data/crm/users.csv", "name,age\nminor,17\nadult,36\n");
    let build = run(&project.path("app"), env!("CARGO"), &["run"]);
    assert!(!build.stderr.contains("warning"), "{}", build.stderr);
    assert_mentions(&build.succeeded(), &["crm.adults 1 row"]);
}

/// One test, since the two builds give their program the same name in the same target folder.
#[test]
#[ignore = "needs git and the registry, and may compile Polars again"]
fn the_starter_runs_from_git_and_from_the_packaged_crates() {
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
    run_starter(&project, &format!("{{ git = \"file://{}\" }}", repository.display()), "");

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
    run_starter(&project, concat!("\"", env!("CARGO_PKG_VERSION"), "\""), &patches);
}
