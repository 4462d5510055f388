//! Inner joins, in the order that is guessed to keep their results small.

use std::collections::{BTreeMap, HashMap};

use petgraph::unionfind::UnionFind;

use super::Lowering;
use super::conditions::{conjuncts, implied, pulled_up, reads_any, reads_only};
use super::frame::Frame;
use super::join::KeyPair;
use crate::error::{Result, bail};
use crate::sql::relation::{ColumnTypes, JoinKind, Relation, Step};
use crate::sql::scalar::{ColumnId, Scalar};

const MAX_TABLES: usize = 256;

/// The tables under some inner joins and filters, and all their conditions.
#[derive(Default)]
pub struct JoinGraph {
    tables: Vec<Relation>,
    conditions: Vec<Scalar>,
}

impl JoinGraph {
    pub fn of(relation: &Relation) -> Result<Self> {
        let mut graph = Self::default();
        graph.add(relation)?;
        if graph.tables.len() > MAX_TABLES {
            bail!(InvalidArgument, "one `FROM` joins at most {MAX_TABLES} tables and subqueries");
        }
        Ok(graph)
    }

    fn add(&mut self, relation: &Relation) -> Result<()> {
        match &relation.step {
            Step::Filter { input, conditions } => {
                self.add(input)?;
                self.conditions.extend(conjuncts(conditions)?);
            }
            Step::Join { kind: JoinKind::Inner, left, right, on }
                if let Some((right, pulled)) = pulled_up(right, left) =>
            {
                self.add(left)?;
                self.add(&right)?;
                self.conditions.extend(conjuncts(on)?.into_iter().chain(pulled));
            }
            _ => self.tables.push(relation.clone()),
        }
        Ok(())
    }
}

impl Lowering<'_> {
    pub(super) fn inner_joins(
        &mut self,
        graph: JoinGraph,
        filters: Vec<Scalar>,
        domain: Option<&Frame>,
    ) -> Result<Frame> {
        let (mut conditions, mut frames, mut taken) =
            ([graph.conditions, filters].concat(), Vec::new(), ColumnTypes::new());
        for table in &graph.tables {
            let domain = domain.filter(|_| !table.free.is_empty());
            let mut visible = table.columns.clone();
            visible.extend(domain.iter().flat_map(|domain| domain.columns.clone()));
            let mut own: Vec<Scalar> =
                conditions.extract_if(.., |condition| reads_only(condition, &visible)).collect();
            own.extend(conditions.iter().filter_map(|condition| implied(condition, &table.columns)));
            let frame = self.step(table, own, domain)?;
            let (frame, same) = self.apart(frame, &taken)?;
            taken.extend(frame.columns.clone());
            conditions.extend(same);
            frames.push(frame);
        }
        if let Some(domain) = domain.filter(|_| graph.tables.iter().all(|table| table.free.is_empty())) {
            let own = conditions.extract_if(.., |condition| reads_only(condition, &domain.columns)).collect();
            frames.push(domain.clone().filter(own));
        }
        let values = distinct_values(&frames, &conditions);
        while let Some(([first, second], rows)) = cheapest_pair(&frames, &conditions, &values) {
            let (right, left) = (frames.remove(second), frames.remove(first));
            let both: ColumnTypes = left.columns.clone().into_iter().chain(right.columns.clone()).collect();
            let on = conditions.extract_if(.., |condition| reads_only(condition, &both)).collect();
            frames.insert(first, Frame { rows, ..self.join(JoinKind::Inner, left, right, on)? });
        }
        Ok(frames.remove(0).filter(conditions))
    }
}

/// For each column that is equated with others, the rows of its table and a guess at how many values it has: the rows
/// of the smallest table among them, of which it is probably the key.
fn distinct_values(frames: &[Frame], conditions: &[Scalar]) -> HashMap<ColumnId, (f64, f64)> {
    let (mut columns, mut classes) = (BTreeMap::new(), UnionFind::<usize>::new_empty());
    for condition in
        conditions.iter().filter(|condition| matches!(condition.as_call(), Some(("=" | "<=>", _))))
    {
        let mut first = None;
        for id in condition.reads() {
            let rows = frames
                .iter()
                .find(|frame| frame.columns.contains_key(id))
                .map_or(1.0, |frame| frame.unfiltered_rows);
            let (class, _) = *columns.entry(id).or_insert_with(|| (classes.new_set(), rows.max(1.0)));
            classes.union(class, *first.get_or_insert(class));
        }
    }
    let fewest = |class| {
        columns
            .values()
            .filter(|(other, _)| classes.equiv(class, *other))
            .map(|(_, rows)| *rows)
            .fold(f64::MAX, f64::min)
    };
    columns.iter().map(|(id, &(class, rows))| ((*id).clone(), (rows, fewest(class)))).collect()
}

/// The two frames to join next, and the rows that they are guessed to give. Equal keys come first, then any other
/// condition, and a cross join last.
fn cheapest_pair(
    frames: &[Frame],
    conditions: &[Scalar],
    values: &HashMap<ColumnId, (f64, f64)>,
) -> Option<([usize; 2], f64)> {
    let mut links: BTreeMap<[usize; 2], Vec<&Scalar>> = BTreeMap::new();
    for condition in conditions {
        let read: Vec<usize> =
            (0..frames.len()).filter(|&at| reads_any(condition, &frames[at].columns)).collect();
        if let [first, second] = read[..] {
            links.entry([first, second]).or_default().push(condition);
        }
    }
    let judge = |(&[first, second], on): (&[usize; 2], &Vec<&Scalar>)| {
        let (left, right) = (&frames[first], &frames[second]);
        let pairs: Vec<KeyPair> =
            on.iter().filter_map(|condition| KeyPair::of(condition, &left.columns, &right.columns)).collect();
        let known = |pair: &KeyPair, side: usize| {
            pair.sides[side].reads().first().and_then(|id| values.get(id)).copied().unwrap_or((1.0, 1.0))
        };
        let table_rows = |side| pairs.iter().map(|pair| known(pair, side).0).fold(1.0, f64::max);
        let keys =
            pairs.iter().map(|pair| known(pair, 0).1).product::<f64>().min(table_rows(0).min(table_rows(1)));
        let is_hashed = !pairs.is_empty()
            || left.rows.min(right.rows) <= 1.0 && left.unfiltered_rows.min(right.unfiltered_rows) <= 1.0;
        (
            !is_hashed,
            left.rows * right.rows / keys * 0.5f64.powi((on.len() - pairs.len()) as i32),
            [first, second],
        )
    };
    let linked = links.iter().map(judge).min_by(|a, b| a.0.cmp(&b.0).then(a.1.total_cmp(&b.1)));
    linked.map(|(_, rows, pair)| (pair, rows)).or_else(|| {
        let mut by_size: Vec<usize> = (0..frames.len()).collect();
        by_size.sort_by(|&a, &b| frames[a].rows.total_cmp(&frames[b].rows));
        let (a, b) = (*by_size.first()?, *by_size.get(1)?);
        Some(([a.min(b), a.max(b)], frames[a].rows * frames[b].rows))
    })
}
