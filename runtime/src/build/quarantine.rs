//! Moves the rows that break an output's checks to its quarantine, before any merge and any other check.

use polars::prelude::{DataType, Expr, NULL, concat_str, lit, when};

use super::checks::Checks;
use crate::check::{Check, Verdict};
use crate::engine::{self, column};
use crate::error::{About, Result, bail};
use crate::store::Table;
use crate::text;
use crate::transform::{Binding, Call, Condition, Role, SharedDraft};

const REASON: &str = "_reason";

impl Checks<'_> {
    pub fn quarantine(&self, call: &Call) -> Result<()> {
        let outputs = Vec::from_iter(self.transform.with_role(Role::Output).zip(call.outputs()));
        for (binding, draft) in &outputs {
            let checks = Vec::from_iter((binding.checks)().into_iter().filter(Check::quarantines));
            match outputs.iter().find(|(other, _)| other.quarantine_of == Some(binding.name)) {
                Some((place, quarantine)) => {
                    self.sift(binding, draft, &checks, (place, quarantine)).in_dataset(binding.dataset)?
                }
                None if checks.is_empty() => {}
                None => bail!(
                    Schema,
                    "`{}`: the check `{}` has no place for its rows; give the `Output` `quarantine = \"project.dataset\"`",
                    binding.dataset,
                    checks[0]
                ),
            }
        }
        Ok(())
    }

    fn sift(
        &self,
        output: &Binding,
        draft: &SharedDraft,
        checks: &[Check],
        (place, quarantine): (&Binding, &SharedDraft),
    ) -> Result<()> {
        if checks.is_empty() {
            bail!(Schema, "no check sends rows to its `quarantine`; add `.quarantine()` to one");
        }
        let Some(Table { plan: mut rows, schema, .. }) = draft.written()? else { return Ok(()) };
        if schema.contains(REASON) {
            bail!(
                Schema,
                "its quarantine adds the column `{REASON}`, which its rows have already; rename that"
            );
        }
        let flags = Vec::from_iter((0..checks.len()).map(|at| format!("\0lakeform broken {at}")));
        for (check, flag) in checks.iter().zip(&flags) {
            rows = check
                .flag(rows, &schema, flag, &self.subject(draft))
                .about(format_args!("the check `{check}`"))?;
        }
        // A delete has no values to judge, and its key would otherwise stay for ever.
        if let Some(delete_when) = output.merge.as_ref().and_then(|merge| merge.delete_when) {
            let is_judged =
                Condition::Expr(delete_when()).on(&schema, "delete_when")?.fill_null(lit(false)).not();
            rows = rows
                .with_columns(Vec::from_iter(flags.iter().map(|flag| column(flag).and(is_judged.clone()))));
        }
        let counts = engine::collect(
            rows.clone()
                .select(Vec::from_iter(flags.iter().map(|flag| column(flag).cast(DataType::UInt64).sum()))),
        )?;
        let mut has_bad_rows = false;
        for (check, flag) in checks.iter().zip(&flags) {
            let count = counts.column(flag)?.u64()?.get(0).unwrap_or(0);
            let verdict =
                if count == 0 { Verdict::Kept } else { Verdict::Broken { rows: count, how: String::new() } };
            self.state.notes().checks.push(check.report(output.dataset, &verdict));
            if count > 0 {
                has_bad_rows = true;
                let rows = text::count(count, "row");
                self.state.warn(format!(
                    "`{}`: the check `{check}` sent {rows} to `{}`",
                    output.dataset, place.dataset
                ));
            }
        }

        let is_bad = flags.iter().map(|flag| column(flag)).reduce(Expr::or).unwrap_or(lit(false));
        let name = |(check, flag): (&Check, &String)| {
            when(column(flag)).then(lit(check.to_string())).otherwise(lit(NULL).cast(DataType::String))
        };
        let reason =
            concat_str(Vec::from_iter(checks.iter().zip(&flags).map(name)), "; ", true).alias(REASON);
        let columns = Vec::from_iter(schema.iter_names().map(|name| column(name)));
        let bad = rows.clone().filter(is_bad.clone()).select([columns.as_slice(), &[reason]].concat());
        match has_bad_rows {
            true => {
                draft.send_to_quarantine(bad, Some(rows.filter(is_bad.not()).select(columns)), quarantine)
            }
            false => draft.send_to_quarantine(bad.limit(0), None, quarantine),
        }
    }
}
