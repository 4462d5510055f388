//! The kinds of step, and the Polars plan of each.

use polars::prelude::*;
use polars_plan::utils::expr_to_leaf_column_names;

use super::{ColumnName, columns};
use crate::error::{Result, bail};

#[derive(Clone)]
pub(crate) enum TreeStep {
    /// By its place among the inputs that were given.
    Input(usize),
    Constant(DataFrame),
    /// Every column that it gives, each from one row alone.
    Project(Vec<(ColumnName, Expr)>),
    Filter(Expr),
    /// Makes any number of rows from each row alone.
    Reshape {
        how: Reshaping,
        /// The columns that it leaves as they are.
        carried: Vec<ColumnName>,
    },
    Union {
        is_ordered: bool,
    },
    Join(EquiJoin),
    Sort(Sorting),
    /// Changes nothing. It marks rows that are worth storing, since a step above needs them all.
    Keep,
    Totals(Totals),
    Partitioned(Partitioned),
}

#[derive(Clone)]
pub(crate) enum Reshaping {
    Explode(Vec<ColumnName>, ExplodeOptions),
    Unnest(Vec<ColumnName>, Option<PlSmallStr>),
    Unpivot(UnpivotArgsIR),
}

/// An inner, left, full, semi or anti join, of sides that share no name. With no keys it is a cross join.
#[derive(Clone)]
pub(crate) struct EquiJoin {
    /// Those of the left side and of the right, which have the same types.
    pub keys: [Vec<ColumnName>; 2],
    pub arguments: JoinArgs,
}

#[derive(Clone)]
pub(crate) struct Sorting {
    pub by: Vec<ColumnName>,
    pub options: SortMultipleOptions,
}

/// Aggregates that can be merged from those of a group's parts. With no keys there is always one row.
#[derive(Clone)]
pub(crate) struct Totals {
    pub keys: Vec<ColumnName>,
    pub totals: Vec<Total>,
    pub is_ordered: bool,
}

#[derive(Clone)]
pub(crate) struct Total {
    pub name: ColumnName,
    pub kind: TotalKind,
}

#[derive(Clone)]
pub(crate) enum TotalKind {
    Rows,
    Count(ColumnName),
    Sum(ColumnName),
    Mean(ColumnName),
    Min(ColumnName),
    Max(ColumnName),
}

/// Work on the rows that share their keys, which no other row affects. With no keys it needs all the rows.
#[derive(Clone)]
pub(crate) struct Partitioned {
    pub keys: Vec<ColumnName>,
    pub work: PartitionWork,
    pub dependence: Dependence,
}

#[derive(Clone)]
pub(crate) enum PartitionWork {
    Aggregate {
        values: Vec<(ColumnName, Expr)>,
        is_ordered: bool,
    },
    /// Adds columns. Each expression names its own partition.
    Window(Vec<(ColumnName, Expr)>),
    Distinct {
        keep: UniqueKeepStrategy,
        is_ordered: bool,
    },
    /// The first rows of a sort.
    Top(Sorting, IdxSize),
    Slice(i64, IdxSize),
    Number(ColumnName, Option<IdxSize>),
    /// Columns that may have another length than their input.
    Select(Vec<(ColumnName, Expr)>),
}

/// What a result rests on, besides the bag of rows that it is given.
#[derive(Clone, Copy, Default)]
pub(crate) struct Dependence {
    pub on_order: bool,
    /// Two runs on the same rows, in the same order, may differ: in a float's last bits, or in how a tie is broken.
    pub on_chance: bool,
}

impl Dependence {
    pub(super) fn and(self, other: Self) -> Self {
        Self { on_order: self.on_order || other.on_order, on_chance: self.on_chance || other.on_chance }
    }
}

impl TreeStep {
    pub(super) fn apply(&self, inputs: Vec<LazyFrame>) -> Result<LazyFrame> {
        let mut inputs = inputs.into_iter();
        let rows = match (self, inputs.next()) {
            (Self::Constant(rows), _) => return Ok(rows.clone().lazy()),
            (_, Some(rows)) => rows,
            (_, None) => bail!(Other, "a step of a maintained plan was given no rows"),
        };
        Ok(match self {
            Self::Input(_) | Self::Constant(_) | Self::Keep => rows,
            // Constants alone would make one row.
            Self::Project(values) if values.iter().any(|(_, value)| matches!(value, Expr::Column(_))) => {
                rows.select(named(values))
            }
            Self::Project(values) => {
                rows.with_columns(named(values)).select(columns(values.iter().map(|(name, _)| name)))
            }
            Self::Filter(predicate) => rows.filter(predicate.clone()),
            Self::Reshape { how, .. } => how.apply(rows),
            Self::Union { is_ordered } => {
                let arguments = UnionArgs { maintain_order: *is_ordered, ..UnionArgs::default() };
                concat(Vec::from_iter([rows].into_iter().chain(inputs)), arguments)?
            }
            Self::Join(join) => inputs.fold(rows, |left, right| join.apply(left, right)),
            // One of the orders that an unstable sort may give, and the only one that can be given again.
            Self::Sort(Sorting { by, options }) => {
                rows.sort_by_exprs(columns(by), options.clone().with_maintain_order(true))
            }
            Self::Totals(Totals { keys, totals, is_ordered }) => {
                let value = |total: &Total| total.kind.aggregate().alias(total.name.clone());
                grouped(rows, keys, totals.iter().map(value).collect(), *is_ordered)
            }
            Self::Partitioned(Partitioned { keys, work, .. }) => work.apply(rows, keys),
        })
    }

    /// The columns that it reads, other than to pass them on.
    pub(super) fn reads(&self) -> Vec<ColumnName> {
        let of_values = |values: &[(ColumnName, Expr)]| -> Vec<ColumnName> {
            values.iter().flat_map(|(_, value)| expr_to_leaf_column_names(value)).collect()
        };
        match self {
            Self::Input(_) | Self::Constant(_) | Self::Union { .. } | Self::Keep => Vec::new(),
            Self::Project(values) => of_values(values),
            Self::Filter(predicate) => expr_to_leaf_column_names(predicate),
            Self::Reshape { how: Reshaping::Explode(names, _) | Reshaping::Unnest(names, _), .. } => {
                names.clone()
            }
            Self::Reshape { how: Reshaping::Unpivot(arguments), .. } => {
                [&arguments.on[..], &arguments.index].concat()
            }
            Self::Join(join) => join.keys.concat(),
            Self::Sort(sorting) => sorting.by.clone(),
            Self::Totals(Totals { keys, totals, .. }) => {
                keys.iter().chain(totals.iter().filter_map(|total| total.kind.input())).cloned().collect()
            }
            Self::Partitioned(Partitioned { keys, work, .. }) => match work {
                PartitionWork::Aggregate { values, .. }
                | PartitionWork::Window(values)
                | PartitionWork::Select(values) => [keys.clone(), of_values(values)].concat(),
                PartitionWork::Top(sorting, _) => sorting.by.clone(),
                PartitionWork::Distinct { .. } | PartitionWork::Slice(..) | PartitionWork::Number(..) => {
                    keys.clone()
                }
            },
        }
    }

    /// Whether it gives one row for each group.
    pub fn is_aggregate(&self) -> bool {
        matches!(
            self,
            Self::Totals(_) | Self::Partitioned(Partitioned { work: PartitionWork::Aggregate { .. }, .. })
        )
    }

    /// The keys of its groups or partitions, if it has any such.
    pub fn partition_keys(&self) -> Option<&[ColumnName]> {
        match self {
            Self::Totals(Totals { keys, .. }) | Self::Partitioned(Partitioned { keys, .. }) => Some(keys),
            _ => None,
        }
    }

    pub fn is_row_wise(&self) -> bool {
        matches!(self, Self::Project(_) | Self::Filter(_) | Self::Reshape { .. })
    }
}

impl Reshaping {
    fn apply(&self, rows: LazyFrame) -> LazyFrame {
        let exactly = |names: &[ColumnName]| Selector::ByName { names: names.into(), strict: true };
        match self {
            Self::Explode(names, options) => rows.explode(exactly(names), *options),
            Self::Unnest(names, separator) => rows.unnest(exactly(names), separator.clone()),
            Self::Unpivot(UnpivotArgsIR { on, index, variable_name, value_name }) => {
                rows.unpivot(UnpivotArgsDSL {
                    on: Some(exactly(on)),
                    index: exactly(index),
                    variable_name: Some(variable_name.clone()),
                    value_name: Some(value_name.clone()),
                })
            }
        }
    }
}

impl EquiJoin {
    pub fn apply(&self, left: LazyFrame, right: LazyFrame) -> LazyFrame {
        left.join(right, columns(&self.keys[0]), columns(&self.keys[1]), self.arguments.clone())
    }
}

impl Sorting {
    pub fn first(&self, rows: LazyFrame, count: IdxSize) -> LazyFrame {
        rows.sort_by_exprs(columns(&self.by), self.options.clone()).limit(count)
    }
}

impl TotalKind {
    pub fn input(&self) -> Option<&ColumnName> {
        match self {
            Self::Rows => None,
            Self::Count(input)
            | Self::Sum(input)
            | Self::Mean(input)
            | Self::Min(input)
            | Self::Max(input) => Some(input),
        }
    }

    pub fn aggregate(&self) -> Expr {
        let values = self.input().cloned().map_or(len(), Expr::Column);
        match self {
            Self::Rows => values,
            Self::Count(_) => values.count(),
            Self::Sum(_) => values.sum(),
            Self::Mean(_) => values.mean(),
            Self::Min(_) => values.min(),
            Self::Max(_) => values.max(),
        }
    }
}

impl Totals {
    /// Other aggregates of the same groups.
    pub fn group(&self, rows: LazyFrame, values: Vec<Expr>) -> LazyFrame {
        grouped(rows, &self.keys, values, self.is_ordered)
    }
}

impl PartitionWork {
    fn apply(&self, rows: LazyFrame, keys: &[ColumnName]) -> LazyFrame {
        match self {
            Self::Aggregate { values, is_ordered } => grouped(rows, keys, named(values), *is_ordered),
            Self::Window(values) => rows.with_columns(named(values)),
            Self::Distinct { keep, is_ordered: true } => {
                rows.unique_stable_generic(Some(columns(keys)), *keep)
            }
            Self::Distinct { keep, is_ordered: false } => rows.unique_generic(Some(columns(keys)), *keep),
            Self::Top(sorting, count) => sorting.first(rows, *count),
            Self::Slice(offset, count) => rows.slice(*offset, *count),
            Self::Number(name, offset) => rows.with_row_index(name.clone(), *offset),
            Self::Select(values) => rows.select(named(values)),
        }
    }
}

fn named(values: &[(ColumnName, Expr)]) -> Vec<Expr> {
    let name = |(name, value): &(ColumnName, Expr)| match value {
        Expr::Column(own) if own == name => value.clone(),
        _ => value.clone().alias(name.clone()),
    };
    values.iter().map(name).collect()
}

fn grouped(rows: LazyFrame, keys: &[ColumnName], mut values: Vec<Expr>, is_ordered: bool) -> LazyFrame {
    match (keys, is_ordered) {
        ([], _) => {
            // Polars drops the one row if none of its columns is read, unless one is a range.
            values.push(int_range(lit(0), lit(1), 1, DataType::Int32).alias("\0lakeform one row"));
            rows.select(values)
        }
        (_, true) => rows.group_by_stable(columns(keys)).agg(values),
        (_, false) => rows.group_by(columns(keys)).agg(values),
    }
}
