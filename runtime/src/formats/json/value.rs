//! One level of a JSON value. Numbers stay text, so that no digit is lost before the type is known.

use std::borrow::Cow;

use jiter::{Jiter, JiterError, JiterResult, Peek};

use crate::error::{Error, Result, error};

/// As deep as a table's columns may nest.
pub(super) const MAX_DEPTH: usize = 24;

/// The text of a whole value.
#[derive(Clone, Copy)]
pub(super) struct RawValue<'a>(pub &'a str);

impl<'a> RawValue<'a> {
    /// The text, with what Python's three words stand for.
    pub fn standard(self) -> Result<Cow<'a, str>> {
        let (mut out, mut copied) = (String::new(), 0);
        self.visit_leaves(0, &mut |leaf| {
            let mended = match leaf {
                "NaN" => "null",
                "Infinity" => "\"inf\"",
                "-Infinity" => "\"-inf\"",
                _ => return,
            };
            let start = leaf.as_ptr().addr() - self.0.as_ptr().addr();
            out.extend([&self.0[copied..start], mended]);
            copied = start + leaf.len();
        })?;
        Ok(if copied == 0 { self.0.into() } else { (out + &self.0[copied..]).into() })
    }

    fn visit_leaves(self, depth: usize, visit: &mut impl FnMut(&'a str)) -> Result<()> {
        let value = Value::of(self)?;
        if !matches!(value, Value::List(_) | Value::Object(_)) {
            visit(self.0);
        }
        value.visit_leaves(depth, visit)
    }
}

pub(super) enum Value<'a> {
    Null,
    /// A number, `true` or `false`.
    Bare(&'a str),
    Text(Cow<'a, str>),
    List(Vec<RawValue<'a>>),
    Object(Vec<(Cow<'a, str>, RawValue<'a>)>),
}

impl<'a> Value<'a> {
    pub fn of(RawValue(text): RawValue<'a>) -> Result<Self> {
        Ok(match text.as_bytes() {
            // Python writes three words that JSON lacks. Its `NaN` is how pandas says missing.
            b"null" | b"NaN" => Self::Null,
            b"Infinity" => Self::Bare("inf"),
            b"-Infinity" => Self::Bare("-inf"),
            [b'"' | b'[' | b'{', ..] => Self::parse(text).map_err(invalid)?,
            _ => Self::Bare(text),
        })
    }

    /// Those of a list or an object, which must not nest too deep.
    pub fn visit_leaves(self, depth: usize, visit: &mut impl FnMut(&'a str)) -> Result<()> {
        let parts = match self {
            Self::List(_) | Self::Object(_) if depth > MAX_DEPTH => return Err(too_deep()),
            Self::List(values) => values,
            Self::Object(entries) => entries.into_iter().map(|(_, value)| value).collect(),
            _ => Vec::new(),
        };
        parts.into_iter().try_for_each(|part| part.visit_leaves(depth + 1, visit))
    }

    fn parse(text: &'a str) -> JiterResult<Self> {
        let mut parser = Jiter::new(text.as_bytes()).with_allow_inf_nan();
        let next_raw = |parser: &mut Jiter| {
            let (first, start) = (parser.peek()?, parser.current_index());
            parser.known_skip(first).map(|()| RawValue(&text[start..parser.current_index()]))
        };
        // The parser lends a string from `text`, unless it had escapes.
        let kept = |lent: &str| {
            let start = lent.as_ptr().addr().wrapping_sub(text.as_ptr().addr());
            let borrowed = text.get(start..).and_then(|rest| rest.get(..lent.len()));
            borrowed.map_or_else(|| Cow::Owned(lent.to_owned()), Cow::Borrowed)
        };
        Ok(match parser.peek()? {
            Peek::Array => {
                let (mut values, mut next) = (Vec::new(), parser.known_array()?);
                while next.is_some() {
                    values.push(next_raw(&mut parser)?);
                    next = parser.array_step()?;
                }
                Self::List(values)
            }
            Peek::Object => {
                let (mut entries, mut next) = (Vec::new(), parser.known_object()?.map(kept));
                while let Some(key) = next {
                    entries.push((key, next_raw(&mut parser)?));
                    next = parser.next_key()?.map(kept);
                }
                Self::Object(entries)
            }
            _ => Self::Text(kept(parser.next_str()?)),
        })
    }
}

pub(super) fn invalid(cause: JiterError) -> Error {
    error!(InvalidData, "this is not JSON ({}); correct it", cause.error_type)
}

pub(super) fn too_deep() -> Error {
    error!(InvalidData, "an object nests at most {MAX_DEPTH} deep; is one left open?")
}
