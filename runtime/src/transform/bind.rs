//! Which types a parameter may have. The message on each trait is the compile error for any other.
#![allow(missing_docs)]

use polars::prelude::{DataFrame, LazyFrame};

use super::{
    Added, Bound, Call, Changed, IncrementalInput, IncrementalOutput, LazyInput, TransformConnection,
    TransformContext, TransformInput, TransformModel, TransformOutput,
};
use crate::error::Result;
use crate::plan::Opacity;
use crate::row::{Row, Rows};

/// The function has no `#[incremental]`.
pub struct Whole;

/// The function has `#[incremental]`.
pub struct Incremental;

fn input(call: &Call, position: usize) -> Result<IncrementalInput> {
    call.take(position, |bound| match bound {
        Bound::Input(input) => Some(IncrementalInput::clone(input)),
        _ => None,
    })
}

#[diagnostic::on_unimplemented(
    message = "an `Input` cannot arrive here as `{Self}`",
    label = "use `LazyFrame`, `DataFrame`, or `Vec` or `Rows` of a `#[derive(Row)]` struct; for `Added<_>` or `Changed<_>` of one, put `#[incremental]` on the function",
    note = "`TransformInput` and `IncrementalInput` are for `#[transform]`"
)]
pub trait FrameParameter<Style>: Sized {
    fn bind(call: &Call, position: usize) -> Result<Self>;
}

/// What a whole view can be read as.
pub trait FromView: Sized {
    fn read(view: &TransformInput) -> Result<Self>;

    fn for_body(call: &Call, _position: usize, view: &TransformInput) -> Result<Self> {
        call.forgo_fingerprint(Opacity::ReadsRows)?;
        Self::read(view)
    }
}

impl FromView for LazyFrame {
    fn read(view: &TransformInput) -> Result<Self> {
        view.lazy()
    }

    fn for_body(call: &Call, position: usize, view: &TransformInput) -> Result<Self> {
        let plan = crate::plan::recognisable(view.lazy()?);
        let input = LazyInput { position, slice: view.slice(), plan: plan.clone() };
        call.context.run.notes().lazy_inputs.push(input);
        Ok(plan)
    }
}

impl FromView for DataFrame {
    fn read(view: &TransformInput) -> Result<Self> {
        view.dataframe()
    }
}

impl<R: Row> FromView for Vec<R> {
    fn read(view: &TransformInput) -> Result<Self> {
        view.rows()
    }
}

impl<R: Row> FromView for Rows<R> {
    fn read(view: &TransformInput) -> Result<Self> {
        view.iter_rows()
    }
}

#[diagnostic::do_not_recommend]
impl<Style, T: FromView> FrameParameter<Style> for T {
    fn bind(call: &Call, position: usize) -> Result<Self> {
        T::for_body(call, position, &input(call, position)?.current)
    }
}

#[diagnostic::do_not_recommend]
impl<T: FromView> FrameParameter<Incremental> for Added<T> {
    fn bind(call: &Call, position: usize) -> Result<Self> {
        T::for_body(call, position, &input(call, position)?.added).map(Added)
    }
}

#[diagnostic::do_not_recommend]
impl<T: FromView> FrameParameter<Incremental> for Changed<T> {
    fn bind(call: &Call, position: usize) -> Result<Self> {
        T::for_body(call, position, &input(call, position)?.changes()).map(Changed)
    }
}

#[diagnostic::on_unimplemented(
    message = "under `#[incremental(auto)]` an `Input` cannot arrive as `{Self}`",
    label = "use `LazyFrame`, and write the query over the whole input",
    note = "to follow `Added<_>` or `Changed<_>` yourself, remove `auto`"
)]
pub trait MaintainedParameter: Sized {
    fn bind(call: &Call, position: usize) -> Result<Self>;
}

#[diagnostic::do_not_recommend]
impl MaintainedParameter for LazyFrame {
    fn bind(call: &Call, position: usize) -> Result<Self> {
        <Self as FrameParameter<Whole>>::bind(call, position)
    }
}

#[diagnostic::on_unimplemented(
    message = "an `Input` cannot arrive here as `{Self}`",
    label = "use `TransformInput`; for `IncrementalInput`, put `#[incremental]` on the function",
    note = "`LazyFrame`, `DataFrame` and `Added<_>` are for `#[transform_df]`"
)]
pub trait ViewParameter<Style>: Sized {
    fn bind(call: &Call, position: usize) -> Result<Self>;
}

#[diagnostic::do_not_recommend]
impl<Style> ViewParameter<Style> for TransformInput {
    fn bind(call: &Call, position: usize) -> Result<Self> {
        Ok(input(call, position)?.current)
    }
}

#[diagnostic::do_not_recommend]
impl ViewParameter<Incremental> for IncrementalInput {
    fn bind(call: &Call, position: usize) -> Result<Self> {
        input(call, position)
    }
}

/// A trait that one type has, taken from one kind of binding.
macro_rules! single_type_parameter {
    ($(#[$message:meta])* $name:ident: $ty:ty = $bound:pat => $value:expr) => {
        $(#[$message])*
        pub trait $name: Sized {
            fn bind(call: &Call, position: usize) -> Result<Self>;
        }

        #[diagnostic::do_not_recommend]
        impl $name for $ty {
            fn bind(call: &Call, position: usize) -> Result<Self> {
                call.forgo_fingerprint(Opacity::Handles)?;
                call.take(position, |bound| match bound {
                    $bound => Some($value),
                    _ => None,
                })
            }
        }
    };
}

single_type_parameter! {
    #[diagnostic::on_unimplemented(
        message = "an `Output` cannot arrive here as `{Self}`",
        label = "use `TransformOutput`; for `IncrementalOutput`, put `#[incremental]` on the function"
    )]
    OutputParameter: TransformOutput = Bound::Output(draft) => TransformOutput { draft: draft.clone() }
}

single_type_parameter! {
    #[diagnostic::on_unimplemented(
        message = "under `#[incremental]` an `Output` cannot arrive as `{Self}`",
        label = "use `IncrementalOutput`, which appends"
    )]
    IncrementalOutputParameter: IncrementalOutput =
        Bound::Output(draft) => IncrementalOutput(TransformOutput { draft: draft.clone() })
}

single_type_parameter! {
    #[diagnostic::on_unimplemented(message = "a model cannot arrive as `{Self}`", label = "use `TransformModel`")]
    ModelParameter: TransformModel = Bound::Model(model) => TransformModel::clone(model)
}

single_type_parameter! {
    #[diagnostic::on_unimplemented(message = "a `Connection` cannot arrive as `{Self}`", label = "use `TransformConnection`")]
    ConnectionParameter: TransformConnection = Bound::Connection(connection) => TransformConnection::clone(connection)
}

#[diagnostic::on_unimplemented(
    message = "the parameter `ctx` cannot be `{Self}`",
    label = "use `TransformContext`"
)]
pub trait ContextParameter {
    fn bind(call: &Call) -> Self;
}

#[diagnostic::do_not_recommend]
impl ContextParameter for TransformContext {
    fn bind(call: &Call) -> Self {
        call.context.clone()
    }
}
