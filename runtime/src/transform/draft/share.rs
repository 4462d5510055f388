//! What one task of a spread run wrote to an output, and how the coordinator takes it in.

use serde::{Deserialize, Serialize};

use super::Draft;
use crate::error::{Result, bail};
use crate::schema::TableSchema;
use crate::store::Parts;
use crate::transform::WriteMode;

#[derive(Serialize, Deserialize)]
pub(crate) struct Share {
    /// Set if the body chose it.
    mode: Option<Mode>,
    /// True after any write, even of nothing.
    has_begun: bool,
    schema: Option<TableSchema>,
    pub parts: Parts,
}

#[derive(Serialize, Deserialize)]
struct Mode(#[serde(with = "ModeNames")] WriteMode);

/// Keeps `serde` out of the public enum.
#[derive(Serialize, Deserialize)]
#[serde(remote = "WriteMode")]
enum ModeNames {
    Replace,
    Append,
    Upsert,
}

impl Draft {
    /// Keys and checks are left to the coordinator, which sees every task's rows.
    pub(super) fn into_share(self) -> Result<Share> {
        if self.files.is_some() || self.rows.has_swapped() {
            bail!(
                Unsupported,
                "a transform that is spread can write rows, but not files or with `replace_where`; remove its `split`"
            );
        }
        let (schema, parts) = self.rows.into_parts().unzip();
        Ok(Share {
            mode: self.body_chose_mode.then_some(Mode(self.mode)),
            has_begun: self.keeps_base.is_some(),
            schema: schema.as_deref().cloned(),
            parts: Parts(parts.unwrap_or_default()),
        })
    }

    pub fn adopt(&mut self, share: Share) -> Result<()> {
        let mode = share.mode.map(|Mode(mode)| mode);
        if self.keeps_base.is_some() && share.has_begun && self.mode != mode.unwrap_or(self.declared_mode) {
            bail!(InvalidArgument, "its tasks chose different modes; `set_mode` must not depend on the rows");
        }
        if let Some(mode) = mode.filter(|_| self.keeps_base.is_none()) {
            self.set_mode(mode)?;
        }
        if share.has_begun {
            self.mode = mode.unwrap_or(self.declared_mode);
            self.begin()?;
        }
        if let Some(schema) = share.schema {
            self.make_room_for(&schema.logical()?)?;
            self.add_parts(share.parts.0);
        }
        Ok(())
    }
}
