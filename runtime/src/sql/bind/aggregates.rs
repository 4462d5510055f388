//! Aggregates, each as a formula over Polars' own. The same formula serves a group and a window.

use std::rc::Rc;

use lakeform_syntax::spark::SortKey;
use polars::prelude::*;

use super::expressions::call_as;
use crate::error::Result;
use crate::expression::decimal::{self, MAX_PRECISION};
use crate::expression::result_type;
use crate::sql::functions::{require_count, type_name};
use crate::sql::relation::Reduction;
use crate::sql::scalar::Scalar;

pub const NAMES: &str = "any_value arg_max arg_min array_agg avg bool_and bool_or corr count count_if countif covar \
    covar_pop covar_samp every first first_value group_concat last list listagg max max_by mean median min min_by mode \
    percentile_cont percentile_disc quantile quantile_cont quantile_disc stddev stddev_pop stddev_samp stdev stdev_samp \
    string_agg sum total var var_pop var_samp variance";

/// A reduction that a window can compute over frames is named here as `expression`'s windows name it.
pub struct Primitive {
    pub label: String,
    pub reduction: Reduction,
}

/// Gives the column that will hold a reduction.
pub type Reducer<'r> = dyn FnMut(Primitive) -> Result<Scalar> + 'r;

/// A call's arguments and clauses, bound.
pub struct Aggregate {
    pub name: String,
    pub arguments: Vec<Scalar>,
    pub is_distinct: bool,
    pub filter: Option<Scalar>,
    pub order: Vec<(Scalar, SortKey)>,
    pub limit: Option<u64>,
}

pub fn is_present(value: &Scalar) -> Result<Scalar> {
    Scalar::call("is null", [value.clone()])?.negated()
}

pub fn both(first: Option<Scalar>, second: Scalar) -> Result<Scalar> {
    Scalar::call("all of", first.into_iter().chain([second]).collect::<Vec<_>>())
}

fn only_if(condition: Scalar, value: Scalar) -> Result<Scalar> {
    Scalar::call("case when", [condition, value])
}

fn is_positive(count: Scalar) -> Result<Scalar> {
    Scalar::call(">", [count, Scalar::whole(0)])
}

pub fn primitive(
    label: &str,
    inputs: Vec<Scalar>,
    build: impl Fn(&[Expr]) -> Expr + 'static,
) -> Result<Primitive> {
    let schema: Schema = inputs
        .iter()
        .enumerate()
        .map(|(at, input)| Field::new(at.to_string().into(), input.dtype().clone()))
        .collect();
    let dtype =
        result_type(&build(&schema.iter_names_cloned().map(Expr::Column).collect::<Vec<_>>()), &schema)?;
    let kind = label.split(' ').next().unwrap_or_default();
    let is_exact =
        matches!(kind, "count" | "min" | "max" | "quantile") || (kind == "sum" && !dtype.is_float());
    let reduction = Reduction {
        inputs,
        build: Rc::new(build),
        dtype,
        is_count: kind == "count",
        follows_order: !is_exact,
    };
    Ok(Primitive { label: label.to_owned(), reduction })
}

pub fn row_count() -> Result<Primitive> {
    primitive("count", Vec::new(), |_| len().cast(DataType::Int64))
}

impl Aggregate {
    pub fn plain(name: &str, arguments: Vec<Scalar>) -> Self {
        Self {
            name: name.into(),
            arguments,
            is_distinct: false,
            filter: None,
            order: Vec::new(),
            limit: None,
        }
    }

    pub fn value(mut self, reducer: &mut Reducer) -> Result<Scalar> {
        let name = self.name.clone();
        self.formula(&name, reducer).map_err(|error| error.prefixed(format_args!("`{name}`")))
    }

    /// For what passes over nulls: the rows that the filter drops become null.
    fn reduce(
        &self,
        reducer: &mut Reducer,
        label: &str,
        value: &Scalar,
        build: fn(Expr) -> Expr,
    ) -> Result<Scalar> {
        let value = if value.dtype().is_null() { value.cast(&DataType::Int32)? } else { value.clone() };
        let value = self.filter.clone().map_or(Ok(value.clone()), |filter| only_if(filter, value))?;
        reducer(match self.is_distinct && !matches!(label, "min" | "max") {
            true => primitive(&format!("{label} distinct"), vec![value], move |inputs| {
                build(inputs[0].clone().unique())
            })?,
            false => primitive(label, vec![value], move |inputs| build(inputs[0].clone()))?,
        })
    }

    /// For what sees nulls and order: all the values, as a list. Polars' own sort within a filtered group can fail.
    fn listed(&self, reducer: &mut Reducer, value: &Scalar) -> Result<Scalar> {
        let typed = |value: &Scalar| match value.dtype() {
            DataType::Null => value.cast(&DataType::Int32),
            _ => Ok(value.clone()),
        };
        let imploded = |inputs: &[Expr]| inputs[0].clone().implode(true);
        if self.is_plain() {
            return reducer(primitive("list", vec![typed(value)?], imploded)?);
        }
        let is_kept = self.filter.clone().unwrap_or_else(|| Scalar::truth(true));
        let mut fields = vec![Scalar::text("kept"), is_kept.clone()];
        for (at, field) in [value].into_iter().chain(self.order.iter().map(|(key, _)| key)).enumerate() {
            fields.extend([Scalar::text(&at.to_string()), typed(&only_if(is_kept.clone(), field.clone())?)?]);
        }
        let rows = reducer(primitive("list", vec![Scalar::call("named_struct", fields)?], imploded)?)?;
        let limit = Scalar::whole(self.limit.and_then(|limit| limit.try_into().ok()).unwrap_or(i64::MAX));
        let directions = self.order.iter().flat_map(|(_, key)| [key.is_descending, key.has_nulls_last]);
        let flags = [self.is_distinct].into_iter().chain(directions).map(Scalar::truth);
        Scalar::call("arranged from", [rows, limit].into_iter().chain(flags).collect::<Vec<_>>())
    }

    fn is_plain(&self) -> bool {
        self.order.is_empty() && self.filter.is_none() && !self.is_distinct && self.limit.is_none()
    }

    fn one_end(&self, reducer: &mut Reducer, value: &Scalar, is_last: bool) -> Result<Scalar> {
        match is_last {
            _ if !self.is_plain() => {
                let place = Scalar::whole(if is_last { -1 } else { 1 });
                Scalar::call("list_extract", [self.listed(reducer, value)?, place])
            }
            true => self.reduce(reducer, "last_value", value, Expr::last),
            false => self.reduce(reducer, "first_value", value, Expr::first),
        }
    }

    fn count(&self, reducer: &mut Reducer, value: &Scalar) -> Result<Scalar> {
        self.reduce(reducer, "count", value, |values| values.count().cast(DataType::Int64))
    }

    /// Exact for exact values, in a type that is wide enough or else refused. Zero for no values.
    fn total(&self, reducer: &mut Reducer, value: &Scalar) -> Result<Scalar> {
        let (digits, scale) = decimal::digits(value.dtype());
        let wide = match value.dtype() {
            DataType::Duration(_) => {
                let total = self.total(reducer, &value.cast(&DataType::Int64)?)?;
                return total.cast(&DataType::Int64)?.cast(value.dtype());
            }
            dtype if dtype.is_float() => DataType::Float64,
            DataType::Decimal(..) => DataType::Decimal(MAX_PRECISION, scale),
            DataType::Boolean | DataType::Null => DataType::Int64,
            dtype
                if dtype.is_integer()
                    && digits <= 10
                    && size_of::<IdxSize>() == 4
                    && *dtype != DataType::UInt32 =>
            {
                DataType::Int64
            }
            dtype if dtype.is_integer() => DataType::Int128,
            other => fail!("it needs numbers, not {}; cast the value", type_name(other)),
        };
        let total = self.reduce(reducer, "sum", &value.cast(&wide)?, Expr::sum)?;
        if wide.is_float() || digits + 10 <= MAX_PRECISION {
            return Ok(total);
        }
        // Only a value that could overflow counts, so that removing an ordinary one leaves this maximum as it is.
        let limit = Int128Chunked::from_vec(PlSmallStr::EMPTY, vec![10i128.pow(MAX_PRECISION as u32 - 10)]);
        let limit = match wide {
            DataType::Decimal(precision, scale) => {
                limit.into_decimal_unchecked(precision, scale).into_series()
            }
            _ => limit.into_series(),
        };
        let size = Scalar::call("abs", [value.cast(&wide)?])?;
        let is_large = Scalar::call(">=", [size.clone(), Scalar::constant(limit)])?;
        let large = Scalar::call("if", [is_large, size, Scalar::null(&wide)])?;
        let largest = self.reduce(reducer, "max", &large, Expr::max)?;
        Scalar::call("checked sum", [total, largest, self.count(reducer, value)?])
    }

    /// Polars passes over NaN, which here is above every number.
    fn extreme(&self, reducer: &mut Reducer, value: &Scalar, is_greatest: bool) -> Result<Scalar> {
        if value.dtype().is_nested() {
            let order = vec![(value.clone(), SortKey { is_descending: is_greatest, has_nulls_last: true })];
            let sorted = Self { order, filter: self.filter.clone(), ..Self::plain("first", Vec::new()) };
            return sorted.one_end(reducer, value, false);
        }
        if !is_greatest {
            return self.reduce(reducer, "min", value, Expr::min);
        }
        let greatest = self.reduce(reducer, "max", value, Expr::max)?;
        if !value.dtype().is_float() {
            return Ok(greatest);
        }
        let has_nan = self.reduce(reducer, "max", &Scalar::call("isnan", [value.clone()])?, Expr::max)?;
        Scalar::call(
            "if",
            [
                has_nan,
                Scalar::constant(Series::new(PlSmallStr::EMPTY, [f64::NAN])).cast(value.dtype())?,
                greatest,
            ],
        )
    }

    fn formula(&mut self, name: &str, reducer: &mut Reducer) -> Result<Scalar> {
        use DataType::*;
        let (least, most) = match name {
            "count" => (0, 1),
            "string_agg" | "listagg" | "group_concat" => (1, 2),
            "corr" | "arg_max" | "arg_min" | "max_by" | "min_by" => (2, 2),
            _ if name.starts_with("covar") || name.contains("tile") => (2, 2),
            _ => (1, 1),
        };
        require_count(self.arguments.len(), least, most)?;
        if self.limit.is_some()
            && !matches!(name, "array_agg" | "list" | "string_agg" | "listagg" | "group_concat")
        {
            fail!("it takes no `LIMIT`");
        }
        let Some(value) = self.arguments.first().cloned() else {
            let rows = if self.filter.is_some() {
                self.count(reducer, &Scalar::truth(true))?
            } else {
                reducer(row_count()?)?
            };
            return Ok(rows.shown_as(IDX_DTYPE));
        };
        let (dtype, shown) = (value.dtype().clone(), value.shown().clone());
        let shown_float = if shown == Float32 || shown.is_duration() { shown.clone() } else { Float64 };
        let as_double = |value: &Scalar| match value.dtype() {
            dtype if dtype.is_numeric() || dtype.is_bool() || dtype.is_null() => value.cast(&Float64),
            other => fail!("it needs numbers, not {}; cast the value", type_name(other)),
        };
        Ok(match name {
            "count" => self.count(reducer, &value)?.shown_as(IDX_DTYPE),
            "count_if" | "countif" => {
                let trues = self.count(reducer, &only_if(value.clone(), Scalar::truth(true))?)?;
                only_if(is_positive(self.count(reducer, &value)?)?, trues)?
            }
            "sum" | "total" => {
                let mut total = self.total(reducer, &value)?;
                if total.dtype() == &Int128 && !matches!(shown, Int128 | UInt128) {
                    total = total.shown_as(if shown == UInt64 { UInt64 } else { Int64 });
                }
                let shown = match shown {
                    Boolean => IDX_DTYPE,
                    Int32 | UInt32 | Float32 | Float64 | Duration(_) => shown,
                    _ => total.shown().clone(),
                };
                let zero_if_none =
                    || Scalar::call("coalesce", [total.clone(), Scalar::whole(0).cast(total.dtype())?]);
                if name == "sum" {
                    only_if(is_positive(self.count(reducer, &value)?)?, total.clone())
                } else {
                    zero_if_none()
                }?
                .shown_as(shown)
            }
            "avg" | "mean" if dtype.is_temporal() => self.reduce(reducer, "mean", &value, Expr::mean)?,
            "avg" | "mean" => {
                let count = Scalar::call("nullif", [self.count(reducer, &value)?, Scalar::whole(0)])?;
                Scalar::call("/", [self.total(reducer, &value)?, count])?.shown_as(shown_float)
            }
            "min" | "max" => self.extreme(reducer, &value, name == "max")?.shown_as(shown),
            "bool_and" | "every" | "bool_or" => {
                self.extreme(reducer, &Scalar::call("all of", [value])?, name == "bool_or")?
            }
            _ if name.starts_with("std") || name.starts_with("var") => {
                let variance = match name.ends_with("pop") {
                    true => self.reduce(reducer, "var_pop", &as_double(&value)?, |values| values.var(0))?,
                    false => self.reduce(reducer, "var_samp", &as_double(&value)?, |values| values.var(1))?,
                };
                let result =
                    if name.starts_with("std") { Scalar::call("sqrt", [variance])? } else { variance };
                if name.starts_with("std") || shown == Float32 {
                    result.shown_as(shown_float)
                } else {
                    result
                }
            }
            "corr" | "covar" | "covar_pop" | "covar_samp" => {
                self.covariance(name, reducer, [as_double(&value)?, as_double(&self.arguments[1])?])?
            }
            "median" | "quantile" | "quantile_cont" | "quantile_disc" | "percentile_cont"
            | "percentile_disc" => {
                let is_discrete = name.ends_with("disc") || name == "quantile";
                let result = self.quantile(
                    reducer,
                    if dtype.is_numeric() && !is_discrete { as_double(&value)? } else { value },
                    is_discrete,
                )?;
                if dtype.is_numeric() { result.shown_as(shown_float) } else { result }
            }
            "mode" => {
                let commonest = |values: Expr| values.drop_nulls().mode(true).first();
                self.reduce(reducer, "mode", &value, commonest)?.shown_as(shown)
            }
            "first" | "first_value" => self.one_end(reducer, &value, false)?.shown_as(shown),
            "last" => self.one_end(reducer, &value, true)?.shown_as(shown),
            "any_value" | "arg_max" | "arg_min" | "max_by" | "min_by" => {
                for argument in &self.arguments {
                    self.filter = Some(both(self.filter.take(), is_present(argument)?)?);
                }
                let key = SortKey { is_descending: name.contains("max"), has_nulls_last: true };
                self.order.splice(..0, self.arguments.get(1).map(|by| (by.clone(), key)));
                self.one_end(reducer, &value, false)?.shown_as(shown)
            }
            "array_agg" | "list" => {
                let list = self.listed(reducer, &value)?;
                only_if(is_positive(Scalar::call("array_length", [list.clone()])?)?, list)?
                    .shown_as(List(Box::new(shown)))
            }
            _ => {
                let separator = self.arguments.get(1).cloned().unwrap_or_else(|| Scalar::text(","));
                if separator.as_constant().is_none() {
                    fail!("the separator must be a constant");
                }
                let text = value.displayed()?.cast(&String)?;
                let list = self.listed(reducer, &text)?;
                only_if(
                    is_positive(self.count(reducer, &text)?)?,
                    call_as(name, "array_to_string", [list, separator])?,
                )?
            }
        })
    }

    fn covariance(&mut self, name: &str, reducer: &mut Reducer, pair: [Scalar; 2]) -> Result<Scalar> {
        if self.is_distinct {
            fail!("it takes no `DISTINCT`");
        }
        let counts = both(Some(both(self.filter.take(), is_present(&pair[0])?)?), is_present(&pair[1])?)?;
        let pair =
            pair.into_iter().map(|value| only_if(counts.clone(), value)).collect::<Result<Vec<_>>>()?;
        let lost = u8::from(name != "covar_pop" && name != "corr");
        let has_enough = Scalar::call(">", [self.count(reducer, &pair[0])?, Scalar::whole(lost.into())])?;
        let is_correlation = name == "corr";
        let build = move |pair: &[Expr]| match is_correlation {
            true => pearson_corr(pair[0].clone(), pair[1].clone()),
            false => cov(pair[0].clone(), pair[1].clone(), lost),
        };
        only_if(has_enough, reducer(primitive(name, pair, build)?)?)
    }

    fn quantile(&self, reducer: &mut Reducer, value: Scalar, is_discrete: bool) -> Result<Scalar> {
        let fraction = self.arguments.get(1).map(|fraction| fraction.cast(&DataType::Float64)).transpose()?;
        let fraction = fraction.map_or(Some(0.5), |fraction| fraction.as_constant()?.f64().ok()?.get(0));
        let Some(fraction) = fraction.filter(|fraction| (0.0..=1.0).contains(fraction)) else {
            fail!("the fraction must be a constant from 0 to 1")
        };
        let is_discrete = is_discrete || !(value.dtype().is_float() || value.dtype().is_temporal());
        let value = if value.dtype().is_null() { value.cast(&DataType::Float64)? } else { value };
        let (value, is_distinct) = (
            self.filter.clone().map_or(Ok(value.clone()), |filter| only_if(filter, value))?,
            self.is_distinct,
        );
        reducer(primitive(
            &format!("quantile {fraction} {is_discrete} {is_distinct}"),
            vec![value],
            move |inputs| {
                let values = if is_distinct { inputs[0].clone().unique() } else { inputs[0].clone() };
                if !is_discrete {
                    return values.quantile(lit(fraction), QuantileMethod::Linear);
                }
                // Polars' own would turn every value into a double. As doubles, 25 times 0.28 is a little over 7.
                let place = (values.clone().count().cast(DataType::Float64)
                    * lit(fraction * (1.0 - 4.0 * f64::EPSILON)))
                .ceil()
                .cast(DataType::Int64)
                    - lit(1);
                values
                    .sort(SortOptions::new().with_nulls_last(true))
                    .slice(place.clip_min(lit(0i64)), lit(1))
                    .first()
            },
        )?)
    }
}
