//! What one task of a spread run wrote to an output, and how the coordinator takes it in.

use serde::{Deserialize, Serialize};

use super::{Draft, ModeChoice};
use crate::error::{Result, bail};
use crate::plan::RowOrder;
use crate::schema::TableSchema;
use crate::store::Parts;
use crate::transform::WriteMode;

#[derive(Serialize, Deserialize)]
pub(crate) struct Share {
    mode: ModeChoice<Mode>,
    /// True after any write, even of nothing.
    has_begun: bool,
    schema: Option<TableSchema>,
    order: RowOrder,
    pub parts: Parts,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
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
        let mode = match self.mode() {
            ModeChoice::Declared(mode) => ModeChoice::Declared(Mode(mode)),
            ModeChoice::ByBody(mode) => ModeChoice::ByBody(Mode(mode)),
        };
        let Self::Written(draft) = self else {
            return Ok(Share {
                mode,
                has_begun: false,
                schema: None,
                order: RowOrder::Open,
                parts: Parts::default(),
            });
        };
        if draft.files.is_some() || draft.rows.has_swapped() || draft.rows.has_listed {
            bail!(
                Unsupported,
                "a transform that is spread can write rows, but not files, and cannot call `replace_where`, `delete_keys` or `apply_changes`; remove its `split`"
            );
        }
        let order = draft.rows.order();
        let (schema, parts) = draft.rows.into_parts().unzip();
        Ok(Share {
            mode,
            has_begun: true,
            schema: schema.as_deref().cloned(),
            order,
            parts: Parts(parts.unwrap_or_default()),
        })
    }

    pub fn adopt(&mut self, share: Share) -> Result<()> {
        let Mode(mode) = share.mode.get();
        match self {
            Self::Written(draft) if share.has_begun && draft.mode.get() != mode => {
                bail!(
                    InvalidArgument,
                    "its tasks chose different modes; `set_mode` must not depend on the rows"
                )
            }
            // A task that wrote overrules one that only chose a mode.
            Self::Blank(draft)
                if share.mode.is_chosen_by_body() || (share.has_begun && draft.mode.is_chosen_by_body()) =>
            {
                draft.mode = ModeChoice::ByBody(mode);
            }
            _ => {}
        }
        if share.has_begun {
            let draft = self.begin()?;
            if let Some(schema) = share.schema {
                draft.make_room_for(&schema.logical()?)?;
                draft.rows.join_order(share.order);
                draft.add_parts(share.parts.0);
            }
        }
        Ok(())
    }
}
