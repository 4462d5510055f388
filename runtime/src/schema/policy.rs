//! Which changes of a table's columns its owner accepts.

use std::collections::BTreeMap;
use std::str::FromStr;

use polars::prelude::Schema;
use serde::{Deserialize, Serialize};

use super::{holds, type_name};
use crate::error::{Result, bail};
use crate::handle::Handle;

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum SchemaPolicy {
    Fail,
    AddColumns,
    #[default]
    Allow,
}

impl FromStr for SchemaPolicy {
    type Err = &'static str;

    fn from_str(name: &str) -> Result<Self, Self::Err> {
        serde_json::from_value(name.replace('-', "_").into()).map_err(|_| "write fail, add_columns or allow")
    }
}

/// `[schema_changes]` in lakeform.toml.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct SchemaPolicies {
    #[serde(default)]
    default: SchemaPolicy,
    #[serde(flatten)]
    by_dataset: BTreeMap<Handle, SchemaPolicy>,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct SchemaRule {
    policy: SchemaPolicy,
    /// Only a policy that names its dataset does. Otherwise no transform could gain a column.
    covers_replace: bool,
}

impl SchemaPolicies {
    pub fn rule_for(&self, dataset: &Handle, own: Option<SchemaPolicy>) -> SchemaRule {
        let own = own.or(self.by_dataset.get(dataset).copied());
        SchemaRule { policy: own.unwrap_or(self.default), covers_replace: own.is_some() }
    }
}

impl SchemaRule {
    pub fn applies(self, keeps_old_rows: bool) -> bool {
        self.policy != SchemaPolicy::Allow && (keeps_old_rows || self.covers_replace)
    }

    /// The order of the columns does not count, and neither does a column that has only been null getting a type.
    pub fn require_kept(
        self,
        dataset: &Handle,
        held: &Schema,
        given: &Schema,
        keeps_old_rows: bool,
    ) -> Result<()> {
        let (mut lost, mut retyped, mut added) = (Vec::new(), Vec::new(), Vec::new());
        for (name, old) in held.iter() {
            match given.get(name) {
                None => lost.push(format!("\n  - {name}: {}", type_name(old))),
                Some(new)
                    if old == new
                        || old.is_null()
                        || new.is_null()
                        || (keeps_old_rows && holds(old, new)) => {}
                Some(new) => retyped.push(format!("\n  ~ {name}: {} -> {}", type_name(old), type_name(new))),
            }
        }
        for (name, new) in given.iter().filter(|(name, _)| !held.contains(name)) {
            added.push(format!("\n  + {name}: {}", type_name(new)));
        }
        let policy = if self.policy == SchemaPolicy::Fail { "fail" } else { "add_columns" };
        if lost.is_empty() && retyped.is_empty() && (added.is_empty() || self.policy != SchemaPolicy::Fail) {
            return Ok(());
        }
        let rename = match lost.is_empty() || added.is_empty() {
            true => String::new(),
            false => format!("If a column was renamed, run `alter {dataset} OLD --rename NEW`. "),
        };
        bail!(
            Schema,
            "the new rows' columns differ from the table's, and its policy for schema changes is `{policy}`:{}\n{rename}\
             To accept them, give the output `on_schema_change = allow`, or the import `--on-schema-change allow`, or set \
             `\"{dataset}\" = \"allow\"` under `[schema_changes]` in lakeform.toml",
            [lost, added, retyped].concat().concat()
        )
    }
}
