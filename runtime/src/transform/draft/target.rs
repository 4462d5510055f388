//! What is known of an output before anything is written to it.

use std::sync::Arc;

use crate::handle::Handle;
use crate::row::Contract;
use crate::schema::SchemaRule;
use crate::store::{Change, Contents, PinnedDataset, Update};
use crate::transform::RunState;

#[derive(Clone)]
pub(crate) struct DraftTarget {
    pub handle: Handle,
    pub run: Arc<RunState>,
    pub pin: Option<PinnedDataset>,
    pub starts_from: StartingPoint,
    pub keys: Keys,
    pub contract: Option<Contract>,
    pub schema_rule: SchemaRule,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum StartingPoint {
    OldContent,
    /// The run starts over: the old content is invisible, and goes even if nothing is written.
    Nothing,
}

#[derive(Clone)]
pub(crate) enum Keys {
    Declared(Vec<String>),
    /// The table's own, so a replace without their columns drops them.
    Inherited(Vec<String>),
}

impl Keys {
    /// For a writer that may name no keys, and does not then mean to remove them.
    pub fn or_those_of(named: Vec<String>, pin: Option<&PinnedDataset>) -> Self {
        match pin.and_then(|pin| pin.contents.as_ref()?.recorded_schema()).filter(|_| named.is_empty()) {
            Some(schema) => Self::Inherited(schema.keys.clone()),
            None => Self::Declared(named),
        }
    }

    pub(super) fn names(&self) -> &[String] {
        let (Self::Declared(names) | Self::Inherited(names)) = self;
        names
    }
}

impl DraftTarget {
    pub(super) fn pinned(&self) -> Option<&Arc<dyn Contents>> {
        self.pin.as_ref()?.contents.as_ref()
    }

    /// The old content, as far as the run may see it.
    pub(super) fn previous(&self) -> Option<Arc<dyn Contents>> {
        self.pinned().filter(|_| self.starts_from == StartingPoint::OldContent).cloned()
    }

    pub(super) fn into_update(self, change: Option<Change>, last_write: u64) -> Update {
        Update { last_write, ..Update::new(self.handle, self.pin, change) }
    }
}
