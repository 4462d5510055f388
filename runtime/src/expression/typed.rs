//! An expression whose names are resolved and whose type is known.

use std::sync::Arc;

use polars::prelude::*;

use super::evaluate::Batch;
use super::kinds::Kind;
use crate::error::{Result, through_polars};

/// Takes its arguments' columns and the number of rows. A column of one value stands for every row.
pub type Kernel = Arc<dyn Fn(&[Series], usize) -> Result<Series> + Send + Sync>;

/// Shared, so that using a subtree twice does not copy it.
#[derive(Clone)]
pub struct Typed {
    pub dtype: DataType,
    pub op: Arc<Op>,
    /// The same in Polars' own terms, where those mean the same and cannot fail.
    pub native: Option<Expr>,
    /// A literal as a query wrote it, which takes the type of what stands beside it.
    pub is_adaptable: bool,
}

pub enum Op {
    /// A column or a window, which Polars computes first. The key tells equal ones.
    Input(PlSmallStr, Expr),
    /// One value.
    Literal(Series),
    Variable(PlSmallStr),
    /// Gives a value a name for the rest of a tree, so that it is computed once.
    Let(PlSmallStr, Typed, Typed),
    Kernel(Kernel, Vec<Typed>),
    /// Each part is computed only for the rows that reach it.
    Case(Vec<(Typed, Typed)>, Typed),
    Coalesce(Vec<Typed>),
    /// `AND` when `false` decides it, and `OR` when `true` does.
    Junction {
        deciding: bool,
        operands: Vec<Typed>,
    },
    /// The body's values for an array's elements, with the element and its index as variables.
    ForEach {
        array: Typed,
        variables: [PlSmallStr; 2],
        body: Typed,
    },
}

/// A name that no column and no other variable has.
pub fn fresh_name() -> PlSmallStr {
    static COUNT: std::sync::atomic::AtomicU64 = std::sync::atomic::AtomicU64::new(0);
    format!("\0v{}", COUNT.fetch_add(1, std::sync::atomic::Ordering::Relaxed)).into()
}

impl Typed {
    pub fn new(dtype: DataType, op: Op) -> Self {
        Self { dtype, op: Arc::new(op), native: None, is_adaptable: false }
    }

    pub fn input(dtype: DataType, key: PlSmallStr, expr: Expr) -> Self {
        Self { native: Some(expr.clone()), ..Self::new(dtype, Op::Input(key, expr)) }
    }

    pub fn literal(value: Series) -> Self {
        let native = lit(value.first());
        Self { native: Some(native), ..Self::new(value.dtype().clone(), Op::Literal(value)) }
    }

    pub fn of<K: Kind>(value: K::Out) -> Result<Self> {
        K::build(vec![Some(value)]).map(Self::literal)
    }

    pub fn null(dtype: &DataType) -> Self {
        Self::literal(Series::full_null(PlSmallStr::EMPTY, 1, dtype))
    }

    /// Computed now if its arguments are literals. One that fails is left for the rows that reach it.
    pub fn kernel(
        dtype: DataType,
        arguments: Vec<Self>,
        kernel: impl Fn(&[Series], usize) -> Result<Series> + Send + Sync + 'static,
    ) -> Self {
        let literals: Option<Vec<Series>> =
            arguments.iter().map(|argument| argument.as_literal().cloned()).collect();
        match literals.map(|literals| kernel(&literals, 1)) {
            Some(Ok(value)) => Self::literal(value),
            _ => Self::new(dtype, Op::Kernel(Arc::new(kernel), arguments)),
        }
    }

    /// Builds a tree that uses this value more than once.
    pub fn shared(self, body: impl FnOnce(Self) -> Result<Self>) -> Result<Self> {
        if matches!(*self.op, Op::Input(..) | Op::Literal(_) | Op::Variable(_)) {
            return body(self);
        }
        let name = fresh_name();
        let body = body(Self::new(self.dtype.clone(), Op::Variable(name.clone())))?;
        Ok(Self::new(body.dtype.clone(), Op::Let(name, self, body)))
    }

    pub fn as_literal(&self) -> Option<&Series> {
        match &*self.op {
            Op::Literal(value) => Some(value),
            _ => None,
        }
    }

    /// The value of an argument that must be a constant.
    pub fn constant<K: Kind, T>(&self, what: &str, read: impl FnOnce(K::In<'_>) -> T) -> Result<Option<T>> {
        let cast = super::coerce::implicitly(self.clone(), &K::dtype())?;
        let Some(value) = cast.as_literal() else { fail!("{what} must be a constant") };
        Ok(K::read(value)?.at(0).map(read))
    }

    pub fn children(&self) -> Vec<&Self> {
        match &*self.op {
            Op::Input(..) | Op::Literal(_) | Op::Variable(_) => Vec::new(),
            Op::Let(_, first, second) | Op::ForEach { array: first, body: second, .. } => vec![first, second],
            Op::Kernel(_, operands) | Op::Coalesce(operands) | Op::Junction { operands, .. } => {
                operands.iter().collect()
            }
            Op::Case(branches, otherwise) => {
                branches.iter().flat_map(|(when, then)| [when, then]).chain([otherwise]).collect()
            }
        }
    }

    fn gather_inputs(&self, inputs: &mut Vec<(PlSmallStr, Expr)>) {
        if let Op::Input(key, expr) = &*self.op
            && inputs.iter().all(|(known, _)| known != key)
        {
            inputs.push((key.clone(), expr.clone()));
        }
        self.children().into_iter().for_each(|child| child.gather_inputs(inputs));
    }

    /// `label` says, in an error, which expression failed.
    pub fn into_expr(self, label: String) -> Expr {
        if let Some(native) = self.native {
            return native;
        }
        let mut inputs = Vec::new();
        self.gather_inputs(&mut inputs);
        let (keys, mut exprs): (Vec<PlSmallStr>, Vec<Expr>) = inputs.into_iter().unzip();
        if exprs.is_empty() {
            exprs.push(lit(true));
        }
        let dtype = self.dtype.clone();
        let compute = move |columns: &mut [Column]| {
            let rows = columns.iter().map(Column::len).find(|length| *length != 1).unwrap_or(1);
            let named = keys
                .iter()
                .cloned()
                .zip(columns.iter().map(|column| column.as_materialized_series().clone()));
            let values = Batch::new(rows, named.collect())
                .column(&self)
                .map_err(|error| through_polars(error.within(&label)))?;
            Ok(values.with_name(columns[0].name().clone()).into_column())
        };
        map_multiple(compute, exprs, move |_, fields| Ok(Field::new(fields[0].name().clone(), dtype.clone())))
    }
}
