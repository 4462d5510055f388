//! A hundred small transforms: ten chains of ten, from one table.

use lakeform::prelude::*;

/// `EDIT` names a step whose code is different, and the parameter `extra` is read by one step only.
fn step(name: &str, rows: LazyFrame, ctx: &TransformContext) -> Result<LazyFrame> {
    let least = if std::env::var("EDIT").is_ok_and(|edited| edited == name) { -1 } else { 0 };
    let extra = if name == "c1_s7" { ctx.parameter::<Option<i32>>("extra")? } else { None };
    Ok(rows.filter(col("id").gt_eq(lit(least))).with_column(col("amount") + lit(1 + extra.unwrap_or(0))))
}

macro_rules! step {
    ($chain:ident $name:ident $input:expr) => {
        #[transform_df(rows = Input($input), out = Output(concat!("many.", stringify!($chain), "_", stringify!($name))))]
        fn $name(rows: LazyFrame, ctx: TransformContext) -> Result<LazyFrame> {
            crate::step(concat!(stringify!($chain), "_", stringify!($name)), rows, &ctx)
        }
    };
}

macro_rules! steps {
    ($chain:ident $last:ident) => {};
    ($chain:ident $earlier:ident $name:ident $($later:ident)*) => {
        step!($chain $name concat!("many.", stringify!($chain), "_", stringify!($earlier)));
        steps!($chain $name $($later)*);
    };
}

macro_rules! chains {
    ($($chain:ident)*) => {$(
        mod $chain {
            use lakeform::prelude::*;

            step!($chain s0 "many.source");
            steps!($chain s0 s1 s2 s3 s4 s5 s6 s7 s8 s9);
        }
    )*};
}

chains!(c0 c1 c2 c3 c4 c5 c6 c7 c8 c9);

lakeform::main!();
