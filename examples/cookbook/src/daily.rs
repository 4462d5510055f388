//! Daily totals that stay right when one day's rows come in several batches.
//!
//! Appending each batch's own totals would give such a day two rows. This adds the batch to the
//! totals that its days already have, and upserts those days.

use lakeform::prelude::*;

#[incremental]
#[transform(visits = Input("web.visits_clean"), daily = Output("web.daily", mode = upsert, keys = ["day"]))]
fn daily_totals(visits: IncrementalInput, daily: IncrementalOutput) -> Result<()> {
    let mut new =
        visits.added().lazy()?.group_by([col("day")]).agg([len().alias("visits"), col("spend").sum()]);
    let old =
        daily.previous().schema(new.collect_schema()?).lazy()?.semi_join(new.clone(), col("day"), col("day"));
    let both = concat([old, new], UnionArgs::default())?;
    daily.write_dataframe(both.group_by([col("day")]).agg([col("visits").sum(), col("spend").sum()]))
}
