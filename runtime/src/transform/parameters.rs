//! The settings that a run is given, and how they become the types that a body asks for.

use std::collections::{BTreeMap, BTreeSet};

use lakeform_syntax::suggest::did_you_mean;
use serde::de::value::MapDeserializer;
use serde::de::{DeserializeOwned, Deserializer, IntoDeserializer, Visitor};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::disk::Digest;
use crate::error::{Result, bail, error};
use crate::store::ParameterDigests;

const VARIABLE: &str = "TRANSFORM_PARAMETERS";

/// No `Debug`: a parameter may be a secret.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Parameters(BTreeMap<String, Parameter>);

#[derive(Clone, Serialize, Deserialize)]
enum Parameter {
    Typed(Value),
    /// From the command line, where `007` is text or a number according to who asks.
    Text(String),
}

impl Parameter {
    fn digest(&self) -> Digest {
        let text = match self {
            Self::Typed(value) => value.to_string(),
            // `--param n=5` is the same setting as `n = 5` in the file. In quotes, or as `null`, it is text.
            Self::Text(text) => {
                match serde_json::from_str::<Value>(text).map(|value| (value.to_string(), value)) {
                    Ok((plain, value)) if plain == *text && !value.is_string() && !value.is_null() => plain,
                    Err(_) if text.parse::<i64>().is_err() => Value::from(text.as_str()).to_string(),
                    _ => format!("text {text}"),
                }
            }
        };
        Digest::of_bytes(text.as_bytes())
    }
}

/// The parameters that a body has asked for, whether or not they are set.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct AskedParameters {
    pub all: bool,
    pub names: BTreeSet<String>,
}

impl Parameters {
    pub fn set_all(&mut self, values: Map<String, Value>) {
        self.0.extend(values.into_iter().map(|(name, value)| (name, Parameter::Typed(value))));
    }

    pub fn set_text(&mut self, name: String, text: String) {
        self.0.insert(name, Parameter::Text(text));
    }

    pub fn set_from_environment(&mut self) -> Result<()> {
        let text = std::env::var_os(VARIABLE).unwrap_or_default();
        if !text.as_encoded_bytes().trim_ascii().is_empty() {
            match serde_json::from_slice(text.as_encoded_bytes()) {
                Ok(Value::Object(values)) => self.set_all(values),
                Ok(_) => {
                    bail!(InvalidArgument, "{VARIABLE} must be a JSON object, such as {{\"limit\": 10}}")
                }
                Err(cause) => {
                    bail!(InvalidArgument, "{VARIABLE} is not JSON ({cause}); correct it or unset it")
                }
            }
        }
        Ok(())
    }

    /// What a checkpoint keeps in place of the values that a body asked for.
    pub fn digests(&self, asked: &AskedParameters) -> ParameterDigests {
        let all = self.0.keys().filter(|_| asked.all);
        let digest = |name: &String| (name.clone(), self.0.get(name).map(Parameter::digest));
        ParameterDigests { is_all: asked.all, by_name: asked.names.iter().chain(all).map(digest).collect() }
    }

    /// The names of those that a body asked for, and would now find otherwise.
    pub fn changed_since(&self, old: &ParameterDigests) -> Vec<String> {
        let asked = AskedParameters { all: old.is_all, names: old.by_name.keys().cloned().collect() };
        let mut new = self.digests(&asked).by_name;
        new.retain(|name, digest| old.by_name.get(name) != Some(digest));
        new.into_keys().collect()
    }

    pub fn are_on_command_line(&self) -> bool {
        self.0.values().any(|parameter| matches!(parameter, Parameter::Text(_)))
    }

    /// A warning for each `--param` that is not `asked` for, and is close to a name that is asked for and not set.
    pub fn misspelt(&self, asked: &BTreeSet<&str>) -> Vec<String> {
        let given = self
            .0
            .iter()
            .filter(|(name, value)| matches!(value, Parameter::Text(_)) && !asked.contains(name.as_str()));
        let warning = |(name, _): (&String, _)| {
            let near = did_you_mean(name, asked.iter().copied().filter(|name| !self.0.contains_key(*name)));
            (!near.is_empty()).then(|| format!("no transform asked for the parameter `{name}`{near}"))
        };
        given.filter_map(warning).collect()
    }

    /// A missing parameter is `None` for an `Option`, and otherwise an error that ends with `remedy`.
    pub fn get<T: DeserializeOwned>(&self, name: &str, remedy: &str) -> Result<T> {
        let Some(parameter) = self.0.get(name) else {
            return T::deserialize(Value::Null).map_err(|_| {
                let near = did_you_mean(name, self.0.keys().map(String::as_str));
                let advice = if near.is_empty() { format!("; {remedy}") } else { near };
                error!(NotFound, "the parameter `{name}` is not set{advice}")
            });
        };
        T::deserialize(Reader { name, parameter }).map_err(|cause| error!(InvalidArgument, "{cause}"))
    }

    pub fn get_all<T: DeserializeOwned>(&self) -> Result<T> {
        let entries = self.0.iter().map(|(name, parameter)| (name.as_str(), Reader { name, parameter }));
        T::deserialize(MapDeserializer::new(entries)).map_err(|cause| {
            error!(InvalidArgument, "the parameters do not fit `{}`: {cause}", std::any::type_name::<T>())
        })
    }
}

struct Reader<'a> {
    name: &'a str,
    parameter: &'a Parameter,
}

type Read<T> = std::result::Result<T, serde_json::Error>;

impl Reader<'_> {
    fn read<T>(self, wants_text: bool, read: impl FnOnce(Value) -> Read<T>) -> Read<T> {
        let value = match self.parameter {
            Parameter::Typed(value) => value.clone(),
            Parameter::Text(text) if wants_text => text.as_str().into(),
            Parameter::Text(text) => serde_json::from_str(text)
                .or_else(|_| text.parse::<i64>().map(Value::from))
                .unwrap_or_else(|_| text.as_str().into()),
        };
        let found = match &value {
            Value::Null => "null",
            Value::Bool(_) => "true or false",
            Value::Number(_) => "a number",
            Value::String(_) => "text",
            Value::Array(_) => "a list",
            Value::Object(_) => "a table",
        };
        read(value).map_err(|cause| {
            // serde quotes the value, which may be a secret; keep only what it expected.
            let cause = cause.to_string();
            let problem = match cause.rsplit_once(", expected ") {
                Some((_, expected)) => format!("is {found}, but must be {expected}"),
                None => format!("cannot be read: {cause}"),
            };
            serde::de::Error::custom(format_args!("the parameter `{}` {problem}", self.name))
        })
    }
}

impl IntoDeserializer<'_, serde_json::Error> for Reader<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

impl<'de> Deserializer<'de> for Reader<'_> {
    type Error = serde_json::Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        self.read(false, |value| value.deserialize_any(visitor))
    }

    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        self.read(true, |value| value.deserialize_str(visitor))
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_char<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Read<V::Value> {
        match self.parameter {
            Parameter::Typed(Value::Null) => visitor.visit_none(),
            _ => visitor.visit_some(self),
        }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &'static str, visitor: V) -> Read<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        name: &'static str,
        variants: &'static [&'static str],
        visitor: V,
    ) -> Read<V::Value> {
        self.read(false, |value| value.deserialize_enum(name, variants, visitor))
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 bytes byte_buf unit unit_struct seq tuple
        tuple_struct map struct identifier ignored_any
    }
}
