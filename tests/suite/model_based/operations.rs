//! The same transform, in histories that also roll back, branch, promote, rename, drop, compact and vacuum.

use std::cell::RefCell;
use std::collections::BTreeSet;

use lakeform::prelude::*;
use proptest::prelude::{Just, Strategy, any, prop, prop_oneof};

use super::{FUNCTIONS, Function, Table, frame, runner};
use crate::support::*;

#[derive(Clone, Debug)]
enum Step {
    Append,
    Upsert(i64),
    Replace(i64),
    Run(usize),
    UndoLoad { downstream: bool },
    UndoBuild,
    Compact(&'static str),
    Vacuum,
    Promote,
    DeleteBranch,
    RenameAndBack(&'static str),
    DropAndUndo(&'static str),
    DropAndRebuild(&'static str),
}

/// Each with whether it is on the branch.
fn steps() -> impl Strategy<Value = Vec<(Step, bool)>> {
    let dataset = || prop::sample::select(&["m.rows", "m.scaled", "m.total"][..]);
    let step = prop_oneof![
        12 => Just(Step::Append),
        1 => (1..4i64).prop_map(Step::Upsert),
        1 => (1..4i64).prop_map(Step::Replace),
        12 => prop::sample::select(&[0, 0, 0, 1, 3, 3, 4][..]).prop_map(Step::Run),
        5 => any::<bool>().prop_map(|downstream| Step::UndoLoad { downstream }),
        3 => Just(Step::UndoBuild),
        5 => dataset().prop_map(Step::Compact),
        3 => Just(Step::Vacuum),
        3 => Just(Step::Promote),
        1 => Just(Step::DeleteBranch),
        1 => dataset().prop_map(Step::RenameAndBack),
        1 => dataset().prop_map(Step::DropAndUndo),
        1 => prop::sample::select(&["m.scaled", "m.total"][..]).prop_map(Step::DropAndRebuild),
    ];
    prop::collection::vec((step, prop::bool::weighted(0.25)), 5..36)
}

#[derive(Clone, PartialEq)]
struct Load {
    id: i64,
    rows: Table,
    is_append: bool,
}

#[derive(Clone, PartialEq)]
struct Run {
    version: i64,
    read: Load,
    /// It followed a drop, so one output has no past before it.
    is_floor: bool,
}

impl Run {
    fn scaled(&self) -> Table {
        self.read.rows.iter().map(|(id, v)| (*id, v * self.version)).collect()
    }
}

/// What is still undoable on the trunk and, once it has written, on the branch.
struct Past<T> {
    trunk: Vec<T>,
    /// With the trunk's past when it forked.
    branch: Option<(Vec<T>, Vec<T>)>,
}

impl<T: Clone + PartialEq> Past<T> {
    fn seen(&self, on_branch: bool) -> Vec<T> {
        self.branch.as_ref().filter(|_| on_branch).map_or(&self.trunk, |(own, _)| own).clone()
    }

    fn set(&mut self, on_branch: bool, past: Vec<T>) {
        match on_branch {
            true => self.branch.get_or_insert_with(|| (Vec::new(), self.trunk.clone())).0 = past,
            false => self.trunk = past,
        }
    }

    /// The trunk's last state at the fork and now.
    fn trunk_then_and_now(&self) -> [Option<&T>; 2] {
        self.branch.as_ref().map_or([None; 2], |(_, fork)| [fork.last(), self.trunk.last()])
    }

    fn promote(&mut self) {
        if let Some((own, _)) = self.branch.take() {
            self.trunk = own;
        }
    }
}

struct Model<'a> {
    project: Project,
    client: Client,
    loads: Past<Load>,
    runs: Past<Run>,
    next_id: i64,
    trunk_has_run: bool,
    has_vacuumed: bool,
    /// A vacuum may have taken what a checkpoint needs only if that checkpoint came back afterwards.
    may_have_expired: bool,
    reached: &'a RefCell<BTreeSet<&'static str>>,
}

impl Model<'_> {
    fn client(&self, on_branch: bool) -> Client {
        self.client.on_branch(if on_branch { "dev" } else { "main" }).unwrap()
    }

    fn reach(&self, what: &'static str) {
        self.reached.borrow_mut().insert(what);
    }

    fn apply(&mut self, step: &Step, on_branch: bool) {
        let flag = if on_branch { "--branch dev" } else { "" };
        self.next_id += 1;
        match *step {
            Step::Append => self.load(on_branch, [(self.next_id, 1)].into(), WriteMode::Append),
            Step::Upsert(v) => self.load(on_branch, [(0, v + self.next_id * 10)].into(), WriteMode::Upsert),
            Step::Replace(v) => self.load(on_branch, [(0, v), (self.next_id, v)].into(), WriteMode::Replace),
            Step::Run(function) => self.run(on_branch, &FUNCTIONS[function]),
            Step::UndoLoad { downstream } => {
                let (mut loads, mut runs) = (self.loads.seen(on_branch), self.runs.seen(on_branch));
                loads.pop();
                let mut undone = Vec::new();
                while let Some(run) = runs.pop_if(|run| downstream && !loads.contains(&run.read)) {
                    undone.push(run);
                }
                let downstream = if downstream { "--downstream" } else { "" };
                if !loads.is_empty()
                    && !undone.iter().any(|run| run.is_floor)
                    && self.undo(&format!("m.rows {flag} {downstream}"))
                {
                    self.loads.set(on_branch, loads);
                    if !undone.is_empty() {
                        self.reach("a rollback downstream");
                        self.runs.set(on_branch, runs);
                    }
                }
            }
            Step::UndoBuild => {
                let mut runs = self.runs.seen(on_branch);
                let (Some(held), mut passes_floor) = (runs.last().map(Run::scaled), false) else {
                    return;
                };
                while let Some(run) = runs.pop_if(|run| run.scaled() == held) {
                    passes_floor |= run.is_floor;
                }
                if !passes_floor && self.undo(&format!("m.scaled {flag}")) {
                    self.reach("an undone build");
                    self.runs.set(on_branch, runs);
                }
            }
            Step::Compact(dataset) => {
                let finished = self.project.run(&format!("compact {dataset} {flag}"));
                let is_absent =
                    ["there is no dataset", "from the trunk"].iter().any(|why| finished.stderr.contains(why));
                if !is_absent && finished.succeeded().contains("by rewriting") {
                    self.reach("a compaction");
                }
            }
            Step::Vacuum => {
                self.has_vacuumed = true;
                if self.project.json("vacuum --older-than 0s")["files"] != 0 {
                    self.reach("a vacuum");
                }
            }
            Step::Promote => self.promote(),
            Step::DeleteBranch => self.delete_branch(),
            Step::RenameAndBack(dataset)
                if self.project.run(&format!("rename {dataset} m.other")).code == Some(0) =>
            {
                self.project.ok("vacuum --older-than 0s");
                self.has_vacuumed = true;
                self.project.ok(&format!("rename m.other {dataset}"));
            }
            Step::DropAndUndo(dataset) if self.project.run(&format!("drop {dataset}")).code == Some(0) => {
                assert_fails(self.client.read(dataset), ErrorKind::NotFound, &["--undo"]);
                self.project.ok(&format!("drop {dataset} --undo"));
            }
            Step::DropAndRebuild(dataset) if !self.runs.trunk.is_empty() => {
                self.delete_branch();
                self.project.ok(&format!("drop {dataset}"));
                assert!(!(FUNCTIONS[0].run)(&self.client).unwrap().is_incremental);
                self.runs.trunk.push(Run {
                    version: 1,
                    read: self.loads.trunk.last().unwrap().clone(),
                    is_floor: true,
                });
                self.reach("a rebuild after a drop");
            }
            _ => {}
        }
    }

    fn load(&mut self, on_branch: bool, new: Table, mode: WriteMode) {
        self.client(on_branch).write("m.rows", frame(&new), mode).unwrap();
        let mut loads = self.loads.seen(on_branch);
        let mut rows =
            if mode == WriteMode::Replace { Table::new() } else { loads.last().unwrap().rows.clone() };
        rows.extend(new);
        loads.push(Load { id: self.next_id, rows, is_append: mode == WriteMode::Append });
        self.loads.set(on_branch, loads);
    }

    /// False if a vacuum has made it impossible, and then nothing may change.
    fn undo(&mut self, arguments: &str) -> bool {
        let finished = self.project.run(&format!("rollback {arguments}"));
        if self.has_vacuumed && finished.stderr.contains("a vacuum has expired") {
            return false;
        }
        finished.succeeded();
        self.may_have_expired |= self.has_vacuumed;
        true
    }

    fn run(&mut self, on_branch: bool, function: &Function) {
        let (loads, mut runs) = (self.loads.seen(on_branch), self.runs.seen(on_branch));
        let last = runs.last().filter(|run| run.version == function.version);
        let since = last.and_then(|run| loads.iter().position(|load| *load == run.read));
        let continues = since.is_some_and(|at| loads[at + 1..].iter().all(|load| load.is_append));
        match (function.run)(&self.client(on_branch)) {
            Err(error) if self.may_have_expired && error.to_string().contains("expiry") => return,
            refusal if last.is_some() && !continues && !function.rebuilds => {
                self.reach("a refusal");
                return assert_fails(refusal, ErrorKind::NeedsFullRefresh, &["--full-refresh"]);
            }
            report => {
                let report = report.unwrap();
                assert!(
                    report.is_incremental == continues
                        || (self.may_have_expired && report.reason.contains("expiry")),
                    "{report:?}"
                );
            }
        }
        self.trunk_has_run |= !on_branch;
        runs.push(Run { version: function.version, read: loads.last().unwrap().clone(), is_floor: false });
        self.runs.set(on_branch, runs);
    }

    fn promote(&mut self) {
        let ([old_load, load], [old_run, run]) =
            (self.loads.trunk_then_and_now(), self.runs.trunk_then_and_now());
        let finished = self.project.run("branch promote dev");
        if old_load != load || old_run.map(Run::scaled) != run.map(Run::scaled) {
            self.reach("a refused promotion");
            finished.failed(1, &["the trunk has changed"]);
        } else if self.runs.branch.is_some() && finished.stderr.contains("the trunk has changed") {
            // The trunk has the same rows again, by way of other ones, or a dataset that it then emptied.
            assert!(self.trunk_has_run);
        } else {
            if finished.succeeded().contains("m.scaled") {
                self.reach("a promotion");
            }
            self.loads.promote();
            self.runs.promote();
            self.project.ok("branch create dev");
        }
    }

    fn delete_branch(&mut self) {
        self.project.ok("branch delete dev");
        self.project.ok("branch create dev");
        (self.loads.branch, self.runs.branch) = (None, None);
    }

    /// Only a branch whose runs changed no row may go back to following the trunk.
    fn notice_release(&mut self) {
        let Some((own, fork)) = &self.runs.branch else { return };
        let sql = "SELECT count(*) FROM heads WHERE branch = 'dev' AND checkpoint IS NOT NULL";
        if self.project.ask_catalog(sql) == 0 && !own.is_empty() {
            assert_eq!(own.last().map(Run::scaled), fork.last().map(Run::scaled));
            self.runs.branch = None;
        }
    }

    fn check(&self, on_branch: bool) {
        let client = self.client(on_branch);
        let read = |dataset| sorted(client.read(dataset).unwrap(), "id");
        assert_same(&read("m.rows"), &frame(&self.loads.seen(on_branch).last().unwrap().rows));
        match self.runs.seen(on_branch).last().map(Run::scaled) {
            Some(scaled) => {
                assert_same(&read("m.scaled"), &frame(&scaled));
                assert_eq!(integers(&client.read("m.total").unwrap(), "v"), [scaled.values().sum::<i64>()]);
            }
            None => {
                for output in ["m.scaled", "m.total"] {
                    assert!(
                        client.read(output).map_or_else(
                            |error| error.kind() == ErrorKind::NotFound,
                            |rows| rows.height() == 0
                        )
                    );
                }
            }
        }
    }
}

#[test]
fn any_operated_history_holds_what_the_model_does() {
    let reached = RefCell::default();
    let outcome = runner(30).run(&steps(), |steps| {
        let project = Project::new();
        let client = project.client().with_parameter("end", "Success").unwrap();
        let first = Load { id: 0, rows: [(0, 1)].into(), is_append: false };
        client.upsert("m.rows", frame(&first.rows), ["id"]).unwrap();
        project.ok("branch create dev");
        let (loads, runs) =
            (Past { trunk: vec![first], branch: None }, Past { trunk: Vec::new(), branch: None });
        let mut model = Model {
            project,
            client,
            loads,
            runs,
            next_id: 0,
            trunk_has_run: false,
            has_vacuumed: false,
            may_have_expired: false,
            reached: &reached,
        };
        for (step, on_branch) in steps.iter().chain([&(Step::Run(3), false), &(Step::Vacuum, false)]) {
            model.apply(step, *on_branch);
            model.notice_release();
            model.check(false);
            model.check(true);
        }
        assert_eq!(model.project.json("audit")["files"], model.project.data_files().len());
        Ok(())
    });
    outcome.unwrap();
    assert!(super::is_shortened() || reached.borrow().len() == 8, "the histories reached only {reached:?}");
}
