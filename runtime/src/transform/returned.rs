//! Which types a body may return. The message on each trait is the compile error for any other.

use std::collections::{BTreeMap, HashMap};
use std::fmt::Display;

use polars::prelude::{DataFrame, IntoLazy, LazyFrame};
use serde_json::{Map, Value};

use crate::error::{Error, Result};
use crate::row::{Row, Rows};

/// What can be written to one output: a `LazyFrame`, a `DataFrame` or an Arrow `RecordBatch`; a `Vec`,
/// an array or [`Rows`] of a [`Row`](trait@Row); an `Option` of one, where `None` writes nothing; or any `Result`
/// of those.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be written to an output",
    label = "use `LazyFrame`, `DataFrame`, or `Vec` or `Rows` of a `#[derive(Row)]` struct; or an `Option` or `Result` of one",
    note = "a function that writes its outputs itself and returns `()` is a `#[transform]`"
)]
pub trait Writable {
    #[doc(hidden)]
    fn into_payload(self) -> Result<Payload>;
}

#[doc(hidden)]
pub enum Payload {
    Nothing,
    Plan(Box<LazyFrame>),
    /// At least one.
    Chunks(Box<dyn Iterator<Item = Result<DataFrame>> + Send>),
}

impl Payload {
    /// As one plan, for which a stream is gathered in memory.
    pub(crate) fn into_plan(self) -> Result<Option<LazyFrame>> {
        Ok(match self {
            Self::Nothing => None,
            Self::Plan(plan) => Some(*plan),
            Self::Chunks(chunks) => {
                let plans: Vec<LazyFrame> = chunks.map(|chunk| Ok(chunk?.lazy())).collect::<Result<_>>()?;
                Some(crate::engine::chain(plans, &Default::default())?)
            }
        })
    }
}

macro_rules! writable {
    ($([$($generics:tt)*] $ty:ty => |$value:ident| $payload:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Writable for $ty {
            fn into_payload(self) -> Result<Payload> {
                let $value = self;
                $payload
            }
        }
    )*};
}

writable! {
    [] Payload => |payload| Ok(payload);
    [] LazyFrame => |plan| Ok(Payload::Plan(Box::new(plan)));
    [] DataFrame => |frame| frame.lazy().into_payload();
    [] &DataFrame => |frame| frame.clone().into_payload();
    [R: Row] Vec<R> => |rows| R::to_frame(&rows).into_payload();
    [R: Row, const N: usize] [R; N] => |rows| R::to_frame(&rows).into_payload();
    [R: Row] Rows<R> => |rows| Ok(Payload::Chunks(rows.into_chunks()));
    [T: Writable] Option<T> => |value| value.map_or(Ok(Payload::Nothing), T::into_payload);
    [T: Writable, E: Display + 'static] Result<T, E> => |value| value.map_err(Error::from_body)?.into_payload();
}

#[doc(hidden)]
pub type Frames = Vec<Payload>;

#[doc(hidden)]
pub fn frames<const N: usize>(each: [Result<Payload>; N]) -> Result<Frames> {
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
