//! Data pipelines as plain Rust functions over [Polars](polars). The compiler checks what each reads
//! and writes, and `cargo run` builds the datasets, with no row lost or doubled.
//!
//! ```
//! use lakeform::prelude::*;
//!
//! #[transform_df(users = Input("crm.users"), adults = Output("crm.adults"))]
//! fn adults(users: LazyFrame) -> LazyFrame {
//!     users.filter(col("age").gt_eq(lit(18)))
//! }
//!
//! let client = Client::temporary()?;
//! client.write("crm.users", df!("age" => [17, 36]), WriteMode::Replace)?;
//! adults::run(&client)?;
//! assert_eq!(client.read("crm.adults")?, df!("age" => [36])?);
//! # Result::<()>::Ok(())
//! ```
//!
//! A pipeline's binary ends with [`main!`], which gives it a command line. The manual is in the
//! repository's `docs/` folder.

// Some of the lake is only for the server. A build with every feature still finds what is dead.
#![cfg_attr(not(feature = "server"), allow(dead_code, unused_imports))]

mod build;
mod check;
mod cli;
mod client;
mod database;
mod disk;
mod engine;
mod error;
#[cfg(any(feature = "scripts", feature = "sql"))]
#[macro_use]
mod expression;
mod formats;
mod handle;
mod lake;
mod location;
mod maintain;
mod plan;
mod platform;
pub mod prelude;
#[cfg_attr(not(feature = "scripts"), path = "reshape/without_scripts.rs")]
mod reshape;
mod row;
mod schema;
#[cfg(feature = "server")]
mod server;
mod sql;
mod store;
mod text;
mod transform;

#[cfg(feature = "arrow")]
pub use arrow;
/// Makes a struct with named fields a [`Row`](trait@Row). On an enum without data, it makes a field that is stored as its
/// variant's name.
///
/// `#[row(rename = "Order ID")]` names a field's column, or a variant's text. A field's doc comment, or
/// `#[row(description = "..")]`, describes its column. `#[row(crate = path)]` on the struct is for a renamed dependency.
pub use lakeform_macros::Row;
/// Makes a transform run on what is new. It stands above or below `#[transform]` or `#[transform_df]`.
///
/// Outputs then append by default, and inputs offer [`Added`], [`Changed`] and [`IncrementalInput`].
///
/// | Option | Meaning |
/// |---|---|
/// | `semantic_version = N` | Change it to start over. The default is 1 |
/// | `on_rewrite = "rebuild"` | Start over when an input was rewritten, where the default is to fail |
/// | `snapshot_inputs = ["name"]` | With `"rebuild"`: inputs that are read whole and may be rewritten |
/// | `require_incremental = true` | With `"rebuild"`: fail all the same |
/// | `allow_retention = true` | Accepted; no store has a retention policy |
///
/// With `#[incremental(auto)]`, the body of a `#[transform_df]` is the whole query over [`LazyFrame`](polars::prelude::LazyFrame)s.
/// Lakeform works out how its outputs change from how its inputs did. It takes only these options:
///
/// | Option | Meaning |
/// |---|---|
/// | `require_incremental = true` | Never run in full to save time, and fail if the plan cannot be maintained |
/// | `pure = true` | The result of each closure in the plan follows from its arguments alone |
pub use lakeform_macros::incremental;
/// Declares a function that trains a model.
///
/// Inputs arrive as in [`transform_df`]. The one `Output` arrives as a [`TransformModel`], under
/// whose `path()` the body saves its artifacts. It may return metrics, such as `[("rmse", 0.3)]`.
pub use lakeform_macros::train;
/// Declares a function that reads and writes through handles, and returns `()` or a `Result` of it.
///
/// The bindings are those of [`transform_df`]. An `Input` arrives as a [`TransformInput`] and an
/// `Output` as a [`TransformOutput`]; under [`incremental`], as an [`IncrementalInput`] and an
/// [`IncrementalOutput`].
pub use lakeform_macros::transform;
/// Declares a function that takes its inputs as frames and returns what to write.
///
/// Bindings are matched to parameters by name.
///
/// | Binding | Options | Arrives as |
/// |---|---|---|
/// | `Input("p.d")` | `columns`, `order_by`, `chunk_size`, `transaction_limit`, `split`, `checks` | `LazyFrame`, `DataFrame`, `Vec` or [`Rows`] of a [`Row`](trait@Row), or [`Added`] or [`Changed`] of one |
/// | `Output("p.d")` | `mode = replace \| append \| upsert \| merge \| history`, `keys`, `sequence_by`, `delete_when`, `track`, `protected`, `schema`, `checks`, `quarantine`, `on_schema_change`, `description` | [`TransformOutput`], if there is such a parameter |
/// | `Model("p.m")` | | [`TransformModel`] |
/// | `Connection("p.c")` | | [`TransformConnection`] |
/// | none, for a parameter named `ctx` | | [`TransformContext`] |
///
/// After an edit, the body is called with inputs that have no rows, and the transform is fresh if its plans are as
/// before. These settings may stand among the bindings:
///
/// | Setting | Meaning |
/// |---|---|
/// | `fingerprint = false` | Never call the body just to see its plans, as for one with side effects |
/// | `code_version = N` | Where plans cannot be compared, the code has changed only if `N` has |
/// | `description = ".."` | Takes the place of the doc comment in `show`, `graph` and the web page |
/// | `tags = ["daily"]` | Lets a command choose the transform as `tag:daily` |
/// | `pure = true` | Only in `#[transform]`: the body has no side effects, so `check` may call it |
///
/// The function returns a [`Writable`] or, with several outputs, `name::Outputs`. It stays a plain
/// function. Beside it comes a module of the same name, with `name::run(&client)` and, under
/// [`incremental`] or with a `split`, `name::verify(&client)`.
pub use lakeform_macros::transform_df;
pub use {chrono, polars};

pub use crate::build::{InputReport, Outcome, OutputReport, RunReport, TransformOutcome};
pub use crate::check::{Check, CheckOutcome, CheckReport, ColumnNames};
pub use crate::cli::run;
pub use crate::client::verify::VerifyOptions;
pub use crate::client::{
    BuildOptions, BuildReport, Client, ImportReport, PublicationReport, SyncReport, SyncedRows,
    TransformReport, testing,
};
pub use crate::database::Overlap;
pub use crate::error::{Error, ErrorKind, Result};
pub use crate::formats::ReadOptions;
pub use crate::platform::PlatformOptions;
#[allow(deprecated)]
pub use crate::reshape::{Expression, Reformat, SchemaTransform, spark_expr};
pub use crate::row::{Decimal, Row, Rows, Text};
pub use crate::store::FileEntry;
#[cfg(feature = "arrow")]
pub use crate::transform::RecordBatches;
pub use crate::transform::{
    Added, Batches, Changed, Chunks, ConnectionView, FileReader, FileSystem, FileWriter, IncrementalInput,
    IncrementalOutput, IntoSchema, OutputFileSystem, SqlTable, TableChunks, TransformConnection,
    TransformContext, TransformInput, TransformModel, TransformOutput, Writable, WriteMode,
};

/// Defines `fn main` as [`run`], installs Polars' allocator, and sets the variables that bound how far Polars reads ahead.
///
/// That allocator's counter is how Polars knows how much memory is in use.
///
/// In a crate that has turned on an optional dependency on `lakeform-dylib`, a debug build on Linux links
/// that library, and keeps the system's allocator.
#[macro_export]
macro_rules! main {
    () => {
        // The feature is the calling crate's, which need not have it.
        #[allow(unexpected_cfgs)]
        const _: () = {
            #[cfg(all(feature = "lakeform-dylib", debug_assertions, target_os = "linux"))]
            extern crate lakeform_dylib as _;

            // The standard library is then shared too, and does not always heed another allocator.
            #[cfg(not(all(feature = "lakeform-dylib", debug_assertions, target_os = "linux")))]
            #[global_allocator]
            static __LAKEFORM_ALLOCATOR: $crate::__private::Allocator = $crate::__private::Allocator;
        };

        fn main() -> ::std::process::ExitCode {
            $crate::__private::prepare_polars();
            $crate::run()
        }
    };
}

/// A [`SchemaTransform`] from a column script that is checked as the crate compiles.
///
/// It takes the script as a literal, or `file = "path"` from the crate's `Cargo.toml`. A bad operation,
/// bad syntax, an unknown function or a wrong number of arguments is a compile error.
#[macro_export]
macro_rules! schema_transform {
    ($($script:tt)*) => {
        $crate::__private::check_script!($crate, $($script)*)
    };
}

mod sealed {
    /// An argument that only this crate can name, so that no other can implement or call a trait's hidden method.
    pub struct Sealed;
}

/// For generated code and the benchmarks only. Nothing here is promised.
#[doc(hidden)]
pub mod __private {
    pub use inventory;
    pub use lakeform_macros::{checked_script as check_script, incremental_marker};
    pub use lakeform_syntax::handle::validate as validate_handle;
    pub use polars_ooc::Allocator;

    pub use crate::check::checks;
    pub use crate::client::run;
    pub use crate::client::verify::verify;
    pub use crate::engine::{parquet_options, prepare_polars};
    #[cfg(feature = "scripts")]
    pub use crate::reshape::checked_script;
    pub use crate::row::{FieldValue, Fields, Shape, Slot, read_choices, write_choices, write_field};
    pub use crate::schema::SchemaPolicy;
    pub use crate::transform::{
        Binding, Call, Completion, ConnectionParameter, ContextParameter, Declared, DeclaredMerge,
        DeclaredRow, Descriptor, FrameParameter, Frames, Incremental, IncrementalOptions,
        IncrementalOutputParameter, Kind, MaintainedOptions, MaintainedParameter, MergeMode, Metrics,
        ModelParameter, OnRewrite, OutputParameter, Registration, Returned, Role, SeveralOutputs, Split,
        ViewParameter, Whole, frames,
    };
}
