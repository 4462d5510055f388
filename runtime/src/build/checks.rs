//! Runs the `checks` of a transform's inputs before its body, and of its outputs before its commit.

use lakeform_syntax::suggest::near_or_choices;
use polars::prelude::{DataFrame, IntoLazy, LazyFrame, Schema};

use super::resume::Start;
use crate::check::{CheckOutcome, Subject, Verdict};
use crate::error::{About, Result, bail, error};
use crate::store::Delta;
use crate::transform::{Binding, Call, Descriptor, Role, RunState, SharedDraft};

pub(super) struct Checks<'a> {
    pub transform: &'a Descriptor,
    pub start: &'a Start,

    pub state: &'a RunState,
    pub on_breach: OnBreach,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum OnBreach {
    Fail,
    /// The rows are not real, so only a mistake in the check itself counts.
    Ignore,
}

impl Checks<'_> {
    pub fn of_inputs(&self) -> Result<()> {
        let inputs = self.transform.with_role(Role::Input);
        self.run(inputs.map(|input| Ok((input, Judged::Input(self.delta(input)?)))).collect::<Result<_>>()?)
    }

    pub fn of_outputs(&self, call: &Call) -> Result<()> {
        self.run(self.transform.with_role(Role::Output).zip(call.outputs().map(Judged::Output)).collect())
    }

    pub fn subject<'a>(&'a self, output: &'a SharedDraft) -> impl Subject + 'a {
        Place { checks: self, table: Judged::Output(output) }
    }

    /// Runs them all, and reports their failures together.
    fn run(&self, tables: Vec<(&Binding, Judged)>) -> Result<()> {
        let mut failures = Vec::new();
        for (binding, table) in tables {
            for mut check in (binding.checks)() {
                let was_sifted = check.quarantines();
                match table {
                    Judged::Input(_) if was_sifted => bail!(
                        Schema,
                        "`{}`: the check `{check}` is on an input, and only an `Output` has a quarantine; move it there",
                        binding.dataset
                    ),
                    // An earlier run's rows stay in the output, and may have lost their match since.
                    Judged::Output(_) if was_sifted && check.referenced().is_some() => check = check.warn(),
                    Judged::Output(_) if was_sifted => continue,
                    _ => {}
                }
                let subject = format!("`{}`: the check `{check}`", binding.dataset);
                let verdict = check.judge(&Place { checks: self, table }).about(&subject)?;
                let report = check.report(binding.dataset, &verdict);
                match (verdict, report.outcome) {
                    (Verdict::Broken { how, .. }, CheckOutcome::Warned) => {
                        self.state.warn(format!("{subject} {how}"))
                    }
                    (Verdict::Broken { how, .. }, _) => failures.push(format!("{subject} {how}")),
                    (Verdict::Kept, _) if was_sifted => continue,
                    (Verdict::Kept, _) => {}
                }
                self.state.notes().checks.push(report);
            }
        }
        if !failures.is_empty() && self.on_breach == OnBreach::Fail {
            bail!(
                CheckFailed,
                "{}\nNothing was committed; correct the rows, or make the check `.warn()`",
                failures.join("\n")
            );
        }
        Ok(())
    }

    fn delta(&self, input: &Binding) -> Result<&Delta> {
        let missing = || error!(NotFound, "there is no dataset `{}`", input.dataset);
        self.start.sources.get(&input.handle()).ok_or_else(missing)
    }
}

#[derive(Clone, Copy)]
enum Judged<'a> {
    Input(&'a Delta),
    Output(&'a SharedDraft),
}

struct Place<'a> {
    checks: &'a Checks<'a>,
    table: Judged<'a>,
}

impl Subject for Place<'_> {
    fn schema(&self) -> Result<Option<Schema>> {
        match self.table {
            Judged::Input(delta) => delta.current.schema(),
            Judged::Output(draft) => match draft.written()? {
                Some(written) => Ok(Some(written.schema)),
                None => draft.as_it_would_become()?.schema(),
            },
        }
    }

    fn count(&self) -> Result<u64> {
        match self.table {
            Judged::Input(delta) => delta.current.count(),
            Judged::Output(draft) => draft.as_it_would_become()?.count(),
        }
    }

    fn all_rows(&self) -> Result<LazyFrame> {
        match self.table {
            Judged::Input(delta) => delta.current.scan(&[]),
            Judged::Output(draft) => draft.as_it_would_become()?.scan(&[]),
        }
    }

    fn new_rows(&self) -> Result<LazyFrame> {
        match self.table {
            // Its checks find what they would after a full run.
            _ if self.checks.transform.maintained.is_some() => self.all_rows(),
            Judged::Input(delta) => delta.added.as_ref().unwrap_or(&delta.current).scan(&[]),
            Judged::Output(draft) => Ok(match draft.written()? {
                Some(written) => written.plan,
                None => DataFrame::empty_with_schema(&self.schema()?.unwrap_or_default()).lazy(),
            }),
        }
    }

    fn input(&self, name: &str, columns: &[String]) -> Result<(LazyFrame, bool)> {
        let transform = self.checks.transform;
        let Some(input) = transform.input_named(name) else {
            let advice = near_or_choices(name, transform.with_role(Role::Input).map(|input| input.name));
            bail!(
                Schema,
                "`{name}` is not an input of this transform{advice}\nOnly a handle that is written out in the attribute needs no `Input`"
            );
        };
        let delta = self.checks.delta(input)?;
        let schema = delta.current.schema()?.unwrap_or_default();
        crate::schema::require_columns(&schema, columns, "checks").in_dataset(input.dataset)?;
        Ok((delta.current.scan(columns)?, self.checks.start.checkpoint.is_some() && delta.added.is_ok()))
    }
}
