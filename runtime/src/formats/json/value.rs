//! One level of a JSON value. Numbers stay text, so that no digit is lost before the type is known.

use std::borrow::Cow;

use jiter::{Jiter, JiterError, JiterResult, Peek};

use crate::error::{Error, Result, error};

/// As deep as a table's columns may nest.
pub(super) const MAX_DEPTH: usize = 24;

/// The text of a whole value.
#[derive(Clone, Copy)]
pub(super) struct RawValue<'a>(pub &'a str);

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
