//! The manual as a whole: its links, and its commands.

mod commands;

use std::path::PathBuf;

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
