//! Refuses a data file whose columns the `iceberg` crate would mix up.
//!
//! It matches top-level columns by their ids, as the format says. But it matches a struct's fields by name. In a file
//! that has no ids, it reads nested columns as null, and falls back on the columns' places after a rename.

use std::collections::HashMap;

use arrow_schema::{DataType, Field, Schema};
use parquet::arrow::{PARQUET_FIELD_ID_META_KEY, parquet_to_arrow_schema};
use serde_json::Value;

use crate::engine;
use crate::error::{Error, Result, bail};
use crate::location::Location;

pub(super) struct TableColumns {
    schema: Schema,
    /// The ids that each name has had, for files that were added without any.
    ids_by_name: HashMap<String, Vec<String>>,
}

fn id_of(field: &Field) -> Option<&String> {
    field.metadata().get(PARQUET_FIELD_ID_META_KEY)
}

fn has_same_fields(stored: &DataType, wanted: &DataType) -> bool {
    use DataType::*;
    match (stored, wanted) {
        (Struct(stored), Struct(wanted)) => {
            let is_same = |(stored, wanted): (&arrow_schema::FieldRef, &arrow_schema::FieldRef)| {
                stored.name() == wanted.name()
                    && id_of(stored) == id_of(wanted)
                    && has_same_fields(stored.data_type(), wanted.data_type())
            };
            stored.len() == wanted.len() && stored.iter().zip(wanted).all(is_same)
        }
        (List(stored), List(wanted)) | (Map(stored, _), Map(wanted, _)) => {
            has_same_fields(stored.data_type(), wanted.data_type())
        }
        _ => true,
    }
}

impl TableColumns {
    pub fn new(schema: Schema, name_mapping: Option<&String>) -> Self {
        let mapping: Vec<Value> =
            name_mapping.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default();
        let mut ids_by_name = HashMap::<_, Vec<_>>::new();
        for entry in &mapping {
            for name in entry["names"].as_array().into_iter().flatten().filter_map(Value::as_str) {
                ids_by_name.entry(name.to_owned()).or_default().push(entry["field-id"].to_string());
            }
        }
        Self { schema, ids_by_name }
    }

    pub fn require_readable(&self, file: &Location) -> Result<()> {
        const REMEDY: &str = "rewrite the table's data files with the program that owns it";
        let footer = engine::read_footer(&mut file.open()?)?;
        let stored =
            parquet_to_arrow_schema(footer.file_metadata().schema_descr(), None).map_err(Error::other)?;
        for stored in stored.fields() {
            let name = stored.name();
            let wanted = match id_of(stored) {
                Some(id) => {
                    self.schema.fields().iter().find(|wanted| id_of(wanted) == Some(id)).map(AsRef::as_ref)
                }
                None if stored.data_type().is_nested() => {
                    bail!(
                        Unsupported,
                        "it was added without field ids, and its column `{name}` is nested; {REMEDY}"
                    )
                }
                None => {
                    let is_mapped = |wanted: &&Field| {
                        self.ids_by_name.get(name).is_some_and(|ids| ids.iter().eq(id_of(wanted)))
                    };
                    let Some(wanted) = self.schema.field_with_name(name).ok().filter(is_mapped) else {
                        bail!(
                            Unsupported,
                            "it was added without field ids, and its column `{name}` has since been renamed or dropped; {REMEDY}"
                        );
                    };
                    Some(wanted)
                }
            };
            if let Some(wanted) =
                wanted.filter(|wanted| !has_same_fields(stored.data_type(), wanted.data_type()))
            {
                bail!(
                    Unsupported,
                    "the fields inside column `{}` have changed since it was written; {REMEDY}",
                    wanted.name()
                );
            }
        }
        Ok(())
    }
}
