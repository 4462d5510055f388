//! A filtered aggregate beside one of distinct values, against Polars' other engine.

use lakeform::prelude::*;
use proptest::prelude::RngExt;

use crate::support::*;

#[test]
fn a_group_with_no_value_that_passes_a_filter_gets_no_other_groups_result() {
    let (client, v) = (client(), || col("v"));
    for_seeds(30, |random| {
        let (count, groups) = (random.random_range(1..12), random.random_range(2..7));
        let rows = df!(
            "k" => Vec::from_iter((0..count).map(|_| random.random_range(0..groups))),
            "v" => Vec::from_iter((0..count).map(|_| Some(random.random_range(-3..6)).filter(|v| *v >= 0))),
        );
        let rows = rows.unwrap().lazy();
        for filtered in [v().filter(v().gt(lit(3))).sum(), v().drop_nulls().max()] {
            for distinct in [v().n_unique(), v().unique().sum()] {
                let grouped =
                    rows.clone().group_by([col("k")]).agg([filtered.clone(), distinct.clone().alias("w")]);
                let window = (filtered.clone() * lit(100) + distinct).over([col("k")]).unwrap();
                for plan in [grouped, rows.clone().with_column(window)] {
                    client.write("t.result", plan.clone(), WriteMode::Replace).unwrap();
                    let expected = plan.collect_with_engine(Engine::InMemory).unwrap().unwrap_single();
                    assert_same(&sorted(client.read("t.result").unwrap(), "k"), &sorted(expected, "k"));
                }
            }
        }
    });
}
