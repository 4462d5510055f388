//! A library crate with a transform, for the fixtures to link or leave out. It also runs the
//! examples in the README and the manual.
#![deny(missing_docs, unused)]

use lakeform::{polars::prelude::LazyFrame, transform_df};

/// Copies its input.
#[transform_df(rows = Input("library.source"), copy = Output("library.copy"))]
pub fn from_library(rows: LazyFrame) -> LazyFrame {
    rows
}

#[cfg(doctest)]
mod manual {
    macro_rules! pages {
        ($($name:ident: $path:literal,)*) => {$(
            #[doc = include_str!(concat!("../../", $path))]
            struct $name;
        )*};
    }

    pages! {
        Readme: "README.md",
        Transforms: "docs/transforms.md",
        Rows: "docs/rows.md",
        Mistakes: "docs/mistakes.md",
        Writing: "docs/writing.md",
        LargeDatasets: "docs/large-datasets.md",
        Files: "docs/files.md",
        Import: "docs/import.md",
        SchemaTransform: "docs/schema-transform.md",
        Commands: "docs/commands.md",
        Freshness: "docs/freshness.md",
        Models: "docs/models.md",
        Context: "docs/context.md",
        Sql: "docs/sql.md",
        Platform: "docs/platform.md",
        Spark: "docs/spark.md",
        Incremental: "docs/incremental.md",
        Changes: "docs/changes.md",
        Databases: "docs/databases.md",
        Sources: "docs/sources.md",
        Maintained: "docs/maintained.md",
    }
}
