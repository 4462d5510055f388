//! A query of TPC-H as a maintained transform, and as a plain one. The parameter `query` is the file that has it.

use lakeform::prelude::*;

const TABLES: [&str; 8] =
    ["customer", "lineitem", "nation", "orders", "part", "partsupp", "region", "supplier"];

fn query(tables: [LazyFrame; 8], ctx: &TransformContext) -> Result<LazyFrame> {
    ctx.sql(&std::fs::read_to_string(ctx.parameter::<String>("query")?)?, TABLES.into_iter().zip(tables))
}

macro_rules! over_all_tables {
    ($(#[$attribute:meta])? $name:ident => $output:literal) => {
        $(#[$attribute])?
        #[transform_df(
            c = Input("tpch.customer"), l = Input("tpch.lineitem"), n = Input("tpch.nation"), o = Input("tpch.orders"),
            p = Input("tpch.part"), ps = Input("tpch.partsupp"), r = Input("tpch.region"), s = Input("tpch.supplier"),
            out = Output($output),
        )]
        #[allow(clippy::too_many_arguments, reason = "one for each table")]
        fn $name(
            c: LazyFrame, l: LazyFrame, n: LazyFrame, o: LazyFrame, p: LazyFrame, ps: LazyFrame, r: LazyFrame,
            s: LazyFrame, ctx: TransformContext,
        ) -> Result<LazyFrame> {
            query([c, l, n, o, p, ps, r, s], &ctx)
        }
    };
}

over_all_tables!(#[incremental(auto)] maintained => "out.maintained");
over_all_tables!(plain => "out.plain");

lakeform::main!();
