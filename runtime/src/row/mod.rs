//! Structs as rows. A conversion moves a column at a time, and boxes no value.

mod contract;
mod decimal;
mod stream;
mod text;
mod values;

use std::sync::Arc;

use polars::prelude::{DataFrame, IntoColumn, Schema, Series};

pub(crate) use self::contract::Contract;
pub use self::contract::{Shape, Slot};
pub use self::decimal::Decimal;
pub use self::stream::Rows;
pub(crate) use self::stream::{Slab, already_made};
pub use self::text::Text;
pub use self::values::{FieldValue, Fields, read_choices, write_choices, write_field};
use crate::error::{Result, error};

/// A struct whose fields are a table's columns. Derive it: only the derive may implement it.
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not describe a table's rows",
    label = "put `#[derive(Row)]` on a struct with named fields"
)]
pub trait Row: Sized + Send + 'static {
    /// What [`col`](Self::col) returns.
    type Columns: Copy;

    /// The columns as expressions, under their fields' names: `Order::col().amount()`.
    fn col() -> Self::Columns;

    /// The columns and their types.
    fn schema() -> Schema {
        Contract::of::<Self>().schema()
    }

    /// The rows of a frame. Its other columns are passed over.
    fn from_frame(frame: &DataFrame) -> Result<Vec<Self>> {
        Contract::of::<Self>().require_readable(frame.schema())?;
        read(frame, 0)
    }

    /// A frame of these rows.
    fn to_frame(rows: &[Self]) -> Result<DataFrame> {
        let columns = Self::write_fields(&rows.iter().map(Some).collect::<Vec<_>>())?;
        Ok(DataFrame::new(rows.len(), columns.into_iter().map(IntoColumn::into_column).collect())?)
    }

    #[doc(hidden)]
    const NAME: &'static str;

    /// One for each slot.
    #[doc(hidden)]
    const DESCRIPTIONS: &'static [&'static str];

    #[doc(hidden)]
    fn slots() -> Vec<Slot>;

    /// `None` where a field that is not an `Option` is null.
    #[doc(hidden)]
    fn read_fields(fields: &Fields) -> Result<Vec<Option<Self>>>;

    #[doc(hidden)]
    fn write_fields(rows: &[Option<&Self>]) -> Result<Vec<Series>>;
}

/// So few rows are converted at a time that their values stay in the processor's cache.
const SLAB_ROWS: usize = 1024;

/// Reads a frame whose types fit. `rows_before` is where it lies in its table, for messages.
pub(crate) fn read<R: Row>(frame: &DataFrame, rows_before: usize) -> Result<Vec<R>> {
    let mut rows = Vec::with_capacity(frame.height());
    for slab in slabs(frame, rows_before)? {
        rows.extend(slab()?);
    }
    Ok(rows)
}

/// As [`read`], a few rows at a time.
pub(crate) fn slabs<R: Row>(
    frame: &DataFrame,
    rows_before: usize,
) -> Result<impl Iterator<Item = Slab<R>> + Send + use<R>> {
    Contract::of::<R>().require_filled(frame, rows_before)?;
    let columns: Arc<[Series]> = frame.materialized_column_iter().cloned().collect();
    Ok((0..frame.height()).step_by(SLAB_ROWS).map(move |first| {
        let columns = columns.clone();
        Box::new(move || {
            let fields = Fields(columns.iter().map(|values| values.slice(first as i64, SLAB_ROWS)).collect());
            let rows: Option<Vec<R>> = R::read_fields(&fields)?.into_iter().collect();
            rows.ok_or_else(|| error!(InvalidData, "a value does not fit `{}`", R::NAME))
        }) as Slab<R>
    }))
}
