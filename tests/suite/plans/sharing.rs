//! Two plans that look alike to Polars, in one query. Each must give what it gives alone.

use lakeform::prelude::*;

use crate::support::*;

fn lookalikes() -> Vec<[Expr; 2]> {
    let add =
        |amount: i64| PlanCallback::new(move |(total, next): (Series, Series)| Ok((total + next)? + amount));
    let window = RollingOptionsFixedWindow { window_size: 2, min_periods: 1, ..Default::default() };
    let scale = |factor: f64| PlanCallback::new(move |values: Series| Ok(values.tail(Some(1)) * factor));
    let as_text = |dtype| col("id").cast(dtype).cast(DataType::String);
    let position_in = |values: [&str; 2]| {
        let choice = DataType::from_frozen_categories(FrozenCategories::new(values).unwrap());
        col("id").cast(DataType::String).cast(choice).to_physical()
    };
    vec![
        [TimeUnit::Milliseconds, TimeUnit::Microseconds].map(|unit| as_text(DataType::Datetime(unit, None))),
        [1, 2].map(|scale| as_text(DataType::Decimal(10, scale))),
        [["1", "2"], ["2", "1"]].map(position_in),
        [1, 2].map(|seed| col("id").shuffle(Some(seed))),
        [1, 2].map(|amount| fold_exprs(col("id"), add(amount), [col("id")], false, None)),
        [1, 2].map(|amount| reduce_exprs(add(amount), [col("id"), col("id")], false, None)),
        [1.0, 2.0].map(|factor| col("id").cast(DataType::Float64).rolling_map(scale(factor), window.clone())),
        [1, 2].map(|amount: i64| col("id").map(move |ids| Ok(ids + amount), |_, field| Ok(field.clone()))),
        [0.0, -0.0].map(|zero: f64| (col("id") * lit(zero)).cast(DataType::String)),
    ]
}

fn plans(rows: &LazyFrame, case: usize) -> [LazyFrame; 2] {
    lookalikes().swap_remove(case).map(|expression| rows.clone().select([expression.alias("v")]))
}

#[transform_df(rows = Input("t.rows"), one = Output("t.one"), other = Output("t.other"))]
fn apart(rows: LazyFrame, ctx: TransformContext) -> Result<apart::Outputs<LazyFrame>> {
    let [one, other] = plans(&rows, ctx.parameter("case")?);
    Ok(apart::Outputs { one, other })
}

#[transform_df(rows = Input("t.rows"), both = Output("t.both"))]
fn united(rows: LazyFrame, ctx: TransformContext) -> Result<LazyFrame> {
    Ok(concat(plans(&rows, ctx.parameter("case")?), UnionArgs::default())?)
}

#[transform_df(rows = Input("t.rows"), both = Output("t.collected"))]
fn collected(rows: LazyFrame, ctx: TransformContext) -> Result<DataFrame> {
    Ok(concat(plans(&rows, ctx.parameter("case")?), UnionArgs::default())?.collect()?)
}

#[transform_df(rows = Input("t.rows"), wide = Output("t.wide"))]
fn side_by_side(rows: LazyFrame, ctx: TransformContext) -> Result<LazyFrame> {
    let [one, other] = lookalikes().swap_remove(ctx.parameter("case")?);
    Ok(rows.select([one.alias("one"), other.alias("other")]))
}

#[test]
fn each_output_arm_and_column_has_its_own_rows() {
    let client = client();
    append(&client, "t.rows", 1..20);
    for case in 0..lookalikes().len() {
        println!("case {case}");
        let [one, other] = plans(&with_ids(1..20).lazy(), case).map(|plan| plan.collect().unwrap());
        assert!(!one.equals_missing(&other));
        let client = client.with_parameter("case", case).unwrap();
        [apart::run, united::run, collected::run, side_by_side::run]
            .iter()
            .for_each(|run| drop(run(&client).unwrap()));
        assert_same(&client.read("t.one").unwrap(), &one);
        assert_same(&client.read("t.other").unwrap(), &other);
        for both in ["t.both", "t.collected"] {
            assert_same(&client.read(both).unwrap(), &one.vstack(&other).unwrap());
        }
        let wide = client.read("t.wide").unwrap();
        assert!(wide["one"].equals_missing(&one["v"]) && wide["other"].equals_missing(&other["v"]), "{wide}");
    }
}

/// Equal filters that cannot be moved, above each use of one shared step. Polars' optimiser panics at them.
fn equal_filters(rows: LazyFrame, case: usize) -> [LazyFrame; 2] {
    let shared = rows.with_columns([(col("id") % lit(7)).alias("k"), (col("id") * lit(2)).alias("v")]);
    let condition =
        [len().over([col("k")]).unwrap().gt(lit(2)), col("id").gt(col("id").mean())][case % 2].clone();
    let twice = |plan: LazyFrame| concat([plan.clone(), plan], UnionArgs::default()).unwrap();
    let other = match case / 2 {
        0 => twice(shared.clone().reverse()),
        1 => twice(shared.clone().filter(condition.clone())),
        _ => shared.clone().rename(["v"], ["w"], true).filter(condition.clone()),
    };
    [shared.filter(condition), other]
}

#[transform_df(rows = Input("t.rows"), one = Output("t.kept"), other = Output("t.also_kept"))]
fn filtered(rows: LazyFrame, ctx: TransformContext) -> Result<filtered::Outputs<LazyFrame>> {
    let [one, other] = equal_filters(rows, ctx.parameter("case")?);
    Ok(filtered::Outputs { one, other })
}

#[test]
fn equal_filters_above_a_shared_step_run() {
    let client = client();
    append(&client, "t.rows", 1..20);
    for case in 0..6 {
        println!("case {case}");
        let [one, other] = equal_filters(with_ids(1..20).lazy(), case).map(|plan| plan.collect().unwrap());
        filtered::run(&client.with_parameter("case", case).unwrap()).unwrap();
        assert_same(&client.read("t.kept").unwrap(), &one);
        assert_same(&client.read("t.also_kept").unwrap(), &other);
    }
}
