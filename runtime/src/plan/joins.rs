//! The join options that Polars takes and then passes over.

use polars::prelude::{DslPlan, JoinArgs, JoinType, MaintainOrderJoin};

use crate::error::{Result, bail};

pub(super) fn require_honoured(plan: &DslPlan) -> Result<()> {
    for step in plan {
        if let DslPlan::Join { predicates, options, .. } = step
            && !predicates.is_empty()
        {
            of_join_where(&options.args)?;
        }
    }
    Ok(())
}

/// It becomes a cross join under a filter, whatever was asked for.
fn of_join_where(arguments: &JoinArgs) -> Result<()> {
    if !matches!(arguments.how, JoinType::Inner | JoinType::Cross) {
        bail!(
            Unsupported,
            "Polars would run this {} join as an inner one, since it has a condition other than equal keys \
             (`join_where`); give the rows a `with_row_index`, make the inner join, and join its result back on that index",
            arguments.how
        );
    }
    if arguments.nulls_equal {
        bail!(
            Unsupported,
            "`join_nulls` has no reliable effect on `join_where`; remove it, and compare with `eq_missing`"
        );
    }
    if arguments.maintain_order != MaintainOrderJoin::None {
        bail!(
            Unsupported,
            "`join_where` does not keep an order; remove `maintain_order`, and sort its result"
        );
    }
    Ok(())
}
