//! How our types are kept in the catalog, which has only integers and text.

use std::fmt::Display;
use std::sync::Arc;

use chrono::{DateTime, Utc};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::files::FileRole;
use super::ids::{FileId, FilePosition, LineId, SchemaId};
use crate::disk::Digest;
use crate::error::{Error, Result, error};
use crate::handle::{Branch, FilePath, Handle, SnapshotId};
use crate::store::{CheckpointId, DatasetId, DatasetKind, MoveId, Operation};

/// A null has a type too, since PostgreSQL asks for it.
#[derive(Clone)]
pub enum Value {
    Integer(Option<i64>),
    Text(Option<String>),
}

impl Value {
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Integer(None) | Self::Text(None))
    }

    fn text(&self) -> Result<&str> {
        match self {
            Self::Text(Some(text)) => Ok(text),
            _ => Err(damaged("a text is missing")),
        }
    }
}

pub fn damaged(cause: impl Display) -> Error {
    error!(Damaged, "the catalog is damaged ({cause}); restore it from a backup")
}

pub struct Row(pub Vec<Value>);

impl Row {
    pub fn get<T: FromValue>(&self, column: usize) -> Result<T> {
        T::from_value(self.0.get(column).ok_or_else(|| damaged("a column is missing"))?)
    }
}

macro_rules! read_as_tuples {
    ($(($($name:ident $column:literal),*))*) => {$(
        impl<$($name: FromValue),*> TryFrom<&Row> for ($($name,)*) {
            type Error = Error;

            fn try_from(row: &Row) -> Result<Self> {
                Ok(($(row.get::<$name>($column)?,)*))
            }
        }
    )*};
}

read_as_tuples! {
    (A 0, B 1)
    (A 0, B 1, C 2)
    (A 0, B 1, C 2, D 3)
    (A 0, B 1, C 2, D 3, E 4)
    (A 0, B 1, C 2, D 3, E 4, F 5)
    (A 0, B 1, C 2, D 3, E 4, F 5, G 6)
}

pub trait ToValue {
    fn to_value(&self) -> Result<Value>;

    fn null() -> Value
    where
        Self: Sized,
    {
        Value::Text(None)
    }
}

pub trait FromValue: Sized {
    fn from_value(value: &Value) -> Result<Self>;
}

impl<T: ToValue> ToValue for &T {
    fn to_value(&self) -> Result<Value> {
        T::to_value(self)
    }

    fn null() -> Value {
        T::null()
    }
}

impl<T: ToValue> ToValue for Option<T> {
    fn to_value(&self) -> Result<Value> {
        self.as_ref().map_or_else(|| Ok(T::null()), T::to_value)
    }

    fn null() -> Value {
        T::null()
    }
}

impl<T: FromValue> FromValue for Option<T> {
    fn from_value(value: &Value) -> Result<Self> {
        (!value.is_null()).then(|| T::from_value(value)).transpose()
    }
}

impl ToValue for &str {
    fn to_value(&self) -> Result<Value> {
        Ok(Value::Text(Some((*self).to_owned())))
    }
}

impl ToValue for String {
    fn to_value(&self) -> Result<Value> {
        self.as_str().to_value()
    }
}

impl FromValue for String {
    fn from_value(value: &Value) -> Result<Self> {
        value.text().map(str::to_owned)
    }
}

impl FromValue for Arc<str> {
    fn from_value(value: &Value) -> Result<Self> {
        value.text().map(Self::from)
    }
}

/// A value kept as JSON text.
pub struct Json<T>(pub T);

impl<T: Serialize> ToValue for Json<T> {
    fn to_value(&self) -> Result<Value> {
        Ok(Value::Text(Some(serde_json::to_string(&self.0).map_err(Error::other)?)))
    }
}

impl<T: DeserializeOwned> FromValue for Json<T> {
    fn from_value(value: &Value) -> Result<Self> {
        serde_json::from_str(value.text()?).map(Self).map_err(damaged)
    }
}

macro_rules! kept_as_text {
    ($($name:ty => |$value:ident| $text:expr),* $(,)?) => {$(
        impl ToValue for $name {
            fn to_value(&self) -> Result<Value> {
                let $value = self;
                $text.to_value()
            }
        }

        impl FromValue for $name {
            fn from_value(value: &Value) -> Result<Self> {
                serde_json::from_value(value.text()?.into()).map_err(damaged)
            }
        }
    )*};
}

kept_as_text! {
    Handle => |handle| handle.as_str(),
    Branch => |branch| branch.as_str(),
    FilePath => |path| path.as_str(),
    Digest => |digest| digest.0.as_str(),
    DatasetId => |id| id.0.as_str(),
    DatasetKind => |kind| kind.name(),
    FileRole => |role| role.name(),
    Operation => |operation| operation.name(),
}

/// Milliseconds since 1970.
pub struct Instant(pub DateTime<Utc>);

/// Each way gives `None` for what is out of range.
macro_rules! kept_as_integer {
    ($($name:ty => |$value:ident| $number:expr, $back:expr;)*) => {$(
        impl ToValue for $name {
            fn to_value(&self) -> Result<Value> {
                let $value = self;
                let number = $number.ok_or_else(|| error!(Unsupported, "a number is too large for the catalog"))?;
                Ok(Value::Integer(Some(number)))
            }

            fn null() -> Value {
                Value::Integer(None)
            }
        }

        impl FromValue for $name {
            fn from_value(value: &Value) -> Result<Self> {
                let &Value::Integer(Some($value)) = value else { return Err(damaged("a number is missing")) };
                $back.ok_or_else(|| damaged("a number is out of range"))
            }
        }
    )*};
}

kept_as_integer! {
    i64 => |number| Some(*number), Some(number);
    u32 => |number| Some(i64::from(*number)), number.try_into().ok();
    u64 => |number| i64::try_from(*number).ok(), number.try_into().ok();
    usize => |number| i64::try_from(*number).ok(), number.try_into().ok();
    bool => |truth| Some(i64::from(*truth)), Some(truth != 0);
    Instant => |at| Some(at.0.timestamp_millis()), DateTime::from_timestamp_millis(at).map(Instant);
    CheckpointId => |id| Some(id.0), Some(CheckpointId(id));
    FileId => |id| Some(id.0), Some(FileId(id));
    FilePosition => |id| Some(id.0), Some(FilePosition(id));
    LineId => |id| Some(id.0), Some(LineId(id));
    MoveId => |id| Some(id.0), Some(MoveId(id));
    SchemaId => |id| Some(id.0), Some(SchemaId(id));
    SnapshotId => |id| Some(id.0), Some(SnapshotId(id));
}
