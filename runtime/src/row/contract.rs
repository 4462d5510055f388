//! What a row struct asks of a table: names, types, and where nulls may be.
#![allow(missing_docs)]

use lakeform_syntax::suggest::{did_you_mean, near_or_choices};
use polars::prelude::*;

use super::Row;
use super::values::elements;
use crate::error::{Result, bail};
use crate::schema::{holds, type_name};
use crate::text;

/// A column, a struct's field, or a list's element.
#[derive(Clone, Debug)]
pub struct Slot {
    name: &'static str,
    shape: Shape,
    is_optional: bool,
}

#[derive(Clone, Debug)]
pub enum Shape {
    Plain(DataType),
    /// Text that is one of these.
    Choice(&'static [&'static str]),
    List(Box<Slot>),
    Struct(Vec<Slot>),
}

enum Stray {
    Null,
    /// With the texts that are allowed.
    Text(String, &'static [&'static str]),
}

impl Slot {
    pub fn new(name: &'static str, shape: Shape, is_optional: bool) -> Self {
        Self { name, shape, is_optional }
    }

    fn field(&self) -> Field {
        Field::new(self.name.into(), self.shape.dtype())
    }

    fn refuses_some_value(&self) -> bool {
        !self.is_optional
            || match &self.shape {
                Shape::Plain(_) => false,
                Shape::Choice(_) => true,
                Shape::List(element) => element.refuses_some_value(),
                Shape::Struct(fields) => fields.iter().any(Self::refuses_some_value),
            }
    }

    /// The first forbidden value: its path below this slot, its row, and what it is.
    fn first_stray(&self, values: &Series) -> Result<Option<(String, usize, Stray)>> {
        let nth_row = |is_null: bool, n: usize| {
            let nulls = values.is_null();
            nulls
                .iter()
                .enumerate()
                .filter(|(_, found)| *found == Some(is_null))
                .nth(n)
                .map_or(0, |(row, _)| row)
        };
        if !self.is_optional && values.null_count() > 0 {
            return Ok(Some((String::new(), nth_row(true, 0), Stray::Null)));
        }
        match &self.shape {
            _ if values.dtype().is_null() => {}
            Shape::Plain(_) => {}
            Shape::Choice(names) => {
                let texts = values.cast(&DataType::String)?;
                let unknown = |(row, text): (usize, Option<&str>)| {
                    let text = text.filter(|text| !names.contains(text))?;
                    Some((String::new(), row, Stray::Text(text.to_owned(), names)))
                };
                return Ok(texts.str()?.iter().enumerate().find_map(unknown));
            }
            Shape::List(element) => {
                let (inner, lengths) = elements(values)?;
                if let Some((path, at, stray)) = element.first_stray(&inner)? {
                    let mut seen = 0;
                    let row = lengths.iter().position(|length| {
                        seen += length.unwrap_or(0);
                        seen > at
                    });
                    return Ok(Some((format!("[]{path}"), row.unwrap_or(0), stray)));
                }
            }
            Shape::Struct(fields) => {
                let present = values.drop_nulls();
                for field in fields {
                    if let Some((path, at, stray)) =
                        field.first_stray(&present.struct_()?.field_by_name(field.name)?)?
                    {
                        return Ok(Some((format!(".{}{path}", field.name), nth_row(false, at), stray)));
                    }
                }
            }
        }
        Ok(None)
    }
}

impl Shape {
    pub(super) fn dtype(&self) -> DataType {
        match self {
            Self::Plain(dtype) => dtype.clone(),
            Self::Choice(_) => DataType::String,
            Self::List(element) => DataType::List(Box::new(element.shape.dtype())),
            Self::Struct(fields) => DataType::Struct(fields.iter().map(Slot::field).collect()),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Direction {
    /// Columns that the struct lacks are passed over.
    Read,
    /// They would be lost.
    Write,
}

#[derive(Clone)]
pub(crate) struct Contract {
    name: &'static str,
    slots: Vec<Slot>,
}

impl Contract {
    pub fn of<R: Row>() -> Self {
        Self::new(R::NAME, R::slots())
    }

    pub fn new(name: &'static str, slots: Vec<Slot>) -> Self {
        Self { name, slots }
    }

    pub fn schema(&self) -> Schema {
        self.slots.iter().map(Slot::field).collect()
    }

    pub fn columns(&self) -> Vec<&'static str> {
        self.slots.iter().map(|slot| slot.name).collect()
    }

    /// The columns that [`require_filled`](Self::require_filled) looks at.
    pub fn guarded_columns(&self) -> Vec<&'static str> {
        self.guarded().map(|slot| slot.name).collect()
    }

    fn guarded(&self) -> impl Iterator<Item = &Slot> {
        self.slots.iter().filter(|slot| slot.refuses_some_value())
    }

    pub fn require_readable(&self, found: &Schema) -> Result<()> {
        self.require_fit(found, Direction::Read)
    }

    pub fn require_writable(&self, found: &Schema) -> Result<()> {
        self.require_fit(found, Direction::Write)
    }

    fn require_fit(&self, found: &Schema, direction: Direction) -> Result<()> {
        let mut misfits = Misfits { owner: self.name, direction, problems: Vec::new() };
        misfits.fields(&self.slots, &found.iter_fields().collect::<Vec<_>>(), "");
        match misfits.problems.as_slice() {
            [] => Ok(()),
            [only] => bail!(Schema, "{only}"),
            several => bail!(Schema, "the columns do not fit `{}`:\n  {}", self.name, several.join("\n  ")),
        }
    }

    /// Fails at a null where the struct has no `Option`, and at a text that its enum lacks.
    pub fn require_filled(&self, frame: &DataFrame, rows_before: usize) -> Result<()> {
        for slot in self.guarded() {
            let Some((path, row, stray)) =
                slot.first_stray(frame.column(slot.name)?.as_materialized_series())?
            else {
                continue;
            };
            let (column, row, owner) = (slot.name, text::number((rows_before + row + 1) as u64), self.name);
            match stray {
                Stray::Null => bail!(
                    InvalidData,
                    "column `{column}{path}` is null in row {row}, and `{owner}` has no `Option` there; make the field one, or \
                     fill or filter out the nulls"
                ),
                Stray::Text(found, names) => bail!(
                    InvalidData,
                    "column `{column}{path}` is {found:?} in row {row}, which the enum in `{owner}` lacks{}",
                    near_or_choices(&found, names.iter().copied())
                ),
            }
        }
        Ok(())
    }
}

struct Misfits {
    owner: &'static str,
    direction: Direction,
    problems: Vec<String>,
}

impl Misfits {
    fn fields(&mut self, slots: &[Slot], found: &[Field], prefix: &str) {
        let owner = self.owner;
        let names = || found.iter().map(|field| field.name.as_str());
        let strays = || names().filter(|name| slots.iter().all(|slot| slot.name != *name));
        for slot in slots {
            let path = format!("{prefix}{}", slot.name);
            match found.iter().find(|field| field.name == slot.name) {
                Some(field) => self.value(&slot.shape, &field.dtype, &path),
                None => {
                    let advice = match self.direction {
                        Direction::Read => near_or_choices(slot.name, strays()),
                        Direction::Write => did_you_mean(slot.name, strays()),
                    };
                    self.problems
                        .push(format!("`{owner}` needs a column `{path}`, and there is none{advice}"));
                }
            }
        }
        if self.direction == Direction::Write {
            let surplus =
                |name| format!("column `{prefix}{name}` is not in `{owner}`; drop it, or add the field");
            self.problems.extend(strays().map(surplus));
        }
    }

    fn value(&mut self, shape: &Shape, found: &DataType, path: &str) {
        use DataType::{Array, Datetime, List, Null, Struct};
        match (shape, found) {
            (_, Null) => {}
            (Shape::Struct(slots), Struct(fields)) => self.fields(slots, fields, &format!("{path}.")),
            (Shape::List(element), List(inner) | Array(inner, _)) => {
                self.value(&element.shape, inner, &format!("{path}[]"));
            }
            // `chrono` holds nanoseconds too.
            (Shape::Plain(Datetime(_, wanted)), Datetime(_, zone))
                if self.direction == Direction::Read && wanted.is_some() == zone.is_some() => {}
            (Shape::Choice(_), _) if holds(&DataType::String, found) => {}
            (Shape::Plain(wanted), _) if holds(wanted, found) => {}
            _ => self.problems.push(format!(
                "column `{path}` is {}, and `{}` has it as {}; change the field's type, or cast the column",
                type_name(found),
                self.owner,
                type_name(&shape.dtype())
            )),
        }
    }
}
