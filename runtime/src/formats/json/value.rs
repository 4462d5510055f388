//! One level of a JSON value. Numbers stay text, so that no digit is lost before the type is known.

use std::borrow::Cow;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::objects::Object;
use crate::error::{Error, Result, error};

pub(super) enum Value<'a> {
    Null,
    /// A number, `true` or `false`.
    Bare(&'a str),
    Text(Cow<'a, str>),
    List(Vec<&'a RawValue>),
    Object(Vec<(Text<'a>, &'a RawValue)>),
}

#[derive(serde::Deserialize)]
pub(super) struct Text<'a>(#[serde(borrow)] pub Cow<'a, str>);

struct Entries<'a>(Vec<(Text<'a>, &'a RawValue)>);

impl<'a> Deserialize<'a> for Entries<'a> {
    fn deserialize<D: Deserializer<'a>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Self(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Entries<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(entry) = map.next_entry()? {
            self.0.push(entry);
        }
        Ok(self)
    }
}

impl<'a> Value<'a> {
    pub fn of_object(object: &'a Object) -> Result<Self> {
        Self::read(&object.text).map_err(|cause| {
            let line = object.line + (cause.line() as u64).saturating_sub(1);
            invalid(&cause).within(format_args!("line {line}, column {}", cause.column()))
        })
    }

    pub fn of(raw: &'a RawValue) -> Result<Self> {
        Self::read(raw.get()).map_err(|cause| invalid(&cause))
    }

    fn read(text: &'a str) -> serde_json::Result<Self> {
        Ok(match text.as_bytes().first() {
            Some(b'n') => Self::Null,
            Some(b'"') => Self::Text(serde_json::from_str::<Text>(text)?.0),
            Some(b'[') => Self::List(serde_json::from_str(text)?),
            Some(b'{') => Self::Object(serde_json::from_str::<Entries>(text)?.0),
            _ => Self::Bare(text),
        })
    }
}

fn invalid(cause: &serde_json::Error) -> Error {
    let message = cause.to_string();
    error!(
        InvalidData,
        "this is not JSON ({}); correct it",
        message.split(" at line ").next().unwrap_or_default()
    )
}
