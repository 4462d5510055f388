//! Column names: making a header's usable, and matching them across files.

use std::collections::{HashMap, HashSet};

/// Trims the names, calls a blank one `column_N`, and numbers a repeated one from `_2`.
pub(super) fn distinct(header: &[String]) -> Vec<String> {
    let trimmed = header.iter().map(|name| name.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}'));
    let given: HashSet<String> = trimmed.clone().map(str::to_lowercase).collect();
    let (mut taken, mut repeats) = (HashSet::new(), HashMap::new());
    let mut names = Vec::new();
    for (name, position) in trimmed.zip(1..) {
        let base = if name.is_empty() { format!("column_{position}") } else { name.to_owned() };
        let mut unique = base.clone();
        while (unique != name && given.contains(&unique.to_lowercase()))
            || !taken.insert(unique.to_lowercase())
        {
            let repeat = repeats.entry(base.to_lowercase()).or_insert(1);
            *repeat += 1;
            unique = format!("{base}_{repeat}");
        }
        names.push(unique);
    }
    names
}

/// The first spelling of each name, which later files take on whatever their case and padding.
#[derive(Default)]
pub(super) struct Spellings {
    exact: HashSet<String>,
    loose: HashMap<String, String>,
}

pub(super) fn loosely(name: &str) -> String {
    name.trim().to_lowercase()
}

impl Spellings {
    /// The names that one file's columns get. They stay distinct.
    pub fn adopt<'a>(&mut self, names: impl IntoIterator<Item = &'a str>) -> Vec<String> {
        let names: Vec<&str> = names.into_iter().collect();
        let mut taken: HashSet<&str> = names.iter().copied().collect();
        let adopted: Vec<String> = names
            .iter()
            .map(|&name| match self.loose.get(&loosely(name)) {
                Some(known) if !self.exact.contains(name) && taken.insert(known) => known.clone(),
                _ => name.to_owned(),
            })
            .collect();
        for name in &adopted {
            self.exact.insert(name.clone());
            self.loose.entry(loosely(name)).or_insert_with(|| name.clone());
        }
        adopted
    }
}
