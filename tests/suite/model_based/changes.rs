//! After every operation on a table: `previous − removed + inserted = current`, each side as the model has it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use lakeform::prelude::*;
use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;

use crate::support::*;

/// An id, and a number that stands for the values of the other columns.
type Row = (i64, i64);
type Bag = BTreeMap<Row, i64>;

fn frame(rows: &[Row]) -> LazyFrame {
    let (ids, values): (Vec<i64>, Vec<i64>) = rows.iter().copied().unzip();
    let floats = values.iter().map(|v| [Some(0.0), Some(-0.0), Some(f64::NAN), None][*v as usize % 4]);
    let rows = df!("id" => ids, "x" => Vec::from_iter(floats), "v" => Vec::from_iter(values.iter().map(|v| (v / 4) as u32)));
    rows.unwrap().lazy().with_columns([
        col("v").cast(DataType::String).cast(DataType::from_categories(Categories::global())).alias("label"),
        concat_list([col("x")]).unwrap().alias("xs"),
    ])
}

fn rows_of(frame: &DataFrame) -> Vec<Row> {
    let float = |x: Option<f64>| x.map_or(3, |x| if x.is_nan() { 2 } else { x.is_sign_negative().into() });
    let floats = frame.column("x").unwrap().f64().unwrap().iter().map(float);
    integers(frame, "id")
        .into_iter()
        .zip(integers(frame, "v").into_iter().zip(floats).map(|(v, x)| v * 4 + x))
        .collect()
}

fn bag(rows: &[Row]) -> Bag {
    let mut bag = Bag::new();
    rows.iter().for_each(|row| *bag.entry(*row).or_default() += 1);
    bag
}

fn without(one: &Bag, other: &Bag) -> Bag {
    one.iter()
        .map(|(row, count)| (*row, count - other.get(row).unwrap_or(&0)))
        .filter(|(_, count)| *count > 0)
        .collect()
}

/// Each reader writes down its four views, and keeps a copy by its changes.
macro_rules! readers {
    ($($name:ident $views:literal $copy:literal),*) => {$(
        #[incremental]
        #[transform(rows = Input("c.rows"), views = Output($views, mode = replace), copy = Output($copy))]
        fn $name(rows: IncrementalInput, views: IncrementalOutput, copy: IncrementalOutput) -> Result<()> {
            for (name, view) in [("previous", rows.previous()), ("removed", rows.removed()), ("inserted", rows.inserted())] {
                assert_eq!(view.count()?, view.dataframe()?.height() as u64);
                views.write_dataframe(view.lazy()?.with_column(lit(name).alias("_change_type")))?;
            }
            views.write_dataframe(rows.changes().lazy())?;
            copy.apply_changes(rows.changes().lazy())
        }
    )*};
}

readers!(eager "c.eager_views" "c.eager", lagging "c.lagging_views" "c.lagging");

struct Model<'a> {
    project: Project,
    client: Client,
    is_keyed: bool,
    rows: Vec<Row>,
    /// What each reader last saw.
    seen: [Bag; 2],
    /// The rows of each snapshot.
    snapshots: BTreeMap<i64, Bag>,
    reached: &'a RefCell<BTreeSet<&'static str>>,
}

impl Model<'_> {
    fn draw(&self, random: &mut TestRng) -> Vec<Row> {
        let mut rows: Vec<Row> = (0..random.random_range(0..7))
            .map(|_| (random.random_range(0..12), random.random_range(0..6)))
            .collect();
        rows.extend(self.rows.iter().filter(|_| random.random_range(0..4) == 0));
        let mut ids = BTreeSet::new();
        rows.retain(|(id, _)| !self.is_keyed || ids.insert(*id));
        rows
    }

    fn write(&mut self, client: &Client, random: &mut TestRng) -> &'static str {
        let mut new = self.draw(random);
        let (what, mode) = match random.random_range(0..10) {
            0..3 => {
                let (modulus, rest) = (random.random_range(2..9), random.random_range(0..3));
                let before = self.rows.len();
                self.rows.retain(|(id, _)| id % modulus != rest);
                let report = client.delete_where("c.rows", (col("id") % lit(modulus)).eq(lit(rest))).unwrap();
                assert_eq!(report.rows_removed as usize, before - self.rows.len());
                return "a delete";
            }
            3 => {
                self.rows.clear();
                ("a replace", WriteMode::Replace)
            }
            4..8 if self.is_keyed => {
                self.rows.retain(|old| new.iter().all(|row| row.0 != old.0));
                ("an upsert", WriteMode::Upsert)
            }
            _ => {
                new.retain(|row| !self.is_keyed || self.rows.iter().all(|old| old.0 != row.0));
                ("an append", WriteMode::Append)
            }
        };
        client.write("c.rows", frame(&new), mode).unwrap();
        self.rows.extend(new);
        what
    }

    /// Those that have not expired, newest first.
    fn history(&self) -> Vec<i64> {
        let history = self.project.json("history c.rows -n 1000");
        let kept = history["snapshots"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|snapshot| snapshot["is_expired"] == false);
        kept.map(|snapshot| snapshot["snapshot"].as_i64().unwrap()).collect()
    }

    fn operate(&mut self, random: &mut TestRng) -> &'static str {
        let order = || rows_of(&self.client.read("c.rows").unwrap());
        match random.random_range(0..20) {
            0 | 1 => {
                let before = order();
                let is_folded = self.project.ok("compact c.rows").contains("deleted");
                assert_eq!(order(), before);
                if is_folded { "folded deletes" } else { "a compaction" }
            }
            2 => {
                self.project.ok("compact c.rows --sort-by id");
                assert!(order().is_sorted_by_key(|row| row.0));
                "a sort"
            }
            3 | 4 => {
                let before = order();
                let is_erased = self.project.json("vacuum --older-than 0s")["erased_rows"] != 0;
                assert_eq!(order(), before);
                for id in self.history() {
                    let rows = bag(&rows_of(&self.client.read(&format!("c.rows@{id}")).unwrap()));
                    assert!(
                        self.snapshots.get(&id).is_none_or(|held| *held == rows),
                        "snapshot {id} changed"
                    );
                }
                if is_erased { "an erasure" } else { "a vacuum" }
            }
            5 | 6 => {
                let history = self.history();
                let to = history[random.random_range(0..history.len())];
                let Some(rows) = self.snapshots.get(&to) else { return "nothing" };
                self.project.ok(&format!("rollback c.rows --to {to}"));
                self.rows = rows.iter().flat_map(|(row, count)| (0..*count).map(|_| *row)).collect();
                "a rollback"
            }
            7 => {
                self.project.ok("branch create dev");
                let branch = self.client.on_branch("dev").unwrap();
                (0..2).for_each(|_| _ = self.write(&branch, random));
                self.project.ok("branch promote dev");
                "a promotion"
            }
            _ => self.write(&self.client.clone(), random),
        }
    }

    fn check(&mut self, reader: usize) {
        let (run, name): (fn(&Client) -> _, _) =
            [(eager::run as fn(&Client) -> _, "eager"), (lagging::run, "lagging")][reader];
        run(&self.client).unwrap();
        let views = self.client.read(&format!("c.{name}_views")).unwrap().lazy();
        let view =
            |name| bag(&rows_of(&views.clone().filter(col("_change_type").eq(lit(name))).collect().unwrap()));
        let (previous, current) = (&self.seen[reader], bag(&self.rows));
        let (removed, inserted) = (without(previous, &current), without(&current, previous));
        assert_eq!([&view("previous"), &view("removed"), &view("inserted")], [previous, &removed, &inserted]);
        for (side, other, names) in [
            (&removed, &inserted, ["delete", "update_preimage"]),
            (&inserted, &removed, ["insert", "update_postimage"]),
        ] {
            let is_alone =
                |(row, _): &(Row, i64)| !self.is_keyed || other.keys().all(|partner| partner.0 != row.0);
            let (alone, paired): (Bag, Bag) = side.clone().into_iter().partition(is_alone);
            assert_eq!(names.map(view), [alone, paired]);
        }
        assert_eq!(bag(&rows_of(&self.client.read(&format!("c.{name}")).unwrap())), current);
        self.seen[reader] = current;
    }
}

#[test]
fn the_feed_leads_from_each_state_to_the_next() {
    let reached = RefCell::default();
    for_seeds(6, |random| {
        let (project, is_keyed) = (Project::new(), random.random_range(0..2) == 0);
        let client = project.client();
        match is_keyed {
            true => client.upsert("c.rows", frame(&[]), ["id"]),
            false => client.write("c.rows", frame(&[]), WriteMode::Append),
        }
        .unwrap();
        let (seen, snapshots, reached) = (Default::default(), BTreeMap::new(), &reached);
        let mut model = Model { project, client, is_keyed, rows: Vec::new(), seen, snapshots, reached };
        for _ in 0..30 {
            let what = model.operate(random);
            model.reached.borrow_mut().insert(what);
            assert_eq!(
                bag(&rows_of(&model.client.read("c.rows").unwrap())),
                bag(&model.rows),
                "after {what}"
            );
            model.snapshots.insert(model.history()[0], bag(&model.rows));
            model.check(0);
            if random.random_range(0..4) == 0 {
                model.check(1);
            }
        }
        model.check(1);
        model.project.ok("vacuum --older-than 0s");
        assert_eq!(model.project.json("audit")["files"], model.project.data_files().len());
        // With every reader up to date, the files hold exactly the rows of the three copies and the two logs.
        let stored = model.project.data_files().into_iter().map(|file| std::fs::File::open(file).unwrap());
        let stored =
            stored.map(|file| ParquetReader::new(file).finish().unwrap()).filter(|rows| rows.width() != 6);
        assert_eq!(stored.map(|rows| rows.height()).sum::<usize>(), model.rows.len() * 3);
    });
    let wanted = [
        "a delete",
        "a promotion",
        "a replace",
        "a rollback",
        "a sort",
        "an erasure",
        "an upsert",
        "folded deletes",
    ];
    assert!(
        super::is_shortened() || wanted.iter().all(|what| reached.borrow().contains(what)),
        "the histories reached only {reached:?}"
    );
}
