//! From a parsed Spark expression and a frame's columns to a typed tree.

use std::sync::{Mutex, MutexGuard, PoisonError};

use chrono::{DateTime, Utc};
use lakeform_syntax::spark::{Kind, Mistake, Node, Type};
use lakeform_syntax::suggest::near_or_choices;
use polars::prelude::*;

use crate::error::{Error, Result, through_polars};
use crate::expression::cast::{OnError, cast};
use crate::expression::kinds::{self, TIMESTAMP, TIMESTAMP_NTZ};
use crate::expression::{Op, Typed, fresh_name};
use crate::expression::{coerce, decimal, functions};

/// A column that expressions can name.
#[derive(Clone)]
pub struct Binding {
    pub name: PlSmallStr,
    pub folded: String,
    /// Its name in the plan.
    pub source: PlSmallStr,
    /// `None` if the step that made it is wrong.
    pub dtype: Option<DataType>,
}

impl Binding {
    pub fn new(name: &str, source: PlSmallStr, dtype: Option<DataType>) -> Self {
        Self { name: name.into(), folded: name.to_lowercase(), source, dtype }
    }
}

pub struct Scope {
    pub columns: Vec<Binding>,
    now: DateTime<Utc>,
    /// The columns and the clock, as far as the expression that is being resolved has looked at them.
    consulted: Mutex<String>,
}

/// No mistake at all means that an earlier step's is to blame.
type Resolved<T = Typed> = std::result::Result<T, Vec<Mistake>>;

/// A lambda's parameters, innermost last.
type Variables = [(String, Typed)];

impl Scope {
    pub fn of(schema: &Schema) -> Self {
        let columns = schema
            .iter()
            .map(|(name, dtype)| Binding::new(name, name.clone(), Some(dtype.clone())))
            .collect();
        let now = crate::engine::now();
        Self { columns, now, consulted: Mutex::default() }
    }

    pub fn named(&self, name: &str) -> impl Iterator<Item = (usize, &Binding)> {
        let folded = name.to_lowercase();
        self.columns.iter().enumerate().filter(move |(_, column)| column.folded == folded)
    }

    pub fn column(&self, name: &str) -> std::result::Result<&Binding, String> {
        match self.named(name).collect::<Vec<_>>()[..] {
            [(_, only)] => Ok(only),
            [] => Err(format!(
                "there is no column `{name}`{}",
                near_or_choices(name, self.columns.iter().map(|column| column.name.as_str()))
            )),
            _ => Err(format!("several columns are named `{name}` but for their case; rename one first")),
        }
    }

    /// The expression and its type. `label` says, in an error, which expression failed.
    pub fn lower(&self, node: &Node, label: String) -> Resolved<(Expr, DataType)> {
        *self.consulted() = format!("{node:?}");
        let typed = self.node(node, &[])?;
        let dtype = typed.dtype.clone();
        Ok((crate::plan::vouch_for_closures(typed.into_expr(label), &self.consulted()), dtype))
    }

    fn consulted(&self) -> MutexGuard<'_, String> {
        self.consulted.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn consult<T: std::fmt::Debug>(&self, fact: T) -> T {
        self.consulted().push_str(&format!("{fact:?}"));
        fact
    }

    /// Goes on after a mistake, to report them all.
    fn all<'a>(
        &self,
        nodes: impl IntoIterator<Item = &'a Node>,
        variables: &Variables,
    ) -> Resolved<Vec<Typed>> {
        let results: Vec<Resolved> = nodes.into_iter().map(|node| self.node(node, variables)).collect();
        if results.iter().any(Resolved::is_err) {
            return Err(results.into_iter().filter_map(Resolved::err).flatten().collect());
        }
        results.into_iter().collect()
    }

    fn node(&self, node: &Node, variables: &Variables) -> Resolved {
        let children = || self.all(&node.children, variables);
        let typed = match &node.kind {
            Kind::Null => Ok(Typed::null(&DataType::Null)),
            Kind::Boolean(truth) => Typed::of::<kinds::boolean>(*truth),
            Kind::Text(text) => Typed::of::<kinds::string>(text.clone()),
            Kind::Bytes(bytes) => Typed::of::<kinds::binary>(bytes.clone()),
            Kind::Number { digits, suffix } => number(digits, suffix),
            Kind::Name(name) => return self.name(node, name, variables),
            Kind::Field(name) => functions::field(children()?.remove(0), name),
            Kind::Cast { to, is_try } => cast(
                children()?.remove(0),
                &dtype_of(to),
                if *is_try { OnError::Null } else { OnError::Fail },
            ),
            Kind::Case
                if node.children.chunks_exact(2).any(|branch| matches!(branch[0].kind, Kind::Null)) =>
            {
                Err(Error::msg("`WHEN` needs a condition, and NULL is none; write `IS NULL`"))
            }
            Kind::Case => functions::case(children()?),
            Kind::Window(window) => functions::window(window, children()?),
            Kind::Call(name) => return self.call(node, name, variables),
            Kind::Interval { .. } => Err(Error::msg(
                "an interval is supported only where it is added to or taken from a date or a timestamp",
            )),
            Kind::Lambda(_) => Err(Error::msg("a lambda goes only in `transform` and `filter`")),
            Kind::Alias(_) => Err(Error::msg("`AS` goes only in `struct` and `cast`")),
        };
        typed.map_err(|error| vec![Mistake::new(node.at, error)])
    }

    fn name(&self, node: &Node, name: &str, variables: &Variables) -> Resolved {
        let folded = name.to_lowercase();
        if let Some((_, variable)) = variables.iter().rev().find(|(known, _)| *known == folded) {
            return Ok(variable.clone());
        }
        let column = match self.column(name) {
            Err(_) if matches!(folded.as_str(), "current_date" | "current_timestamp") => {
                return self.call(node, &folded, variables);
            }
            found => found.map_err(|problem| vec![Mistake::new(node.at, problem)])?,
        };
        let dtype = column.dtype.as_ref().ok_or(Vec::new())?;
        self.consult((&column.source, dtype));
        in_spark_type(&column.source, dtype)
            .map_err(|error| vec![Mistake::new(node.at, format_args!("the column `{name}` {error}"))])
    }

    /// Some calls look at their arguments as they were written.
    fn call(&self, node: &Node, name: &str, variables: &Variables) -> Resolved {
        let one = |node| self.node(node, variables);
        let is_interval = |node: &Node| matches!(node.kind, Kind::Interval { .. });
        let typed = match (name, node.children.as_slice()) {
            ("now" | "current_timestamp", _) => {
                Typed::of::<kinds::timestamp>(self.consult(self.now.timestamp_micros()))
            }
            ("current_date", _) => {
                Typed::of::<kinds::date>(self.consult(self.now.date_naive().to_epoch_days()))
            }
            ("unix_timestamp", []) => Typed::of::<kinds::long>(self.consult(self.now.timestamp())),
            ("+" | "-", [moment, interval]) if is_interval(interval) => {
                functions::add_interval(one(moment)?, &interval.kind, name == "-")
            }
            ("+", [interval, moment]) if is_interval(interval) => {
                functions::add_interval(one(moment)?, &interval.kind, false)
            }
            ("transform" | "filter", [array, Node { kind: Kind::Lambda(parameters), children, .. }]) => {
                let array = one(array)?;
                let element =
                    functions::element_type(&array).map_err(|error| vec![Mistake::new(node.at, error)])?;
                let names = [fresh_name(), fresh_name()];
                let own = names
                    .iter()
                    .zip([element, DataType::Int32])
                    .map(|(name, dtype)| Typed::new(dtype, Op::Variable(name.clone())));
                let variables: Vec<_> = variables
                    .iter()
                    .cloned()
                    .chain(parameters.iter().map(|name| name.to_lowercase()).zip(own))
                    .collect();
                functions::for_each(name, array, names, self.node(&children[0], &variables)?)
            }
            ("struct", fields) => {
                let name = |(number, field): (usize, &Node)| match &field.kind {
                    Kind::Alias(name) | Kind::Name(name) | Kind::Field(name) => name.clone(),
                    _ => format!("col{}", number + 1),
                };
                let values = fields
                    .iter()
                    .map(|field| if let Kind::Alias(_) = field.kind { &field.children[0] } else { field });
                functions::make_struct(
                    fields.iter().enumerate().map(name).collect(),
                    self.all(values, variables)?,
                )
            }
            _ => functions::call(name, self.all(&node.children, variables)?),
        };
        typed.map_err(|error| vec![Mistake::new(node.at, format_args!("`{name}`: {error}"))])
    }
}

fn number(digits: &str, suffix: &str) -> Result<Typed> {
    let exact = |dtype: DataType| cast(Typed::of::<kinds::string>(digits.to_owned())?, &dtype, OnError::Fail);
    let typed = match suffix {
        "Y" => exact(DataType::Int8),
        "S" => exact(DataType::Int16),
        "L" => exact(DataType::Int64),
        "F" => exact(DataType::Float32),
        "D" => exact(DataType::Float64),
        "" if digits.contains(['e', 'E']) => exact(DataType::Float64),
        "" if digits.parse::<i32>().is_ok() => exact(DataType::Int32),
        "" if digits.parse::<i64>().is_ok() => exact(DataType::Int64),
        _ => {
            let (value, power) = decimal::parse(digits).unwrap_or_default();
            let scale = usize::try_from(-power).unwrap_or(0);
            let precision =
                (value.wrapping_abs().to_string().len() + usize::try_from(power).unwrap_or(0)).max(scale);
            if precision > decimal::MAX_PRECISION {
                fail!("`{digits}` has more than 38 digits; write `{digits}D` for a double");
            }
            exact(DataType::Decimal(precision, scale))
        }
    }?;
    let is_finite = |value: &Series| {
        value.cast(&DataType::Float64).is_ok_and(|value| value.is_finite().is_ok_and(|finite| finite.all()))
    };
    if !typed.as_literal().is_some_and(is_finite) {
        fail!("`{digits}{suffix}` does not fit its type");
    }
    Ok(typed)
}

fn dtype_of(named: &Type) -> DataType {
    match named {
        Type::Boolean => DataType::Boolean,
        Type::Byte => DataType::Int8,
        Type::Short => DataType::Int16,
        Type::Int => DataType::Int32,
        Type::Long => DataType::Int64,
        Type::Float => DataType::Float32,
        Type::Double => DataType::Float64,
        &Type::Decimal(precision, scale) => DataType::Decimal(precision, scale),
        Type::String => DataType::String,
        Type::Binary => DataType::Binary,
        Type::Date => DataType::Date,
        Type::Timestamp => TIMESTAMP,
        Type::TimestampNtz => TIMESTAMP_NTZ,
        Type::Array(element) => DataType::List(Box::new(dtype_of(element))),
        Type::Struct(fields) => DataType::Struct(
            fields.iter().map(|(name, field)| Field::new(name.into(), dtype_of(field))).collect(),
        ),
    }
}

/// The type that Spark would read a column as from Parquet.
fn spark_type(dtype: &DataType) -> Result<DataType> {
    use DataType::*;
    Ok(match dtype {
        UInt8 => Int16,
        UInt16 => Int32,
        UInt32 => Int64,
        UInt64 => Decimal(20, 0),
        Float16 => Float32,
        Categorical(..) | Enum(..) => String,
        Datetime(_, zone) => Datetime(TimeUnit::Microseconds, zone.as_ref().map(|_| TimeZone::UTC)),
        List(element) | Array(element, _) => List(Box::new(spark_type(element)?)),
        Struct(fields) => Struct(
            fields
                .iter()
                .map(|field| Ok(Field::new(field.name.clone(), spark_type(&field.dtype)?)))
                .collect::<Result<_>>()?,
        ),
        Time | Duration(_) | Int128 | UInt128 | BinaryOffset => fail!(
            "has the type {}, which is not supported here; cast it with Polars first",
            coerce::name(dtype)
        ),
        other => other.clone(),
    })
}

fn in_spark_type(source: &PlSmallStr, dtype: &DataType) -> Result<Typed> {
    let (to, mut expr) = (spark_type(dtype)?, Expr::Column(source.clone()));
    if to != *dtype {
        let (from, target, field) = (dtype.clone(), to.clone(), Field::new(source.clone(), to.clone()));
        let has_other_units =
            dtype.clone().map_leaves(&mut |leaf| if leaf.is_datetime() { DataType::Null } else { leaf })
                != *dtype;
        let convert = move |column: Column| {
            let converted = column.strict_cast(&target)?;
            if has_other_units && !converted.cast(&from)?.equals_missing(&column) {
                return Err(through_polars(Error::msg(
                    "a timestamp does not fit Spark's microseconds; round it with Polars first",
                )));
            }
            Ok(converted)
        };
        expr = expr.map(convert, move |_, _| Ok(field.clone()));
    }
    Ok(Typed::input(to, source.clone(), expr))
}
