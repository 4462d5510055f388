//! Which types a body may return. The message on each trait is the compile error for any other.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;

use arrow::array::RecordBatch;
use polars::prelude::{DataFrame, IntoLazy, LazyFrame};
use serde_json::{Map, Value};

use crate::error::{Error, Result};

/// What can be written to one output: a `LazyFrame`, a `DataFrame` or an Arrow `RecordBatch`; an
/// `Option` of one, where `None` writes nothing; or any `Result` of those.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be written to an output",
    label = "use `LazyFrame` or `DataFrame`, or an `Option` or `Result` of one",
    note = "a function that writes its outputs itself and returns `()` is a `#[transform]`"
)]
pub trait Writable {
    #[doc(hidden)]
    fn into_frame(self) -> Result<Option<LazyFrame>>;
}

#[diagnostic::do_not_recommend]
impl Writable for LazyFrame {
    fn into_frame(self) -> Result<Option<LazyFrame>> {
        Ok(Some(self))
    }
}

#[diagnostic::do_not_recommend]
impl Writable for DataFrame {
    fn into_frame(self) -> Result<Option<LazyFrame>> {
        Ok(Some(self.lazy()))
    }
}

#[diagnostic::do_not_recommend]
impl Writable for RecordBatch {
    fn into_frame(self) -> Result<Option<LazyFrame>> {
        crate::engine::from_record_batch(&self).into_frame()
    }
}

#[diagnostic::do_not_recommend]
impl<T: Writable> Writable for Option<T> {
    fn into_frame(self) -> Result<Option<LazyFrame>> {
        self.map_or(Ok(None), T::into_frame)
    }
}

#[diagnostic::do_not_recommend]
impl<T: Writable, E: Display + 'static> Writable for Result<T, E> {
    fn into_frame(self) -> Result<Option<LazyFrame>> {
        self.map_err(Error::from_body)?.into_frame()
    }
}

#[doc(hidden)]
pub type Frames = Vec<Option<LazyFrame>>;

#[doc(hidden)]
pub fn frames<const N: usize>(each: [Result<Option<LazyFrame>>; N]) -> Result<Frames> {
    each.into_iter().collect()
}

#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "a transform with several outputs cannot return `{Self}`",
    label = "return the `Outputs<..>` of the module named like this function, or an `Option` or `Result` of it",
    note = "for `fn split`, that is `split::Outputs<LazyFrame>`, with one field for each output"
)]
pub trait SeveralOutputs<Transform> {
    fn into_frames(self) -> Result<Frames>;
}

#[diagnostic::do_not_recommend]
impl<Transform, T: SeveralOutputs<Transform>> SeveralOutputs<Transform> for Option<T> {
    fn into_frames(self) -> Result<Frames> {
        self.map_or(Ok(Vec::new()), T::into_frames)
    }
}

#[diagnostic::do_not_recommend]
impl<Transform, T: SeveralOutputs<Transform>, E: Display + 'static> SeveralOutputs<Transform>
    for Result<T, E>
{
    fn into_frames(self) -> Result<Frames> {
        self.map_err(Error::from_body)?.into_frames()
    }
}

#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "a `#[transform]` cannot return `{Self}`",
    label = "return `Result<()>` or nothing",
    note = "write frames with `write_dataframe`, or return them from a `#[transform_df]`"
)]
pub trait Completion {
    fn into_result(self) -> Result<()>;
}

#[diagnostic::do_not_recommend]
impl Completion for () {
    fn into_result(self) -> Result<()> {
        Ok(())
    }
}

#[diagnostic::do_not_recommend]
impl<E: Display + 'static> Completion for Result<(), E> {
    fn into_result(self) -> Result<()> {
        self.map_err(Error::from_body)
    }
}

#[doc(hidden)]
#[diagnostic::on_unimplemented(
    message = "a `#[train]` cannot return `{Self}`",
    label = "return metrics, such as `[(\"rmse\", 0.3)]` or a map, or nothing, or a `Result` of those"
)]
pub trait Metrics {
    fn into_metrics(self) -> Result<Map<String, Value>>;
}

#[diagnostic::do_not_recommend]
impl Metrics for () {
    fn into_metrics(self) -> Result<Map<String, Value>> {
        Ok(Map::new())
    }
}

#[diagnostic::do_not_recommend]
impl<T: Metrics, E: Display + 'static> Metrics for Result<T, E> {
    fn into_metrics(self) -> Result<Map<String, Value>> {
        self.map_err(Error::from_body)?.into_metrics()
    }
}

macro_rules! metrics_from_pairs {
    ($([$($extra:tt)*] $pairs:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<K: Into<String>, V: Into<Value>, $($extra)*> Metrics for $pairs {
            fn into_metrics(self) -> Result<Map<String, Value>> {
                Ok(self.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
            }
        }
    )*};
}

metrics_from_pairs!([const N: usize] [(K, V); N], [] Vec<(K, V)>, [] BTreeMap<K, V>, [S] HashMap<K, V, S>);
