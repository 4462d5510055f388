//! A join of two frames on any condition, from Polars' joins on equal keys.

use polars::prelude::*;

use super::Lowering;
use super::conditions::{reads_any, reads_only};
use super::frame::{Frame, SpareValues, columns};
use crate::error::Result;
use crate::sql::relation::{ColumnTypes, JoinKind};
use crate::sql::scalar::{ColumnId, ColumnIds, Scalar, reads_of};

/// Two values of one type that must be equal.
pub struct KeyPair {
    pub sides: [Scalar; 2],
    nulls_match: bool,
}

impl KeyPair {
    /// If `condition` equates a value of `left` with one of `right`.
    pub fn of(condition: &Scalar, left: &ColumnTypes, right: &ColumnTypes) -> Option<Self> {
        let (name @ ("=" | "<=>"), [a, b]) = condition.as_call()? else { return None };
        let is_of = |side: &Scalar, columns| !side.reads().is_empty() && reads_only(side, columns);
        let [a, b] = [[a, b], [b, a]].into_iter().find(|[a, b]| is_of(a, left) && is_of(b, right))?;
        let sides = if a.dtype() == b.dtype() && !a.dtype().is_null() {
            [a.clone(), b.clone()]
        } else {
            let key = |name| Scalar::call(name, [a.clone(), b.clone()]).ok();
            [key("left key")?, key("right key")?]
        };
        Some(Self { sides, nulls_match: name == "<=>" })
    }
}

impl Lowering<'_> {
    /// Gives new names to the columns of `frame` that `taken` has too, and the conditions that each pair is equal.
    pub(super) fn apart(&self, frame: Frame, taken: &ColumnTypes) -> Result<(Frame, Vec<Scalar>)> {
        let is_taken = |id: &ColumnId| taken.contains_key(id);
        if !frame.columns.keys().any(is_taken) {
            return Ok((frame, Vec::new()));
        }
        let rename =
            |id: &ColumnId| (id.clone(), if is_taken(id) { self.ids.fresh("key") } else { id.clone() });
        let names: Vec<_> = frame.columns.keys().map(rename).collect();
        let same = names
            .iter()
            .filter(|(old, new)| old != new)
            .map(|(old, new)| Scalar::call("<=>", [frame.column(old), frame.column(old).held_in(new)]));
        let same = same.collect::<Result<_>>()?;
        Ok((frame.renamed(&names), same))
    }

    /// Columns that both sides have must be equal too.
    pub(super) fn join(&self, kind: JoinKind, left: Frame, right: Frame, on: Vec<Scalar>) -> Result<Frame> {
        let (right, same) = self.apart(right, &left.columns)?;
        let mut joined = self.join_apart(kind, left, right, [same.clone(), on].concat())?;
        if kind == JoinKind::Full {
            let both = same
                .iter()
                .filter_map(Scalar::as_call)
                .filter_map(|(_, pair)| Some((pair[0].as_column()?, pair)));
            let merged = both.map(|(id, pair)| Ok((id.clone(), Scalar::call("coalesce", pair)?)));
            joined = joined.compute(&merged.collect::<Result<Vec<_>>>()?);
        }
        Ok(joined)
    }

    fn join_apart(
        &self,
        kind: JoinKind,
        mut left: Frame,
        mut right: Frame,
        on: Vec<Scalar>,
    ) -> Result<Frame> {
        let (mut pairs, mut of_left, mut of_right, mut rest) =
            (Vec::new(), Vec::new(), Vec::new(), Vec::new());
        for condition in &on {
            match KeyPair::of(condition, &left.columns, &right.columns) {
                Some(pair) => pairs.push(pair),
                None if kind == JoinKind::Inner => rest.push(condition.clone()),
                None if !reads_any(condition, &left.columns) => of_right.push(condition.clone()),
                None if !reads_any(condition, &right.columns) => of_left.push(condition.clone()),
                None => rest.push(condition.clone()),
            }
        }
        match kind {
            JoinKind::Inner if pairs.is_empty() => return self.by_comparisons(left, right, rest),
            JoinKind::Inner => return Ok(self.on_keys(kind, left, right, pairs)?.filter(rest)),
            JoinKind::Full if !rest.is_empty() => return self.full_through_left(left, right, on),
            _ if !rest.is_empty() && !pairs.is_empty() && !has_small_source(&left, &on) => {
                return self.row_by_row(kind, left, right.filter(of_right), pairs, [of_left, rest].concat());
            }
            _ if !rest.is_empty() => return self.through_matches(kind, left, right, on),
            JoinKind::Full => {}
            _ => right = right.filter(std::mem::take(&mut of_right)),
        }
        if kind == JoinKind::Semi {
            left = left.filter(std::mem::take(&mut of_left));
        }
        // A row that fails a condition on its own side must stay, and match nothing.
        if pairs.is_empty() || !of_left.is_empty() || !of_right.is_empty() {
            let key = |mut own: Vec<Scalar>| {
                own.push(Scalar::truth(true));
                Scalar::call(
                    "if",
                    [Scalar::call("all of", own)?, Scalar::truth(true), Scalar::null(&DataType::Boolean)],
                )
            };
            pairs.push(KeyPair { sides: [key(of_left)?, key(of_right)?], nulls_match: false });
        }
        self.on_keys(kind, left, right, pairs)
    }

    /// Polars hashes the right side of a semi or anti join, however large. So a much larger one first loses the rows
    /// that no key of `left` has.
    pub(super) fn narrowed(&self, right: Frame, left: &Frame, on: &[Scalar]) -> Result<Frame> {
        let is_key = |condition: &Scalar| {
            condition.is_native() && KeyPair::of(condition, &left.columns, &right.columns).is_some()
        };
        let keys = read_from(left, on);
        let source = left
            .source_of(&keys, SpareValues::Harmless)
            .filter(|source| source.scans == 1 && source.rows * 4.0 < right.rows);
        match source.filter(|_| !on.is_empty() && on.iter().all(is_key)) {
            Some(source) => {
                self.join(JoinKind::Semi, right, Frame::clone(&source).select(&keys), on.to_vec())
            }
            None => Ok(right),
        }
    }

    /// Polars joins by sorting where it is given a plain inequality, so each side of one becomes a column.
    fn by_comparisons(&self, mut left: Frame, mut right: Frame, mut on: Vec<Scalar>) -> Result<Frame> {
        for condition in on.iter_mut().filter(|condition| !condition.is_native()) {
            let Some((name @ ("<" | "<=" | ">" | ">="), sides)) = condition.as_call() else { break };
            let mut sides = sides.to_vec();
            for side in sides.iter_mut().filter(|side| !side.is_native()) {
                if let Some(frame) =
                    [&mut left, &mut right].into_iter().find(|frame| reads_only(side, &frame.columns))
                {
                    let id = self.ids.fresh("key");
                    *frame = frame.clone().compute(&[(id.clone(), side.clone())]);
                    *side = side.held_in(&id);
                }
            }
            *condition = Scalar::call(name, sides)?;
        }
        Ok(self.on_keys(JoinKind::Inner, left, right, Vec::new())?.filter(on))
    }

    /// Reads `left` only once, but holds the join in memory: the rows are numbered and joined on the keys alone, and a
    /// row none of whose pairs passes `rest` keeps one, emptied.
    fn row_by_row(
        &self,
        kind: JoinKind,
        left: Frame,
        right: Frame,
        pairs: Vec<KeyPair>,
        rest: Vec<Scalar>,
    ) -> Result<Frame> {
        let [number, found, passes, stays] =
            ["row", "found", "passes", "stays"].map(|name| self.ids.fresh(name));
        let (own, theirs, rows) = (left.columns.clone(), right.columns.clone(), left.rows);
        let right = right.compute(&[(found.clone(), Scalar::truth(true))]);
        let joined = self.on_keys(
            JoinKind::Left,
            left.map(|plan| plan.with_row_index(number.clone(), None)),
            right,
            pairs,
        )?;
        let holds = Scalar::call("case when", [joined.column(&found), Scalar::call("all of", rest)?])?;
        let joined = joined.compute(&[(passes.clone(), Scalar::call("<=>", [holds, Scalar::truth(true)])?)]);
        let [number, passed] = [&number, &passes].map(|id| Expr::Column(id.clone()));
        let (has_match, is_first) =
            (passed.clone().any(true).over([number.clone()])?, number.is_first_distinct());
        let is_kept = match kind {
            JoinKind::Semi => has_match.and(is_first),
            JoinKind::Anti => has_match.not().and(is_first),
            _ => passed.or(has_match.not().and(is_first)),
        };
        let kept = Frame { rows, ..joined }
            .map(|plan| plan.with_column(is_kept.alias(stays.clone())).filter(Expr::Column(stays)));
        let theirs: Vec<&ColumnId> = theirs.keys().filter(|_| kind == JoinKind::Left).collect();
        let emptied = theirs.iter().map(|id| {
            Ok(((*id).clone(), Scalar::call("case when", [kept.column(&passes), kept.column(id)])?))
        });
        let (emptied, sources) = (emptied.collect::<Result<Vec<_>>>()?, kept.sources.clone());
        Ok(Frame { sources, ..kept.compute(&emptied).select(own.keys().chain(theirs)) })
    }

    /// Whether a row matches depends only on the columns that `on` reads. So an inner join finds the matches of each
    /// value of those, and the rows are then joined to them by that value.
    fn through_matches(&self, kind: JoinKind, left: Frame, right: Frame, on: Vec<Scalar>) -> Result<Frame> {
        let read = read_from(&left, &on);
        let spare =
            if on.iter().all(Scalar::is_native) { SpareValues::Harmless } else { SpareValues::MayFail };
        let (left, values) = left.with_domain(&read, spare);
        let (of_right, on): (Vec<_>, _) =
            on.into_iter().partition(|condition| reads_only(condition, &right.columns));
        let mut matches = self.join_apart(JoinKind::Inner, values, right.filter(of_right), on)?;
        if kind != JoinKind::Left {
            matches = matches.select(&read);
        }
        self.join(kind, left, matches, Vec::new())
    }

    fn full_through_left(&self, left: Frame, right: Frame, on: Vec<Scalar>) -> Result<Frame> {
        let (left, right) = (left.repeatable(), right.repeatable());
        let kept: Vec<ColumnId> = left.columns.keys().chain(right.columns.keys()).cloned().collect();
        let absent: Vec<_> =
            left.columns.iter().map(|(id, dtype)| (id.clone(), Scalar::null(dtype))).collect();
        let unmatched =
            self.join_apart(JoinKind::Anti, right.clone(), left.clone(), on.clone())?.compute(&absent);
        super::stacked(vec![
            self.join_apart(JoinKind::Left, left, right, on)?.select(&kept),
            unmatched.select(&kept),
        ])
    }

    fn on_keys(&self, kind: JoinKind, left: Frame, right: Frame, mut pairs: Vec<KeyPair>) -> Result<Frame> {
        let is_cross = pairs.is_empty();
        // Polars' cross join panics on a struct that can be null.
        if is_cross && left.columns.values().chain(right.columns.values()).any(has_struct) {
            pairs.push(KeyPair { sides: [Scalar::truth(true), Scalar::truth(true)], nulls_match: false });
        }
        let nulls_equal = pairs.iter().any(|pair| pair.nulls_match);
        // Polars has one rule for the nulls of all keys. A further key keeps those apart that must not match.
        if nulls_equal && pairs.iter().any(|pair| !pair.nulls_match) {
            let guard = |side: usize| {
                let strict = pairs.iter().filter(|pair| !pair.nulls_match);
                let nulls = strict
                    .map(|pair| Scalar::call("is null", [pair.sides[side].clone()]))
                    .collect::<Result<Vec<_>>>()?;
                Scalar::call(
                    "if",
                    [Scalar::call("any of", nulls)?, Scalar::whole(side as i64 + 1), Scalar::whole(0)],
                )
            };
            pairs.push(KeyPair { sides: [guard(0)?, guard(1)?], nulls_match: true });
        }
        let keyed = |frame: Frame, side: usize| {
            let (mut keys, mut added) = (Vec::new(), Vec::new());
            for KeyPair { sides, .. } in &pairs {
                let id = sides[side].as_column().filter(|id| !keys.contains(*id)).cloned();
                keys.push(id.unwrap_or_else(|| {
                    added.push_mut((self.ids.fresh("key"), sides[side].clone())).0.clone()
                }));
            }
            (frame.compute(&added).plan, columns(&keys))
        };
        let is_pairing = !matches!(kind, JoinKind::Semi | JoinKind::Anti);
        let mut joined = Frame {
            rows: match kind {
                _ if is_cross => left.rows * right.rows,
                JoinKind::Inner => {
                    left.rows * right.rows / left.unfiltered_rows.min(right.unfiltered_rows).max(1.0)
                }
                JoinKind::Semi | JoinKind::Anti => left.rows * 0.3,
                _ => left.rows.max(right.rows),
            },
            unfiltered_rows: left.unfiltered_rows.max(if is_pairing { right.unfiltered_rows } else { 0.0 }),
            is_repeatable: left.is_repeatable && right.is_repeatable,
            scans: left.scans + right.scans,
            sources: match kind {
                JoinKind::Inner => [left.as_sources(), right.as_sources()].concat(),
                JoinKind::Full => Vec::new(),
                _ => left.as_sources(),
            },
            ..left.clone()
        };
        joined.columns.extend(right.columns.clone().into_iter().filter(|_| is_pairing));
        let how = match kind {
            _ if pairs.is_empty() => JoinType::Cross,
            JoinKind::Inner => JoinType::Inner,
            JoinKind::Left => JoinType::Left,
            JoinKind::Full => JoinType::Full,
            JoinKind::Semi => JoinType::Semi,
            JoinKind::Anti => JoinType::Anti,
        };
        let smaller =
            if left.rows < right.rows { JoinBuildSide::PreferLeft } else { JoinBuildSide::PreferRight };
        let (coalesce, build_side) = (JoinCoalesce::KeepColumns, Some(smaller).filter(|_| is_pairing));
        let ((left, left_keys), (right, right_keys)) = (keyed(left, 0), keyed(right, 1));
        joined.plan = left.join(
            right,
            left_keys,
            right_keys,
            JoinArgs { nulls_equal, coalesce, build_side, ..JoinArgs::new(how) },
        );
        Ok(joined)
    }
}

fn has_struct(dtype: &DataType) -> bool {
    dtype.is_struct() || dtype.inner_dtype().is_some_and(has_struct)
}

fn read_from(frame: &Frame, conditions: &[Scalar]) -> ColumnIds {
    reads_of(conditions).into_iter().filter(|id| frame.columns.contains_key(id)).collect()
}

fn has_small_source(frame: &Frame, conditions: &[Scalar]) -> bool {
    let scans = frame
        .source_of(&read_from(frame, conditions), SpareValues::Harmless)
        .map_or(frame.scans, |source| source.scans);
    scans <= Frame::MAX_SOURCE_SCANS
}
