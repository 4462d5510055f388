//! One value as text, with nothing rounded.

use polars::prelude::AnyValue;
use serde_json::Value;

/// A list or a struct is JSON, but for a float that JSON lacks.
pub(crate) fn whole_cell(value: AnyValue, max_characters: usize) -> String {
    let text = spelt(value);
    match text.char_indices().nth(max_characters) {
        Some((cut, _)) => format!("{}…", &text[..cut]),
        None => text,
    }
}

fn spelt(value: AnyValue) -> String {
    let inner = |value: AnyValue| match value.dtype() {
        dtype if dtype.is_numeric() || dtype.is_nested() || dtype.is_bool() || value.is_null() => {
            spelt(value)
        }
        _ => Value::from(spelt(value)).to_string(),
    };
    match value.into_static() {
        // Polars rounds floats for display, which would hide a difference.
        AnyValue::Float64(float) => format!("{float:?}"),
        AnyValue::Float32(float) => format!("{float:?}"),
        AnyValue::List(items) | AnyValue::Array(items, _) => {
            format!("[{}]", Vec::from_iter(items.rechunk().iter().map(inner)).join(", "))
        }
        AnyValue::StructOwned(parts) => {
            let (values, fields) = *parts;
            let field = |(field, value): (&polars::prelude::Field, _)| {
                format!("{}: {}", Value::from(field.name.as_str()), inner(value))
            };
            format!("{{{}}}", Vec::from_iter(fields.iter().zip(values).map(field)).join(", "))
        }
        AnyValue::BinaryOwned(bytes) => format!("b\"{}\"", bytes.escape_ascii()),
        other => other.str_value().into_owned(),
    }
}
