//! Compares JSON so that a later release may add keys.

use serde_json::Value;

/// Stands for any string.
pub const TEXT: &str = "<text>";
/// Stands for any number.
pub const NUMBER: &str = "<number>";

fn has(found: &Value, expected: &Value) -> bool {
    match (found, expected) {
        (Value::Object(found), Value::Object(expected)) => {
            expected.iter().all(|(key, value)| found.get(key).is_some_and(|found| has(found, value)))
        }
        (Value::Array(found), Value::Array(expected)) => {
            found.len() == expected.len() && found.iter().zip(expected).all(|(one, other)| has(one, other))
        }
        _ if expected == TEXT => found.is_string(),
        _ if expected == NUMBER => found.is_number(),
        _ => found == expected,
    }
}

#[track_caller]
pub fn assert_has(found: &Value, expected: Value) {
    assert!(has(found, &expected), "\n   found {found}\nexpected {expected}");
}

/// The item of a list whose `key` ends with `name`.
#[track_caller]
pub fn entry<'a>(list: &'a Value, key: &str, name: &str) -> &'a Value {
    let is_it = |item: &&Value| item[key].as_str().is_some_and(|text| text.ends_with(name));
    list.as_array().into_iter().flatten().find(is_it).unwrap_or_else(|| panic!("no `{name}` in {list}"))
}
