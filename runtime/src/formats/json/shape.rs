//! How a file's objects nest.

use polars::prelude::{DataType, PlIndexMap};

use super::value::{MAX_DEPTH, Value, too_deep};
use crate::error::{Result, bail};
use crate::formats::cells::{Cell, Evidence, Leaf, Target, Vocabulary};

const MAX_FIELDS: usize = 10_000;

#[derive(Default)]
pub(super) enum Shape {
    /// Only null, or `{}`.
    #[default]
    Unknown,
    Scalar(Box<Evidence>),
    List(Box<Shape>),
    /// With each field, the number of the last object that had it.
    Struct(PlIndexMap<String, (Shape, u64)>),
    /// Of several shapes, so it is kept as JSON text.
    Mixed,
}

pub(super) struct Looking<'a> {
    pub vocabulary: &'a Vocabulary,
    pub line: u64,
    pub objects: u64,
    pub fields: usize,
}

impl Shape {
    /// A row has the depth 0.
    pub fn see(&mut self, value: Value, depth: usize, looking: &mut Looking) -> Result<()> {
        if depth > MAX_DEPTH && matches!(value, Value::List(_) | Value::Object(_)) {
            return Err(too_deep());
        }
        if let Self::Unknown = self {
            *self = match &value {
                Value::Null => return Ok(()),
                Value::Bare(_) | Value::Text(_) => Self::Scalar(Box::default()),
                Value::List(_) => Self::List(Box::default()),
                Value::Object(_) => Self::Struct(PlIndexMap::default()),
            };
        }
        match (&mut *self, value) {
            (_, Value::Null) => {}
            (Self::Scalar(evidence), Value::Bare(text)) => {
                evidence.see(Cell { text, is_quoted: false }, looking.vocabulary, || looking.line);
            }
            (Self::Scalar(evidence), Value::Text(text)) => {
                evidence.see(Cell { text: &text, is_quoted: true }, looking.vocabulary, || looking.line);
            }
            (Self::List(element), Value::List(values)) => {
                values
                    .into_iter()
                    .try_for_each(|value| element.see(Value::of(value)?, depth + 1, looking))?;
            }
            (Self::Struct(fields), Value::Object(entries)) => {
                looking.objects += 1;
                let object = looking.objects;
                for (name, value) in entries {
                    let at = fields.get_index_of(&*name).unwrap_or_else(|| {
                        looking.fields += 1;
                        fields.insert_full(name.to_string(), Default::default()).0
                    });
                    let (shape, last_object) = &mut fields[at];
                    if std::mem::replace(last_object, object) == object {
                        bail!(
                            InvalidData,
                            "an object has the key `{}` twice; remove one",
                            crate::formats::excerpt(&name)
                        );
                    }
                    if looking.fields > MAX_FIELDS {
                        bail!(
                            InvalidData,
                            "the objects have more than {MAX_FIELDS} different keys; put ids in values, not in keys"
                        );
                    }
                    shape.see(Value::of(value)?, depth + 1, looking)?;
                }
            }
            (_, value) => {
                *self = Self::Mixed;
                value.visit_leaves(depth, &mut |_| {})?;
            }
        }
        Ok(())
    }

    /// Settles the nesting of the column or field at `path`, and adds its scalars to `leaves`.
    pub fn into_node(self, path: String, target: Target, leaves: &mut Vec<Leaf>) -> Node {
        let wants_text = target.fixed().is_some_and(DataType::is_string);
        let (evidence, target) = match self {
            Self::Scalar(evidence) => (*evidence, target),
            Self::List(element) if !wants_text => {
                let inner = target.map(DataType::inner_dtype);
                return Node::List(Box::new(element.into_node(format!("{path}[]"), inner, leaves)));
            }
            Self::Struct(fields) if !wants_text && !fields.is_empty() => {
                let nodes = fields.into_iter().map(|(name, (shape, _))| {
                    let inner = target.map(|dtype| match dtype {
                        DataType::Struct(fields) => {
                            fields.iter().find(|field| field.name == name).map(|field| &field.dtype)
                        }
                        _ => None,
                    });
                    let node = shape.into_node(format!("{path}.{name}"), inner, leaves);
                    (name, node)
                });
                return Node::Struct(nodes.collect());
            }
            // Null fits any type, so the table's own need not be one that text can give.
            Self::Unknown => (
                Evidence::default(),
                target.map(|dtype| Some(dtype).filter(|dtype| !dtype.is_nested() && !dtype.is_binary())),
            ),
            Self::Struct(fields) if fields.is_empty() && !wants_text => return Node::Empty,
            _ => (Evidence::default(), Target::Given(DataType::String)),
        };
        leaves.push(Leaf { name: path, evidence, target });
        Node::Leaf(leaves.len() - 1)
    }
}

/// A shape whose scalars are numbered.
pub(super) enum Node {
    Leaf(usize),
    /// An object that never has a key.
    Empty,
    List(Box<Node>),
    Struct(PlIndexMap<String, Node>),
}
