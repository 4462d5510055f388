//! Random histories, checked against a model of what each dataset must hold.

mod changes;
mod operations;
mod pipelines;

use std::collections::BTreeMap;

use lakeform::prelude::*;
use proptest::prelude::{Just, Strategy, any, prop, prop_oneof};
use proptest::test_runner::{Config, RngAlgorithm, TestRng, TestRunner};

use crate::support::*;

type Table = BTreeMap<i64, i64>;

/// Scales each new row, and keeps a running total that a lost or doubled row would spoil.
fn body(
    rows: &IncrementalInput,
    scaled: &IncrementalOutput,
    total: &IncrementalOutput,
    ctx: &TransformContext,
    factor: i64,
) -> Result<()> {
    let new = rows.added().lazy()?.with_column(col("v") * lit(factor));
    scaled.write_dataframe(new.clone())?;
    if ctx.parameter::<String>("end")? == "Error" {
        return Err(Error::msg("planned"));
    }
    let old = total.previous().schema([("v", DataType::Int64)]).lazy()?;
    total.write_dataframe(
        concat([old, new.select([col("v")])], UnionArgs::default())?.select([col("v").sum()]),
    )?;
    match ctx.parameter::<String>("end")?.as_str() {
        // Unwinds as a panic does, without printing one.
        "Panic" => std::panic::resume_unwind(Box::new("planned")),
        "Abort" => ctx.abort(),
        _ => {}
    }
    Ok(())
}

macro_rules! functions {
    ($($name:ident: $version:literal $on_rewrite:literal $(limit $limit:literal)?;)*) => {
        $(
            #[incremental(semantic_version = $version, on_rewrite = $on_rewrite)]
            #[transform(rows = Input("m.rows" $(, transaction_limit = $limit)?), scaled = Output("m.scaled"), total = Output("m.total", mode = replace))]
            fn $name(rows: IncrementalInput, scaled: IncrementalOutput, total: IncrementalOutput, ctx: TransformContext) -> Result<()> {
                body(&rows, &scaled, &total, &ctx, $version)
            }
        )*
        const FUNCTIONS: &[Function] = &[$(Function {
            run: $name::run,
            version: $version,
            rebuilds: matches!($on_rewrite.as_bytes(), b"rebuild"),
            is_limited: !stringify!($($limit)?).is_empty(),
        }),*];
    };
}

struct Function {
    run: fn(&Client) -> Result<RunReport>,
    version: i64,
    rebuilds: bool,
    is_limited: bool,
}

functions! {
    one: 1 "fail";
    one_renamed: 1 "fail";
    one_limited: 1 "fail" limit 1;
    one_rebuilding: 1 "rebuild";
    two: 2 "fail";
    two_rebuilding_limited: 2 "rebuild" limit 2;
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum End {
    Success,
    Error,
    Panic,
    Abort,
}

#[derive(Clone, Debug)]
enum Step {
    Append(Vec<i64>),
    Replace(Table),
    Upsert(Table),
    Run { function: usize, end: End },
}

fn steps() -> impl Strategy<Value = Vec<Step>> {
    let table = || prop::collection::btree_map(0..4i64, 1..3i64, 0..3);
    let end = prop_oneof![5 => Just(End::Success), 1 => Just(End::Error), 1 => Just(End::Panic), 1 => Just(End::Abort)];
    let run = (any::<prop::sample::Index>(), end)
        .prop_map(|(function, end)| Step::Run { function: function.index(FUNCTIONS.len()), end });
    let step = prop_oneof![
        5 => prop::collection::vec(1..100i64, 0..3).prop_map(Step::Append),
        1 => table().prop_map(Step::Replace),
        2 => table().prop_map(Step::Upsert),
        6 => run,
    ];
    prop::collection::vec(step, 1..24)
}

fn frame(table: &Table) -> DataFrame {
    df!("id" => table.keys().copied().collect::<Vec<_>>(), "v" => table.values().copied().collect::<Vec<_>>())
        .unwrap()
}

#[derive(Default)]
struct Model {
    source: Table,
    /// The version of the last success, and the source that it had consumed.
    built: Option<(i64, Table)>,
    /// Whether a row was changed or removed since then.
    is_rewritten: bool,
    next_id: i64,
    refusals: usize,
    continuations: usize,
}

impl Model {
    fn apply(&mut self, client: &Client, step: &Step) {
        match step {
            Step::Append(values) => {
                let new: Table = (self.next_id + 100..).zip(values.iter().copied()).collect();
                self.next_id += values.len() as i64;
                client.write("m.rows", frame(&new), WriteMode::Append).unwrap();
                self.source.extend(new);
            }
            Step::Replace(table) => {
                client.write("m.rows", frame(table), WriteMode::Replace).unwrap();
                self.is_rewritten |= *table != self.source;
                self.source = table.clone();
            }
            Step::Upsert(table) => {
                client.write("m.rows", frame(table), WriteMode::Upsert).unwrap();
                self.is_rewritten |=
                    table.iter().any(|(id, v)| self.source.get(id).is_some_and(|old| old != v));
                self.source.extend(table);
            }
            Step::Run { function, end } => self.run(client, &FUNCTIONS[*function], *end),
        }
    }

    fn run(&mut self, client: &Client, function: &Function, end: End) {
        let client = client.with_parameter("end", format!("{end:?}")).unwrap();
        let same_version = self.built.as_ref().is_some_and(|(version, _)| *version == function.version);
        let result = (function.run)(&client);
        if same_version && self.is_rewritten && !function.rebuilds {
            self.refusals += 1;
            return assert_fails(result, ErrorKind::NeedsFullRefresh, &["--full-refresh"]);
        }
        match end {
            End::Error => assert_fails(result, ErrorKind::Other, &["planned"]),
            End::Panic => assert_fails(result, ErrorKind::Panic, &["planned"]),
            End::Abort => assert_eq!(result.unwrap().outcome, Outcome::Aborted),
            End::Success => {
                let is_incremental = result.unwrap().is_incremental;
                assert_eq!(is_incremental, same_version && !self.is_rewritten);
                self.continuations += usize::from(is_incremental);
                while function.is_limited && (function.run)(&client).unwrap().rows_read() > 0 {}
                (self.built, self.is_rewritten) = (Some((function.version, self.source.clone())), false);
            }
        }
    }

    /// The outputs are a full recompute over what the last success saw.
    fn check(&self, client: &Client) {
        assert_same(&sorted(client.read("m.rows").unwrap(), "id"), &frame(&self.source));
        let Some((factor, source)) = &self.built else {
            return assert_fails(client.read("m.scaled"), ErrorKind::NotFound, &[]);
        };
        let scaled: Table = source.iter().map(|(id, v)| (*id, v * factor)).collect();
        assert_same(&sorted(client.read("m.scaled").unwrap(), "id"), &frame(&scaled));
        assert_eq!(integers(&client.read("m.total").unwrap(), "v"), [scaled.values().sum::<i64>()]);
    }
}

/// On PostgreSQL the first few histories are run, which need not reach every case.
fn is_shortened() -> bool {
    shared_catalogs().is_some()
}

/// `PROPTEST_CASES` makes the run longer.
fn runner(cases: u32) -> TestRunner {
    let cases = std::env::var("PROPTEST_CASES").map_or(cases, |cases| cases.parse().unwrap());
    let config = Config { cases, failure_persistence: None, max_shrink_iters: 200, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::from_seed(RngAlgorithm::ChaCha, &[3; 32]))
}

#[test]
fn any_history_ends_in_a_full_recompute_or_a_named_refusal() {
    let seen = std::cell::Cell::new((0, 0));
    let outcome = runner(40).run(&steps(), |steps| {
        let (client, mut model) = (client(), Model::default());
        client.upsert("m.rows", frame(&Table::new()), ["id"]).unwrap();
        for step in steps.iter().chain([&Step::Run { function: 3, end: End::Success }]) {
            model.apply(&client, step);
            model.check(&client);
        }
        seen.set((seen.get().0 + model.refusals, seen.get().1 + model.continuations));
        Ok(())
    });
    outcome.unwrap();
    let (refusals, continuations) = seen.get();
    println!("{refusals} refusals and {continuations} incremental runs");
    assert!(is_shortened() || (refusals > 0 && continuations > 0), "the histories must reach both");
}
