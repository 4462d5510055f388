//! A query as a tree of steps over sets of rows.
//!
//! A subquery is the right side of a join, and may read the left side's columns. Those are *free* in it. Every column
//! has its own name, so no step renames one in order to tell it from another.

use std::collections::BTreeMap;
use std::rc::Rc;

use lakeform_syntax::spark::SortKey;
use polars::prelude::{DataFrame, DataType, Expr, IntoLazy, LazyFrame};

use super::scalar::{ColumnId, ColumnIds, IdSource, Scalar, reads_of};
use crate::error::Result;
use crate::expression::functions::WindowPlan;

pub type ColumnTypes = BTreeMap<ColumnId, DataType>;

type BuildExpr = dyn Fn(&[Expr]) -> Expr;

#[derive(Clone)]
pub struct Relation(Rc<Node>);

pub struct Node {
    pub step: Step,
    pub columns: ColumnTypes,
    pub free: ColumnIds,
    /// The free columns that something which can fail reads.
    pub may_fail_on: ColumnIds,
}

#[derive(Clone, Copy, PartialEq)]
pub enum JoinKind {
    Inner,
    Left,
    Full,
    Semi,
    Anti,
}

pub enum Step {
    Table {
        plan: LazyFrame,
        rows: u64,
    },
    /// Planned once, however often it is read.
    Shared(Relation),
    /// Adds columns.
    Compute {
        input: Relation,
        values: Vec<(ColumnId, Scalar)>,
    },
    Filter {
        input: Relation,
        conditions: Vec<Scalar>,
    },
    Join {
        kind: JoinKind,
        left: Relation,
        right: Relation,
        on: Vec<Scalar>,
    },
    /// With no keys, it gives one row.
    Group {
        input: Relation,
        keys: Vec<ColumnId>,
        reductions: Vec<(ColumnId, Reduction)>,
    },
    Window {
        input: Relation,
        id: ColumnId,
        call: WindowCall,
    },
    /// All the rows of each arm, with a value for each of `ids`.
    Union {
        ids: Vec<ColumnId>,
        arms: Vec<(Relation, Vec<Scalar>)>,
    },
    /// Keeps the first row for each value of the keys.
    Distinct {
        input: Relation,
        keys: Vec<ColumnId>,
    },
    Sort {
        input: Relation,
        keys: Vec<(ColumnId, SortKey)>,
    },
    Limit {
        input: Relation,
        offset: u64,
        count: Option<u64>,
    },
    /// Gives a row for each element of these lists, which take the lists' places.
    Unnest {
        input: Relation,
        lists: Vec<ColumnId>,
    },
}

/// One of Polars' aggregations. A query's aggregate is a formula over some of these.
#[derive(Clone)]
pub struct Reduction {
    pub inputs: Vec<Scalar>,
    pub build: Rc<BuildExpr>,
    pub dtype: DataType,
    /// Whether it is zero for no rows, and not null.
    pub is_count: bool,
    /// Whether the order of the rows can change it, if only in a float's last digit.
    pub follows_order: bool,
}

#[derive(Clone)]
pub struct WindowCall {
    pub partition: Vec<ColumnId>,
    pub function: WindowFunction,
}

#[derive(Clone)]
pub enum WindowFunction {
    /// Over the whole partition. Its inputs are columns.
    Reduced(Reduction),
    /// Of each row's frame, which its one input holds as a list.
    OfLists(Reduction),
    Ordered {
        plan: WindowPlan,
        arguments: Vec<ColumnId>,
        keys: Vec<ColumnId>,
    },
}

impl WindowCall {
    pub fn reads(&self) -> ColumnIds {
        let own = match &self.function {
            WindowFunction::Reduced(reduction) | WindowFunction::OfLists(reduction) => {
                reads_of(&reduction.inputs)
            }
            WindowFunction::Ordered { arguments, keys, .. } => {
                arguments.iter().chain(keys).cloned().collect()
            }
        };
        own.into_iter().chain(self.partition.iter().cloned()).collect()
    }

    pub fn dtype(&self) -> &DataType {
        match &self.function {
            WindowFunction::Reduced(reduction) | WindowFunction::OfLists(reduction) => &reduction.dtype,
            WindowFunction::Ordered { plan, .. } => &plan.dtype,
        }
    }
}

impl Step {
    pub fn inputs(&self) -> Vec<&Relation> {
        match self {
            Self::Table { .. } => Vec::new(),
            Self::Join { left, right, .. } => vec![left, right],
            Self::Union { arms, .. } => arms.iter().map(|(arm, _)| arm).collect(),
            Self::Shared(input)
            | Self::Compute { input, .. }
            | Self::Filter { input, .. }
            | Self::Group { input, .. }
            | Self::Window { input, .. }
            | Self::Distinct { input, .. }
            | Self::Sort { input, .. }
            | Self::Limit { input, .. }
            | Self::Unnest { input, .. } => vec![input],
        }
    }

    /// Keys, and the inputs of windows, are always columns of the input.
    fn scalars(&self) -> Vec<&Scalar> {
        match self {
            Self::Compute { values, .. } => values.iter().map(|(_, value)| value).collect(),
            Self::Filter { conditions, .. } | Self::Join { on: conditions, .. } => {
                conditions.iter().collect()
            }
            Self::Group { reductions, .. } => {
                reductions.iter().flat_map(|(_, reduction)| &reduction.inputs).collect()
            }
            Self::Union { arms, .. } => arms.iter().flat_map(|(_, values)| values).collect(),
            _ => Vec::new(),
        }
    }
}

impl Relation {
    pub fn new(step: Step) -> Self {
        let inputs = step.inputs();
        let mut columns: ColumnTypes = inputs.iter().flat_map(|input| input.columns.clone()).collect();
        let mut free = reads_of(step.scalars());
        free.extend(inputs.iter().flat_map(|input| input.free.iter().cloned()));
        free.retain(|id| !columns.contains_key(id));
        let mut may_fail_on = reads_of(step.scalars().into_iter().filter(|value| !value.is_native()));
        may_fail_on.extend(inputs.iter().flat_map(|input| input.may_fail_on.iter().cloned()));
        may_fail_on.retain(|id| free.contains(id));
        match &step {
            Step::Compute { values, .. } => {
                columns.extend(values.iter().map(|(id, value)| (id.clone(), value.dtype().clone())))
            }
            Step::Join { kind: JoinKind::Semi | JoinKind::Anti, left, .. } => columns = left.columns.clone(),
            Step::Group { keys, reductions, .. } => {
                columns.retain(|id, _| keys.contains(id));
                columns
                    .extend(reductions.iter().map(|(id, reduction)| (id.clone(), reduction.dtype.clone())));
            }
            Step::Window { id, call, .. } => _ = columns.insert(id.clone(), call.dtype().clone()),
            Step::Union { ids, arms } => {
                columns =
                    ids.iter().cloned().zip(arms[0].1.iter().map(|value| value.dtype().clone())).collect()
            }
            Step::Unnest { lists, .. } => {
                for (_, dtype) in columns.iter_mut().filter(|(id, _)| lists.contains(id)) {
                    *dtype = dtype.inner_dtype().unwrap_or(dtype).clone();
                }
            }
            _ => {}
        }
        Self(Rc::new(Node { step, columns, free, may_fail_on }))
    }

    pub fn table(plan: LazyFrame, columns: ColumnTypes, rows: u64) -> Self {
        Self(Rc::new(Node {
            step: Step::Table { plan, rows },
            columns,
            free: ColumnIds::new(),
            may_fail_on: ColumnIds::new(),
        }))
    }

    pub fn of_frame(frame: DataFrame) -> Self {
        let columns = frame.schema().iter().map(|(id, dtype)| (id.clone(), dtype.clone())).collect();
        let rows = frame.height() as u64;
        Self::table(frame.lazy(), columns, rows)
    }

    pub fn one_row(ids: &IdSource) -> Result<Self> {
        Ok(Self::of_frame(polars::df!(ids.fresh("row") => [true])?))
    }

    pub fn shared(self) -> Self {
        Self::new(Step::Shared(self))
    }

    pub fn compute(self, values: Vec<(ColumnId, Scalar)>) -> Self {
        if values.is_empty() { self } else { Self::new(Step::Compute { input: self, values }) }
    }

    pub fn filter(self, conditions: Vec<Scalar>) -> Self {
        if conditions.is_empty() { self } else { Self::new(Step::Filter { input: self, conditions }) }
    }

    pub fn join(self, kind: JoinKind, right: Self, on: Vec<Scalar>) -> Self {
        Self::new(Step::Join { kind, left: self, right, on })
    }

    pub fn group(self, keys: Vec<ColumnId>, reductions: Vec<(ColumnId, Reduction)>) -> Self {
        Self::new(Step::Group { input: self, keys, reductions })
    }

    /// Makes each value a column, unless it is one already, and gives those columns.
    pub fn holding(self, values: &[Scalar], ids: &IdSource) -> (Self, Vec<Scalar>) {
        let mut added: Vec<(ColumnId, Scalar)> = Vec::new();
        let hold = |value: &Scalar| {
            if value.as_column().is_some_and(|id| self.columns.contains_key(id)) {
                return value.clone();
            }
            if let Some((id, _)) = added.iter().find(|(_, held)| held == value) {
                return value.held_in(id);
            }
            let id = ids.fresh(&format!("{:.60}", value.to_string()));
            added.push((id.clone(), value.clone()));
            value.held_in(&id)
        };
        let held = values.iter().map(hold).collect();
        (self.compute(added), held)
    }

    /// Whether it reads a column of `other`.
    pub fn depends_on(&self, other: &Self) -> bool {
        self.free.iter().any(|id| other.columns.contains_key(id))
    }

    pub fn address(&self) -> usize {
        Rc::as_ptr(&self.0).addr()
    }
}

impl std::ops::Deref for Relation {
    type Target = Node;

    fn deref(&self) -> &Node {
        &self.0
    }
}

/// The names of those that are columns, each once.
pub fn ids_of<'a>(columns: impl IntoIterator<Item = &'a Scalar>) -> Vec<ColumnId> {
    let mut seen = ColumnIds::new();
    columns
        .into_iter()
        .filter_map(Scalar::as_column)
        .filter(|id| seen.insert((*id).clone()))
        .cloned()
        .collect()
}
