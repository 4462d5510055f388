//! Reads the manual's pages, and does what their lessons say.

use std::path::Path;
use std::process::Command;

use super::{Finished, assert_mentions, workspace};

pub struct Block {
    /// The paragraph before it.
    pub lead: String,
    pub language: String,
    pub text: String,
}

pub fn blocks_of(page: impl AsRef<Path>) -> Vec<Block> {
    let page = std::fs::read_to_string(workspace().join(page)).unwrap();
    let block = |pair: &[&str]| {
        let (language, text) = pair[1].split_once('\n').unwrap();
        let lead = pair[0].trim_end().rsplit("\n\n").next().unwrap();
        Block { lead: lead.to_owned(), language: language.to_owned(), text: text.to_owned() }
    };
    Vec::from_iter(page.split("```")).chunks_exact(2).map(block).collect()
}

/// Saves, extends and changes files in `folder`, and runs each `console` block in the shell that `shell` gives.
pub fn follow_lesson(page: &str, folder: &Path, shell: impl Fn() -> Command) {
    for Block { lead, language, text } in blocks_of(page) {
        let file =
            |verb: &str| Some(folder.join(lead.strip_prefix(verb)?.strip_prefix(" `")?.strip_suffix("`:")?));
        let read = |path: &Path| std::fs::read_to_string(path).unwrap();
        if let Some(path) = file("Save this as") {
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        } else if let Some(path) = file("Add this to") {
            std::fs::write(&path, format!("{}\n{text}", read(&path))).unwrap();
        } else if let Some(path) = file("Change") {
            let [old, new] = ['-', '+'].map(|sign| {
                Vec::from_iter(text.lines().filter_map(|line| line.strip_prefix(sign))).join("\n")
            });
            assert_eq!(read(&path).matches(&old).count(), 1, "{old}");
            std::fs::write(&path, read(&path).replace(&old, &new)).unwrap();
        } else if language == "console" {
            for step in format!("\n{text}").split("\n$ ").skip(1) {
                let (line, shown) = step.split_once('\n').unwrap_or((step, ""));
                let Finished { code, stdout, stderr } = Finished::of(shell().args(["-c", line]));
                let printed = format!("$ {line}\n{stdout}{stderr}");
                println!("{printed}");
                assert_eq!(code != Some(0), shown.starts_with("error"), "{printed}");
                assert_mentions(&printed, &Vec::from_iter(shown.lines()));
            }
        } else {
            assert!(language != "rust", "nothing compiles this block of {page}:\n{text}");
        }
    }
}
