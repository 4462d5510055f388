//! Plans that have an input's columns and none of its rows.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use polars::prelude::{DataFrame, IntoLazy, LazyFrame, OptFlags, Schema};

use crate::error::{error, through_polars};

/// Running one fails, and is remembered even if the body goes on. No look at a plan could tell that
/// afterwards, since a maximum that was collected is a literal like any other.
#[derive(Default)]
pub(crate) struct Placeholders(Arc<AtomicBool>);

impl Placeholders {
    pub fn with_columns(&self, schema: &Schema) -> LazyFrame {
        let was_read = self.0.clone();
        let refuse = move |_| {
            was_read.store(true, Ordering::SeqCst);
            Err(through_polars(error!(
                Unsupported,
                "this call only asks for the plan, so the input has no rows"
            )))
        };
        DataFrame::empty_with_schema(schema).lazy().map(refuse, OptFlags::empty(), None, Some("input"))
    }

    pub fn were_read(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}
