//! After every step of a random history, a random maintained query equals the same query run in full.

use std::collections::BTreeMap;
use std::sync::Mutex;

use lakeform::prelude::*;
use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;

use super::random_plans::Generator;
use crate::support::*;

const INPUTS: [&str; 3] = ["r.a", "r.b", "r.c"];
/// The table that has keys.
const KEYED: &str = "r.c";
const STEPS: usize = 10;

/// For each seed, the queries in words, and whether the first is sorted.
static DESCRIPTIONS: Mutex<BTreeMap<u64, (String, bool)>> = Mutex::new(BTreeMap::new());

fn queries(inputs: Vec<LazyFrame>, ctx: &TransformContext) -> Result<[Option<LazyFrame>; 2]> {
    let seed = ctx.parameter("seed")?;
    let (first, is_sorted, second) = Generator::new(seed, inputs, ctx).outputs();
    let text = format!("{}\n{:?}", first.text, second.as_ref().map(|second| &second.text));
    DESCRIPTIONS.lock().unwrap().insert(seed, (text, is_sorted));
    Ok([Some(first.plan), second.map(|second| second.plan)])
}

#[incremental(auto)]
#[transform_df(a = Input("r.a"), b = Input("r.b"), c = Input("r.c"), first = Output("r.first"), second = Output("r.second"))]
fn kept_up(
    a: LazyFrame,
    b: LazyFrame,
    c: LazyFrame,
    ctx: TransformContext,
) -> Result<kept_up::Outputs<Option<LazyFrame>>> {
    queries(vec![a, b, c], &ctx).map(|[first, second]| kept_up::Outputs { first, second })
}

#[transform_df(a = Input("r.a"), b = Input("r.b"), c = Input("r.c"), first = Output("r.first_in_full"), second = Output("r.second_in_full"))]
fn in_full(
    a: LazyFrame,
    b: LazyFrame,
    c: LazyFrame,
    ctx: TransformContext,
) -> Result<in_full::Outputs<Option<LazyFrame>>> {
    queries(vec![a, b, c], &ctx).map(|[first, second]| in_full::Outputs { first, second })
}

struct History<'a> {
    project: Project,
    client: Client,
    random: &'a mut TestRng,
    /// How many values `v` has. With many, some results are too large to store.
    spread: i64,
    story: Vec<String>,
}

impl History<'_> {
    fn rows(&mut self, dataset: &str, most: usize) -> DataFrame {
        let (count, random) = (self.random.random_range(0..=most), &mut *self.random);
        let mut whole = |limit: i64| {
            Vec::from_iter(
                (0..count).map(|_| Some(random.random_range(-1..limit)).filter(|value| *value >= 0)),
            )
        };
        let (k, j, s, v, x, id) = (whole(6), whole(3), whole(3), whole(self.spread), whole(24), whole(60));
        let floats = [f64::NAN, 0.0, -0.0, 1e20, f64::INFINITY];
        let x =
            x.iter().map(|at| at.map(|at| floats.get(at as usize).copied().unwrap_or(at as f64 * 0.1 - 1.0)));
        let rows = df!(
            "k" => k,
            "j" => Vec::from_iter(j.iter().map(|j| j.map(|j| j as i32))),
            "s" => Vec::from_iter(s.iter().map(|at| at.map(|at| ["", "b", "é"][at as usize]))),
            "v" => v,
            "x" => Vec::from_iter(x),
            "id" => Vec::from_iter(id.iter().map(|id| id.unwrap_or(60))),
        );
        let rows = rows.unwrap();
        if dataset == KEYED {
            rows.unique_stable(Some(&["id".into()]), UniqueKeepStrategy::First, None).unwrap()
        } else {
            rows
        }
    }

    fn add(&mut self, dataset: &str, rows: DataFrame) {
        match dataset {
            KEYED => self.client.upsert(dataset, rows, ["id"]).unwrap(),
            _ => self.client.write(dataset, rows, WriteMode::Append).unwrap(),
        };
    }

    fn roll_back(&mut self, dataset: &str) {
        let history = self.project.json(&format!("history {dataset}"));
        let snapshots = history["snapshots"].as_array().unwrap();
        let id = &snapshots[self.random.random_range(0..snapshots.len())]["snapshot"];
        // It is refused if nothing would change, or the snapshot has expired.
        self.project.run(&format!("rollback {dataset} --to {id}"));
    }

    fn change(&mut self) -> &'static str {
        let dataset = INPUTS[self.random.random_range(0..3)];
        let some = (col("id") % lit(self.random.random_range(2..12))).eq(lit(self.random.random_range(0..2)));
        let (held, new) = (self.client.read(dataset).unwrap(), self.rows(dataset, 5));
        let part = held.clone().lazy().filter(some.clone()).collect().unwrap();
        let what = match self.random.random_range(0..40) {
            0..12 => (self.add(dataset, new), "new rows").1,
            12..22 => (self.client.delete_where(dataset, some).unwrap(), "a delete").1,
            22..25 => (self.add(dataset, part), "the same rows again").1,
            25..28 => {
                (self.client.delete_where(dataset, some).unwrap(), self.add(dataset, part), "rows that move")
                    .2
            }
            28 => (self.client.delete_where(dataset, lit(true)).unwrap(), "no rows").1,
            29..32 => {
                let rows = held.lazy().filter(some.not()).reverse();
                (self.client.write(dataset, rows, WriteMode::Replace).unwrap(), "a replace").1
            }
            32..34 => (self.project.ok(&format!("compact {dataset} r.first")), "a compaction").1,
            34 => (self.project.ok(&format!("compact {dataset} --sort-by v")), "a sorting compaction").1,
            35..37 => (self.roll_back(dataset), "a rollback").1,
            37 => (self.roll_back("r.first"), "a rollback of the output").1,
            38 => (self.project.ok("vacuum --older-than 0s"), "a vacuum").1,
            _ => {
                (self.client.delete_where("r.first", col("k").eq(lit(1))).unwrap(), "an edit of the output").1
            }
        };
        self.story.push(format!("{what} ({dataset})"));
        what
    }
}

/// Each row as text, with its float apart.
fn rows_of(client: &Client, dataset: &str, is_sorted: bool) -> Vec<(String, Option<f64>)> {
    let Ok(frame) = client.read(dataset) else { return Vec::new() };
    let (floats, exact) = (frame.column("x").unwrap().f64().unwrap().clone(), frame.drop("x").unwrap());
    let row = |(at, x)| (format!("{:?}", exact.get(at).unwrap()), x);
    let mut rows: Vec<_> = floats.iter().enumerate().map(row).collect();
    let rank = |x: Option<f64>| x.map_or(f64::NEG_INFINITY, |x| if x.is_nan() { f64::NAN } else { x });
    if !is_sorted {
        rows.sort_by(|one, other| one.0.cmp(&other.0).then(rank(one.1).total_cmp(&rank(other.1))));
    }
    rows
}

fn is_close(one: Option<f64>, other: Option<f64>) -> bool {
    let Some((one, other)) = one.zip(other) else { return one.is_none() && other.is_none() };
    let is_near = one.is_finite() && (one - other).abs() <= 1e-9 * one.abs().max(1.0);
    is_near || one == other || (one.is_nan() && other.is_nan())
}

/// Whether the history gave the run cause to go in full.
fn is_excused(reason: &str, changes: &[&str]) -> bool {
    let after = |causes: &[&str]| causes.iter().any(|cause| changes.contains(cause));
    let (reordered, output) =
        (["a replace", "a sorting compaction", "a rollback"], "a rollback of the output");
    after(&[output])
        || (reason.contains("was put in another order") && after(&reordered))
        || (reason.contains("was edited after its last run") && after(&["an edit of the output"]))
        || reason.contains("rest on an order that may have ties")
}

/// `LAKEFORM_SEEDS=10000` makes it 100,000 steps. `LAKEFORM_FIRST_SEED` passes over the seeds before that one.
#[test]
fn a_maintained_query_equals_a_full_run_after_every_step() {
    let first_seed = std::env::var("LAKEFORM_FIRST_SEED").map_or(0, |seed| seed.parse().unwrap());
    let (mut seeds, mut steps, mut maintained) = (0u64.., 0, 0);
    for_seeds(40, |random| {
        let (seed, project) = (seeds.next().unwrap(), Project::new());
        if seed < first_seed {
            return;
        }
        let client = project.client().with_parameter("seed", seed).unwrap();
        let spread = [5, 12, 40][random.random_range(0..3)];
        let mut history = History { project, client: client.clone(), random, spread, story: Vec::new() };
        for dataset in INPUTS {
            let rows = history.rows(dataset, 40);
            history.add(dataset, rows);
        }
        for step in 0..=STEPS {
            let count = if step == 0 { 0 } else { history.random.random_range(1..4) };
            let changes: Vec<&str> = (0..count).map(|_| history.change()).collect();
            let outcome = kept_up::run(&client).and_then(|report| in_full::run(&client).map(|_| report));
            let (text, is_sorted) = DESCRIPTIONS.lock().unwrap()[&seed].clone();
            let report = outcome
                .unwrap_or_else(|error| panic!("{error}\nseed {seed}\n{text}\n{}", history.story.join("\n")));
            history.story.push(format!("RUN {}", report.reason));
            let story = format!("seed {seed}\n{text}\n{}", history.story.join("\n"));

            assert_eq!(report.warnings, [""; 0], "{story}");
            let is_first = step == 0 && report.reason.ends_with("in full");
            assert!(report.is_incremental || is_first || is_excused(&report.reason, &changes), "{story}");
            (steps, maintained) =
                (steps + usize::from(step > 0), maintained + usize::from(report.is_incremental));
            for (output, is_sorted) in [("r.first", is_sorted), ("r.second", false)] {
                let [found, expected] =
                    [output, &format!("{output}_in_full")].map(|name| rows_of(&client, name, is_sorted));
                let is_same = found.len() == expected.len()
                    && found
                        .iter()
                        .zip(&expected)
                        .all(|(one, other)| one.0 == other.0 && is_close(one.1, other.1));
                assert!(is_same, "{output}, {story}\nfound {found:?}\nexpected {expected:?}");
            }
        }
    });
    println!("{steps} steps, of which {maintained} were maintained");
    assert!(maintained * 10 >= steps * 8, "only {maintained} of {steps} steps were maintained");
}
