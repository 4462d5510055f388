//! What a table's schema becomes when rows of another schema are added to it.

use polars::prelude::{DataType, Field, Schema, TimeUnit};

use super::{Listed, type_name};
use crate::error::{Result, error};

/// The schema that holds both the table's rows and the new ones, with nothing lost.
pub(crate) fn widen(table: &Schema, new: &Schema) -> Result<Schema> {
    let refuse = |problem: String| {
        error!(
            Schema,
            "{problem}\n  the table: {}\n  new rows:  {}\nCast or rename the new rows to fit, or replace the table \
             (`build --full-refresh`, `import --mode replace`)",
            Listed(table),
            Listed(new)
        )
    };
    let mut widened = table.clone();
    for (name, dtype) in new.iter() {
        let common = match table.get(name) {
            Some(held) => common_type(held, dtype).ok_or_else(|| {
                let (held, given) = (type_name(held), type_name(dtype));
                refuse(format!("column `{name}` is {held} in the table and {given} in the new rows, and no type holds both without loss"))
            })?,
            None => match table.iter_names().find(|held| held.to_lowercase() == name.to_lowercase()) {
                Some(held) => return Err(refuse(format!("the new column `{name}` differs only in case from `{held}`"))),
                None => dtype.clone(),
            },
        };
        widened.insert(name.clone(), common);
    }
    if widened.len() == table.len() + new.len() && !table.is_empty() {
        return Err(refuse("the new rows have no column in common with the table".to_owned()));
    }
    Ok(widened)
}

/// Whether a column of type `held` takes every value of type `new` as it is.
pub(crate) fn holds(held: &DataType, new: &DataType) -> bool {
    common_type(held, new).as_ref() == Some(held)
}

/// The narrowest type that holds every value of both.
pub(crate) fn common_type(held: &DataType, new: &DataType) -> Option<DataType> {
    use DataType::*;
    let is_text = |dtype: &DataType| matches!(dtype, String | Categorical(..) | Enum(..));
    Some(match (held, new) {
        (Null, other) | (other, Null) => other.clone(),
        (List(a), List(b) | Array(b, _)) | (Array(a, _), List(b)) => List(Box::new(common_type(a, b)?)),
        (Array(a, width), Array(b, other)) if width == other => Array(Box::new(common_type(a, b)?), *width),
        (Struct(held), Struct(new)) => {
            let [held, new] = [held, new].map(|fields| fields.iter().cloned().collect::<Schema>());
            Struct(
                widen(&held, &new).ok()?.into_iter().map(|(name, dtype)| Field::new(name, dtype)).collect(),
            )
        }
        _ if held == new => held.clone(),
        _ if is_text(held) && is_text(new) => String,
        // An instant is the same in any zone. Nanoseconds span too few years to hold the other units.
        (Datetime(a, zone), Datetime(b, other))
            if zone.is_some() == other.is_some() && (a == b || ![a, b].contains(&&TimeUnit::Nanoseconds)) =>
        {
            Datetime(if a == b { *a } else { TimeUnit::Microseconds }, zone.clone())
        }
        _ => return common_number(Number::of(held)?, Number::of(new)?),
    })
}

#[derive(Clone, Copy)]
enum Number {
    /// `bits` leaves out the sign.
    Integer {
        bits: u32,
        signed: bool,
    },
    Float {
        mantissa: u32,
    },
    Decimal {
        whole_digits: usize,
        scale: usize,
    },
}

const UNSIGNED: [(u32, DataType); 5] = [
    (8, DataType::UInt8),
    (16, DataType::UInt16),
    (32, DataType::UInt32),
    (64, DataType::UInt64),
    (128, DataType::UInt128),
];
const SIGNED: [(u32, DataType); 5] = [
    (7, DataType::Int8),
    (15, DataType::Int16),
    (31, DataType::Int32),
    (63, DataType::Int64),
    (127, DataType::Int128),
];
const FLOATS: [(u32, DataType); 3] =
    [(11, DataType::Float16), (24, DataType::Float32), (53, DataType::Float64)];

impl Number {
    fn of(dtype: &DataType) -> Option<Self> {
        if let &DataType::Decimal(precision, scale) = dtype {
            return Some(Self::Decimal { whole_digits: precision.saturating_sub(scale), scale });
        }
        let bits = |family: &[(u32, DataType)]| {
            family.iter().find(|(_, member)| member == dtype).map(|(bits, _)| *bits)
        };
        bits(&UNSIGNED)
            .map(|bits| Self::Integer { bits, signed: false })
            .or_else(|| bits(&SIGNED).map(|bits| Self::Integer { bits, signed: true }))
            .or_else(|| bits(&FLOATS).map(|mantissa| Self::Float { mantissa }))
    }
}

fn common_number(a: Number, b: Number) -> Option<DataType> {
    use Number::*;
    let narrowest = |family: &[(u32, DataType)], needed: u32| {
        family.iter().find(|(bits, _)| *bits >= needed).map(|(_, dtype)| dtype.clone())
    };
    let decimal = |whole_digits: usize, scale: usize| {
        (whole_digits + scale <= 38).then_some(DataType::Decimal(whole_digits + scale, scale))
    };
    match (a, b) {
        (Integer { bits: a, signed: false }, Integer { bits: b, signed: false }) => {
            narrowest(&UNSIGNED, a.max(b))
        }
        (Integer { bits: a, .. }, Integer { bits: b, .. }) => narrowest(&SIGNED, a.max(b)),
        (Float { mantissa: a }, Float { mantissa: b } | Integer { bits: b, .. })
        | (Integer { bits: b, .. }, Float { mantissa: a }) => narrowest(&FLOATS, a.max(b)),
        (Decimal { whole_digits: a, scale }, Decimal { whole_digits: b, scale: other }) => {
            decimal(a.max(b), scale.max(other))
        }
        (Decimal { whole_digits, scale }, Integer { bits, .. })
        | (Integer { bits, .. }, Decimal { whole_digits, scale }) => {
            let digits = (u128::MAX >> (128 - bits)).ilog10() as usize + 1;
            decimal(whole_digits.max(digits), scale)
        }
        (Decimal { .. }, Float { .. }) | (Float { .. }, Decimal { .. }) => None,
    }
}
