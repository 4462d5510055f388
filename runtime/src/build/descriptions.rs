//! What a pipeline's authors say of its transforms, datasets and columns.

use std::collections::BTreeMap;

use serde::Serialize;

use super::Graph;
use crate::handle::Handle;
use crate::transform::{Descriptor, Role};

#[derive(Default, Serialize)]
pub(crate) struct DatasetDescription {
    pub description: Option<String>,
    pub columns: BTreeMap<&'static str, String>,
}

impl Descriptor {
    pub(crate) fn described(&self) -> Option<String> {
        tidy(self.description)
    }
}

impl Graph {
    /// An output that has none of its own takes its transform's.
    pub fn descriptions(&self) -> BTreeMap<Handle, DatasetDescription> {
        let mut all = BTreeMap::new();
        for transform in self.transforms() {
            for output in transform.with_role(Role::Output) {
                let columns =
                    output.column_comments().filter_map(|(name, text)| Some((name, tidy(text)?))).collect();
                let description = tidy(output.description).or_else(|| transform.described());
                all.insert(output.handle(), DatasetDescription { description, columns });
            }
        }
        all
    }
}

/// Without the space that follows each `///`.
fn tidy(comment: &str) -> Option<String> {
    let lines = Vec::from_iter(comment.lines().map(|line| line.strip_prefix(' ').unwrap_or(line)));
    Some(lines.join("\n").trim().to_owned()).filter(|text| !text.is_empty())
}
