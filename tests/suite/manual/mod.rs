//! The manual as a whole: its links, and the commands that no lesson or recipe runs.

use std::path::PathBuf;
use std::process::Command;

use crate::support::*;

fn pages() -> Vec<PathBuf> {
    let mut pages = files_under(&workspace().join("docs"));
    pages.retain(|page| page.extension().is_some_and(|ending| ending == "md"));
    pages.extend(["README.md", "CONTRIBUTING.md"].map(|name| workspace().join(name)));
    pages
}

fn prose(page: &std::path::Path) -> String {
    std::fs::read_to_string(page).unwrap().split("```").step_by(2).collect()
}

/// As GitHub makes it.
fn anchor(heading: &str) -> String {
    let kept = heading
        .trim_start_matches(['#', ' '])
        .chars()
        .filter(|next| next.is_alphanumeric() || " -_".contains(*next));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}

#[test]
fn each_link_leads_somewhere_and_the_readme_lists_each_page() {
    let (mut broken, readme) = (Vec::new(), prose(&workspace().join("README.md")));
    for page in pages() {
        let text = prose(&page);
        let links = text.split("](").skip(1).map(|rest| rest.split(')').next().unwrap());
        for link in links.filter(|link| !link.starts_with("https://")) {
            let (file, place) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let has_place =
                || prose(&target).lines().any(|line| line.starts_with('#') && anchor(line) == place);
            if !target.exists() || !(place.is_empty() || has_place()) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
        let name = page.file_name().unwrap().to_str().unwrap();
        assert!(name == "README.md" || readme.contains(&format!("{name})")), "the README lacks {name}");
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

/// A shell in which `cargo run` starts the project's program.
fn run_as_written(project: &Project, script: &str) -> Finished {
    let cargo = r#"cargo() { while [ $# -gt 0 ] && [ "$1" != -- ]; do shift; done; [ $# = 0 ] || shift; "$PROGRAM" "$@"; }"#;
    let mut shell = Command::new("sh");
    shell.args(["-ec", &format!("{cargo}\n{script}")]).current_dir(project.path(""));
    Finished::of(
        shell
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", project.path(""))
            .env("PROGRAM", &project.program),
    )
}

fn shell_blocks(page: &str) -> String {
    blocks_of(page).into_iter().filter(|block| block.language == "sh").map(|block| block.text).collect()
}

fn shop() -> Project {
    let project = Project::running(env!("CARGO_BIN_EXE_example-shop"));
    for place in ["", "examples/shop"] {
        copy_folder(&workspace().join("examples/shop"), &project.path(place));
    }
    project
}

#[test]
fn the_tour_and_the_commands_for_developing_run_on_the_example() {
    let tour = blocks_of("README.md").into_iter().find(|block| block.lead.contains("A tour")).unwrap().text;
    let (before_serving, _) = tour.split_once("cargo run -- serve").unwrap();
    assert_mentions(&run_as_written(&shop(), before_serving).succeeded(), &["Nothing to do"]);
    assert_mentions(
        &run_as_written(&shop(), &shell_blocks("docs/developing.md")).succeeded(),
        &["Nothing was committed"],
    );
}

#[test]
fn the_commands_for_changes_and_erasure_run() {
    let project = Project::running(env!("CARGO_BIN_EXE_changes"));
    for day in 1..=15 {
        project.write("monday.csv", format!("id,at,op\n1,{day},U\n"));
        project.ok("import crm.now monday.csv --mode append");
    }
    let script = shell_blocks("docs/changes.md");
    let (export, rest) = script.split_once('\n').unwrap();
    run_as_written(&project, export).succeeded();
    assert_eq!(std::fs::read_to_string(project.path("changes.csv")).unwrap().lines().count(), 4);

    let project = Project::running(env!("CARGO_BIN_EXE_changes"));
    project.write("monday.csv", "id,at,op\n1,1,U\n2,1,D\n");
    project.write("data/shop/sales.csv", "id,day,amount\n1,2026-03-02,5\n2,2026-03-09,5\n");
    project.write("users.csv", "email\nada@example.com\nbo@example.com\n");
    project.ok("import crm.users users.csv");
    project.ok("build tax");
    run_as_written(&project, &format!("{rest}{}", shell_blocks("docs/erasure.md"))).succeeded();
    assert_eq!(project.sql("SELECT id, email FROM 'crm.now', 'crm.users'"), "id,email\n1,bo@example.com\n");
}

/// Some need a server or a platform. With `--help` after it, a command is parsed and not run.
#[test]
fn each_command_has_the_flags_that_the_manual_gives_it() {
    let (project, mut count) = (Project::new(), 0);
    for block in
        pages().into_iter().flat_map(blocks_of).filter(|block| ["sh", "console"].contains(&&*block.language))
    {
        let lines = block.text.lines().map(|line| line.trim_start_matches("$ "));
        for line in lines.filter(|line| line.starts_with("cargo run") && line.contains(" -- ")) {
            let command = line.split(" #").next().unwrap().split(" > ").next().unwrap();
            assert_mentions(&run_as_written(&project, &format!("{command} --help")).succeeded(), &["Usage"]);
            count += 1;
        }
    }
    assert!(count > 50 && !project.path(".lakeform").exists());
}
