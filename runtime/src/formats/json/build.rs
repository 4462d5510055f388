//! Builds columns, nested or not, from JSON values.

use std::borrow::Cow;

use polars::prelude::*;
use polars_arrow::array::ListArray;
use polars_arrow::bitmap::MutableBitmap;
use polars_arrow::offset::Offsets;

use super::shape::Node;
use super::value::{RawValue, Value};
use crate::error::{Result, bail};
use crate::formats::cells::{Cell, ColumnBuilder, ColumnPlan};

pub(super) enum Builder<'a> {
    Leaf(ColumnBuilder<'a>),
    Empty(usize),
    List { elements: Box<Builder<'a>>, offsets: Offsets<i64>, validity: MutableBitmap },
    Struct(Fields<'a>, MutableBitmap),
}

pub(super) struct Fields<'a> {
    nodes: &'a PlIndexMap<String, Node>,
    builders: Vec<Builder<'a>>,
}

impl<'a> Fields<'a> {
    pub fn new(nodes: &'a PlIndexMap<String, Node>, plans: &'a [ColumnPlan]) -> Result<Self> {
        Ok(Self {
            nodes,
            builders: nodes.values().map(|node| Builder::new(node, plans)).collect::<Result<_>>()?,
        })
    }

    pub fn push(&mut self, entries: &[(Cow<str>, RawValue)]) -> Result<()> {
        let mut values = vec![None; self.builders.len()];
        for (name, value) in entries {
            let Some(at) = self.nodes.get_index_of(&**name) else {
                return changed();
            };
            values[at] = Some(*value);
        }
        self.builders.iter_mut().zip(values).try_for_each(|(builder, value)| builder.push(value))
    }

    pub fn finish(self) -> Result<Vec<Series>> {
        let named = self.builders.into_iter().zip(self.nodes.keys());
        named.map(|(builder, name)| Ok(builder.finish()?.with_name(name.into()))).collect()
    }
}

fn changed() -> Result<()> {
    bail!(InvalidData, "it changed while it was being read; import it again")
}

impl<'a> Builder<'a> {
    fn new(node: &'a Node, plans: &'a [ColumnPlan]) -> Result<Self> {
        let validity = MutableBitmap::new();
        Ok(match node {
            Node::Leaf(at) => Self::Leaf(ColumnBuilder::new(&plans[*at], 0)?),
            Node::Empty => Self::Empty(0),
            Node::List(element) => Self::List {
                elements: Box::new(Self::new(element, plans)?),
                offsets: Offsets::new(),
                validity,
            },
            Node::Struct(nodes) => Self::Struct(Fields::new(nodes, plans)?, validity),
        })
    }

    fn push(&mut self, raw: Option<RawValue>) -> Result<()> {
        match (self, raw.map_or(Ok(Value::Null), Value::of)?) {
            (Self::Empty(count), _) => *count += 1,
            (Self::Leaf(column), Value::Null) => column.push_null(),
            (Self::Leaf(column), value) => {
                let nested;
                let cell = match &value {
                    Value::Text(text) => Cell { text, is_quoted: true },
                    Value::Bare(text) => Cell { text, is_quoted: false },
                    _ => {
                        nested = raw.unwrap_or(RawValue("")).standard()?;
                        Cell { text: &nested, is_quoted: false }
                    }
                };
                column.extend(std::iter::once(cell)).map_err(|(_, error)| error)?;
            }
            (Self::List { offsets, validity, .. }, Value::Null) => {
                offsets.extend_constant(1);
                validity.push(false);
            }
            (Self::List { elements, offsets, validity }, Value::List(values)) => {
                values.iter().try_for_each(|value| elements.push(Some(*value)))?;
                offsets.try_push(values.len())?;
                validity.push(true);
            }
            (Self::Struct(fields, validity), Value::Null) => {
                fields.push(&[])?;
                validity.push(false);
            }
            (Self::Struct(fields, validity), Value::Object(entries)) => {
                fields.push(&entries)?;
                validity.push(true);
            }
            _ => return changed(),
        }
        Ok(())
    }

    fn finish(self) -> Result<Series> {
        Ok(match self {
            Self::Leaf(column) => column.finish()?,
            Self::Empty(count) => Series::new_null(PlSmallStr::EMPTY, count),
            Self::List { elements, offsets, validity } => {
                let elements = elements.finish()?.rechunk();
                let dtype = DataType::List(Box::new(elements.dtype().clone()));
                let values = elements.to_arrow(0, CompatLevel::newest());
                let layout = ListArray::<i64>::default_datatype(values.dtype().clone());
                let lists = ListArray::<i64>::try_new(layout, offsets.into(), values, validity.into())?;
                Series::from_arrow(PlSmallStr::EMPTY, Box::new(lists))?.strict_cast(&dtype)?
            }
            Self::Struct(fields, validity) => {
                let structs =
                    StructChunked::from_series(PlSmallStr::EMPTY, validity.len(), fields.finish()?.iter())?;
                structs.with_outer_validity(validity.into()).into_series()
            }
        })
    }
}
