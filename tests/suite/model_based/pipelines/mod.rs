//! Random pipelines under random histories. After each build, every output is what its recipe gives for its
//! inputs, and so what a build from nothing would give; and nothing has run without a reason.
//!
//! `LAKEFORM_EDITABLE` names another build of the program, such as an optimised one.

mod recipes;

use std::collections::{BTreeMap, BTreeSet};

use lakeform::prelude::*;
use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;
use serde_json::Value;

use self::recipes::{PARAMETERS, RECIPES_FILE, Recipe, Rows, choose};
use crate::support::*;

const OPERATIONS_PER_SEED: usize = 100;
const SOURCES: [&str; 2] = ["m.a", "m.b"];
const OUTPUTS: [&str; 5] = ["m.c", "m.d", "m.e", "m.f", "m.g"];
const DATASETS: [&str; 8] = ["m.a", "m.b", "m.c", "m.d", "m.e", "m.f", "m.g", "m.log"];
/// Each with its inputs and its outputs.
const TRANSFORMS: [(&str, &[&str], &[&str]); 5] = [
    ("first", &["m.a", "m.b"], &["m.c"]),
    ("second", &["m.b", "m.c"], &["m.d"]),
    ("pair", &["m.c", "m.d"], &["m.e", "m.f"]),
    ("last", &["m.e", "m.f"], &["m.g"]),
    ("follow", &["m.a"], &["m.log"]),
];

type Datasets = BTreeMap<&'static str, Rows>;

struct Model<'a> {
    project: &'a mut Project,
    client: Client,
    dice: &'a mut TestRng,
    recipes: BTreeMap<&'static str, Recipe>,
    parameters: BTreeMap<&'static str, i64>,
    /// For each branch, the transforms that something has given a reason to run.
    excused: BTreeMap<&'static str, BTreeSet<&'static str>>,
    reached: &'a mut BTreeMap<&'static str, usize>,
}

fn as_bag(rows: &Rows) -> Rows {
    let mut bag = rows.clone();
    bag.sort_unstable();
    bag
}

impl Model<'_> {
    fn run(&self, line: &str) -> Finished {
        println!("{line}");
        self.project.run(&format!("{line} --json"))
    }

    fn ok(&self, line: &str) -> Value {
        serde_json::from_str(&self.run(line).succeeded()).unwrap()
    }

    /// `None` if it was refused for one of these reasons.
    fn unless(&self, line: &str, reasons: &[&str]) -> Option<Value> {
        let finished = self.run(line);
        let is_refused = finished.code != Some(0) && reasons.iter().any(|why| finished.stderr.contains(why));
        (!is_refused).then(|| serde_json::from_str(&finished.succeeded()).unwrap())
    }

    fn reach(&mut self, what: &'static str) {
        *self.reached.entry(what).or_default() += 1;
    }

    fn read(&self, branch: &str, dataset: &str) -> Rows {
        let rows = self.client.read(&format!("{dataset}:{branch}")).unwrap();
        integers(&rows, "id").into_iter().zip(integers(&rows, "v")).collect()
    }

    fn datasets(&self, branch: &str) -> Datasets {
        DATASETS.map(|dataset| (dataset, self.read(branch, dataset))).into()
    }

    /// What happens on the trunk may show on the branch too.
    fn excuse(&mut self, branch: &str, applies: impl Fn(&[&str], &[&str]) -> bool) {
        for (_, excused) in self.excused.iter_mut().filter(|(name, _)| branch == "main" || **name == branch) {
            excused.extend(
                TRANSFORMS.iter().filter(|(_, inputs, outputs)| applies(inputs, outputs)).map(|one| one.0),
            );
        }
    }

    fn excuse_recipes(&mut self, applies: impl Fn(&str, &Recipe) -> bool) {
        let outputs =
            Vec::from_iter(OUTPUTS.into_iter().filter(|output| applies(output, &self.recipes[output])));
        self.excuse("main", |_, own| own.iter().any(|output| outputs.contains(output)));
    }

    fn excuse_neighbours(&mut self, branch: &str, dataset: &str) {
        self.excuse(branch, |inputs, outputs| inputs.contains(&dataset) || outputs.contains(&dataset));
    }

    fn step(&mut self) {
        let branch = choose(self.dice, &["main", "main", "dev"]);
        let (source, dataset) = (choose(self.dice, &SOURCES), choose(self.dice, &DATASETS));
        match self.dice.random_range(0..40) {
            0..12 => self.build(branch),
            12..20 => self.load(branch, source),
            20 => {
                let output = choose(self.dice, &OUTPUTS);
                self.load(branch, output)
            }
            21..26 => self.edit(),
            26..29 => self.set_parameter(),
            29 => self.swap(),
            30..33 => self.rollback(branch, dataset),
            33..35 => self.end_branch(),
            35..37 => self.changes_no_row(|model| {
                drop(model.unless(&format!("compact {dataset} --branch {branch}"), &["from the trunk"]))
            }),
            37 => self.changes_no_row(|model| drop(model.ok("vacuum --older-than 0s"))),
            _ => self.trim(),
        }
    }

    fn changes_no_row(&mut self, operation: impl FnOnce(&mut Self)) {
        let before = ["main", "dev"].map(|branch| self.datasets(branch));
        operation(self);
        assert_eq!(["main", "dev"].map(|branch| self.datasets(branch)), before);
    }

    fn trim(&mut self) {
        // Whatever could be undone before can be undone afterwards, to the same effect.
        let dataset = choose(self.dice, &DATASETS);
        let undo = format!("rollback {dataset} --downstream --dry-run");
        let is_expiring = self.dice.random_bool(0.5);
        let vacuum = format!("vacuum --older-than {}", if is_expiring { "0s" } else { "1h" });
        self.ok(&vacuum);
        let before = self.unless(&undo, &["vacuum has expired", "nothing left to undo"]);
        self.changes_no_row(|model| {
            if model.ok(&format!("{vacuum} --trim-history 0s"))["trimmed"]["snapshots"] != 0 {
                model.reach("a trimmed snapshot");
            }
        });
        let to_nothing =
            |undone: &Value| undone["restored"].as_array().unwrap().iter().any(|one| one["to"].is_null());
        if let Some(before) = before.filter(|undone| !to_nothing(undone)) {
            let rows = |undone: &Value| {
                Vec::from_iter(undone["restored"].as_array().unwrap().iter().map(|one| one["rows"].clone()))
            };
            assert_eq!(rows(&self.ok(&undo)), rows(&before));
        }
    }

    fn load(&mut self, branch: &str, dataset: &str) {
        let old = self.read(branch, dataset);
        let fresh = Rows::from_iter(
            (0..self.dice.random_range(1..4))
                .map(|_| (self.dice.random_range(0..4), self.dice.random_range(0..5))),
        );
        let (mode, given) = match self.dice.random_range(0..6) {
            0 if !old.is_empty() => ("replace", old.clone()),
            1 if !old.is_empty() => ("replace", old.iter().rev().copied().collect()),
            2 if !old.is_empty() => {
                ("replace", old.iter().map(|row| (row.0, self.dice.random_range(0..5))).collect())
            }
            3 => ("replace", fresh),
            _ => ("append --again", fresh),
        };
        self.import(branch, dataset, mode, &given);
        let new = if mode == "replace" { given } else { [old.clone(), given].concat() };
        assert_eq!(self.read(branch, dataset), new);
        if new != old {
            self.excuse_neighbours(branch, dataset);
        }
    }

    fn import(&self, branch: &str, dataset: &str, mode: &str, rows: &Rows) {
        println!("{rows:?}");
        self.project.write(
            "rows.csv",
            rows.iter().fold("id,v\n".to_owned(), |text, (id, v)| format!("{text}{id},{v}\n")),
        );
        self.ok(&format!("import {dataset} rows.csv --mode {mode} --branch {branch}"));
    }

    fn edit(&mut self) {
        let (output, recipe) = (choose(self.dice, &OUTPUTS), Recipe::random(self.dice));
        println!("{output} is now {recipe:?}");
        self.recipes.insert(output, recipe);
        self.project.write(RECIPES_FILE, serde_json::to_vec(&self.recipes).unwrap());
        self.project.change_code();
        self.excuse_recipes(|other, recipe| other == output || !recipe.has_fingerprint());
    }

    fn set_parameter(&mut self) {
        let name = choose(self.dice, &PARAMETERS);
        match self.dice.random_range(0..4) {
            0 => self.parameters.remove(name),
            value => self.parameters.insert(name, value),
        };
        self.excuse_recipes(|_, recipe| recipe.reads(name));
    }

    fn swap(&mut self) {
        let [one, other] =
            choose(self.dice, &[SOURCES, SOURCES, ["m.e", "m.f"], ["m.c", "m.d"], ["m.d", "m.e"]]);
        for (from, to) in [(one, "m.spare"), (other, one), ("m.spare", other)] {
            self.ok(&format!("rename {from} {to}"));
        }
        [one, other].iter().for_each(|dataset| self.excuse_neighbours("main", dataset));
    }

    fn rollback(&mut self, branch: &str, dataset: &str) {
        let line =
            format!("rollback {dataset} --branch {branch} {}", choose(self.dice, &["", "--downstream"]));
        if let Some(undone) = self.unless(&line, &["vacuum has expired", "nothing left to undo"]) {
            self.reach("a rollback");
            for restored in undone["restored"].as_array().unwrap() {
                self.excuse_neighbours(branch, restored["dataset"].as_str().unwrap());
            }
        }
    }

    fn end_branch(&mut self) {
        let on_branch = self.datasets("dev");
        if self.unless("branch promote dev", &["the trunk has changed"]).is_some() {
            assert_eq!(self.datasets("main"), on_branch);
            self.reach("a promotion");
            self.excused.insert("main", self.excused["dev"].clone());
        } else {
            self.ok("branch delete dev");
            self.excused.insert("dev", self.excused["main"].clone());
        }
        self.ok("branch create dev");
    }

    fn build(&mut self, branch: &'static str) {
        let parameters = self.parameters.iter().map(|(name, value)| format!(" --param {name}={value}"));
        let scope = format!("m.a+ m.b+ --branch {branch}{}", String::from_iter(parameters));
        let before = self.datasets(branch);
        let status = self.dice.random_bool(0.3).then(|| self.ok(&format!("status {scope}")));
        let report = self.ok(&format!("build {scope}"));
        let (after, ran) = (self.datasets(branch), outcomes(&report));
        for (output, recipe) in &self.recipes {
            let inputs = TRANSFORMS.iter().find(|one| one.2.contains(output)).unwrap().1;
            let found = if recipe.is_grouped { as_bag(&after[output]) } else { after[output].clone() };
            assert_eq!(
                found,
                recipe.result(&after[inputs[0]], &after[inputs[1]], &self.parameters),
                "{output}: {report}"
            );
        }
        assert_eq!(as_bag(&after["m.log"]), as_bag(&after["m.a"]), "{report}");

        for (name, inputs, outputs) in TRANSFORMS {
            let has_run = ran.contains(&format!("{name}=built"));
            let has_new_input = inputs.iter().any(|input| before[input] != after[input]);
            let was_excused = self.excused.get_mut(branch).unwrap().remove(name);
            assert!(!has_run || was_excused || has_new_input, "`{name}` ran for no reason: {report}");
            self.reach(if has_run { "a run" } else { "a fresh transform" });
            if has_run && branch == "main" {
                outputs.iter().for_each(|output| self.excuse_neighbours("dev", output));
            }
            let steps = status.iter().flat_map(|status| status["transforms"].as_array().unwrap());
            for step in steps.filter(|step| step["transform"].as_str().unwrap().ends_with(name)) {
                assert!(
                    step["state"] == "pending" || step["state"] == if has_run { "stale" } else { "fresh" },
                    "{step}"
                );
            }
        }
    }
}

#[test]
#[cfg(unix)]
fn after_any_history_a_build_is_right_and_runs_nothing_in_vain() {
    let mut project = Project::running(&std::env::var("LAKEFORM_EDITABLE").unwrap_or(EDITABLE.to_owned()));
    let mut reached = BTreeMap::new();
    for_seeds(6, |dice| {
        project.empty_lake();
        let recipes = BTreeMap::from(OUTPUTS.map(|output| (output, Recipe::random(dice))));
        println!("{recipes:?}");
        project.write(RECIPES_FILE, serde_json::to_vec(&recipes).unwrap());
        project.write("rows.csv", "id,v\n1,2\n2,1\n");
        SOURCES.iter().for_each(|source| drop(project.ok(&format!("import {source} rows.csv"))));
        project.ok("build m.a+ m.b+");
        project.ok("branch create dev");
        let (client, excused) =
            (project.client(), ["main", "dev"].map(|branch| (branch, BTreeSet::new())).into());
        let mut model = Model {
            project: &mut project,
            client,
            dice,
            recipes,
            parameters: BTreeMap::new(),
            excused,
            reached: &mut reached,
        };
        (0..OPERATIONS_PER_SEED).for_each(|_| model.step());
        model.ok("audit");
    });
    eprintln!("{reached:?}");
    assert!(super::is_shortened() || reached.len() == 5, "the histories reached only {reached:?}");
}
