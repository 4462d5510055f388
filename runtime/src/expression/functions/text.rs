//! Text, counted in characters from 1.

use std::ops::Range;

use polars::prelude::DataType;

use super::{MAX_TEXT_BYTES, collections, logic, or_default, unsupported};
use crate::error::Result;
use crate::expression::kinds::{Kind, binary, int, string};
use crate::expression::{Typed, coerce};

pub fn call(name: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    let text = |text: &str| Typed::of::<string>(text.to_owned());
    let first = arguments.first().map_or(DataType::String, |first| first.dtype.clone());
    match name {
        "concat" if arguments.iter().any(|part| part.dtype.is_list()) => {
            if !arguments.iter().all(|part| part.dtype.is_list()) {
                fail!("it does not mix arrays with other values");
            }
            collections::concat(arguments)
        }
        "concat" => concat(arguments),
        "concat_ws" => collections::join_all(arguments),
        "reverse" if first.is_list() => collections::call(name, arguments),
        _ if first.is_binary() && !matches!(name, "upper" | "lower" | "ucase" | "lcase") => {
            on_bytes(name, arguments)
        }
        "upper" | "ucase" => scalar!(arguments, |text: string| -> string { text.to_uppercase() }),
        "lower" | "lcase" => scalar!(arguments, |text: string| -> string { text.to_lowercase() }),
        "initcap" => scalar!(arguments, |text: string| -> string {
            text.split(' ').map(capitalised).collect::<Vec<_>>().join(" ")
        }),
        "reverse" => scalar!(arguments, |text: string| -> string { text.chars().rev().collect::<String>() }),
        "length" | "len" | "char_length" | "character_length" => {
            scalar!(arguments, |text: string| -> int { length(text) })
        }
        "ascii" => {
            scalar!(arguments, |text: string| -> int { text.chars().next().map_or(0, |first| first as i32) })
        }
        "trim" | "ltrim" | "rtrim" | "btrim" => {
            if name != "btrim" {
                arguments.reverse();
            }
            let (trims_start, trims_end) = (name != "rtrim", name != "ltrim");
            scalar!(or_default(arguments, 2, text(" ")?), |text: string, unwanted: string| -> string {
                let text =
                    if trims_start { text.trim_start_matches(|next| unwanted.contains(next)) } else { text };
                if trims_end { text.trim_end_matches(|next| unwanted.contains(next)) } else { text }
                    .to_owned()
            })
        }
        "contains" => scalar!(arguments, |text: string, part: string| -> boolean { text.contains(part) }),
        "startswith" => {
            scalar!(arguments, |text: string, part: string| -> boolean { text.starts_with(part) })
        }
        "endswith" => scalar!(arguments, |text: string, part: string| -> boolean { text.ends_with(part) }),
        "substr" | "substring" => {
            scalar!(or_default(arguments, 3, Typed::of::<int>(i32::MAX)?), |text: string,
                                                                            from: int,
                                                                            count: int|
             -> string {
                characters(text, stretch(length(text), from, count))
            })
        }
        "left" => scalar!(arguments, |text: string, count: int| -> string {
            characters(text, stretch(length(text), 1, count))
        }),
        "right" => scalar!(arguments, |text: string, count: int| -> string {
            characters(text, (length(text) - count.clamp(0, length(text))) as usize..usize::MAX)
        }),
        "lpad" | "rpad" => {
            let is_left = name == "lpad";
            scalar!(or_default(arguments, 3, text(" ")?), |text: string,
                                                           width: int,
                                                           fill: string|
             -> string {
                String::from_iter(padded(
                    text.chars().collect(),
                    width,
                    &fill.chars().collect::<Vec<_>>(),
                    is_left,
                )?)
            })
        }
        "repeat" => scalar!(arguments, |text: string, times: int| -> string {
            text.repeat(within_limit(times, text.len())?)
        }),
        "replace" => {
            scalar!(or_default(arguments, 3, text("")?), |text: string, old: string, new: string| -> string {
                if old.is_empty() { text.to_owned() } else { text.replace(old, new) }
            })
        }
        "translate" => scalar!(arguments, |text: string, from: string, to: string| -> string {
            let swapped = |character| {
                from.chars()
                    .position(|known| known == character)
                    .map_or(Some(character), |at| to.chars().nth(at))
            };
            text.chars().filter_map(swapped).collect::<String>()
        }),
        "instr" => scalar!(arguments, |text: string, part: string| -> int { locate(part, text, 1) }),
        "locate" | "position" => {
            let arguments = or_default(arguments, 3, Typed::of::<int>(1)?);
            arguments[2].clone().shared(|from| {
                let found: Result<Typed> = scalar!(
                    [arguments[0].clone(), arguments[1].clone(), from.clone()],
                    |part: string, text: string, from: int| -> int { locate(part, text, from) }
                );
                logic::case(vec![logic::call("isnull", vec![from])?, Typed::of::<int>(0)?, found?])
            })
        }
        "substring_index" => scalar!(arguments, |text: string, separator: string, count: int| -> string {
            before_separator(text, separator, count).to_owned()
        }),
        "split_part" => scalar!(arguments, |text: string, separator: string, number: int| -> string {
            let parts: Vec<&str> =
                if separator.is_empty() { vec![text] } else { text.split(separator).collect() };
            let at = match number {
                0 => fail!("`split_part` counts from 1, or from -1 at the end, and was given 0"),
                1.. => Some(number as usize - 1),
                _ => parts.len().checked_sub(number.unsigned_abs() as usize),
            };
            at.and_then(|at| parts.get(at)).copied().unwrap_or_default().to_owned()
        }),
        _ => Err(unsupported()),
    }
}

/// The functions that Spark also has for bytes.
fn on_bytes(name: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    let are_all_bytes =
        arguments.iter().skip(1).all(|other| other.dtype.is_binary() || other.dtype.is_numeric());
    match name {
        "length" | "len" | "char_length" | "character_length" => {
            scalar!(arguments, |bytes: binary| -> int { bytes.len() as i32 })
        }
        "substr" | "substring" | "left" => {
            if name == "left" {
                arguments.insert(1, Typed::of::<int>(1)?);
            }
            scalar!(or_default(arguments, 3, Typed::of::<int>(i32::MAX)?), |bytes: binary,
                                                                            from: int,
                                                                            count: int|
             -> binary {
                bytes[stretch(bytes.len() as i32, from, count)].to_vec()
            })
        }
        "lpad" | "rpad" if are_all_bytes => {
            let is_left = name == "lpad";
            scalar!(or_default(arguments, 3, Typed::of::<binary>(vec![0])?), |bytes: binary,
                                                                              width: int,
                                                                              fill: binary|
             -> binary {
                padded(bytes.to_vec(), width, fill, is_left)?
            })
        }
        "startswith" if are_all_bytes => {
            scalar!(arguments, |bytes: binary, part: binary| -> boolean { bytes.starts_with(part) })
        }
        "endswith" if are_all_bytes => {
            scalar!(arguments, |bytes: binary, part: binary| -> boolean { bytes.ends_with(part) })
        }
        "contains" if are_all_bytes => scalar!(arguments, |bytes: binary, part: binary| -> boolean {
            memchr::memmem::find(bytes, part).is_some()
        }),
        _ => fail!("it is not supported on bytes; cast them to string"),
    }
}

/// Null if any part is.
fn concat(parts: Vec<Typed>) -> Result<Typed> {
    let dtype = if !parts.is_empty() && parts.iter().all(|part| part.dtype.is_binary()) {
        DataType::Binary
    } else {
        DataType::String
    };
    let parts = parts.into_iter().map(|part| coerce::implicitly(part, &dtype)).collect::<Result<_>>()?;
    Ok(Typed::kernel(dtype.clone(), parts, move |columns, rows| {
        let columns: Vec<_> =
            columns.iter().map(|column| column.cast(&DataType::Binary)).collect::<Result<_, _>>()?;
        let parts: Vec<_> = columns.iter().map(binary::read).collect::<Result<_>>()?;
        let joined = |row| {
            parts
                .iter()
                .try_fold(Vec::new(), |mut all, part| part.at(row).map(|part| all.extend(part)).map(|()| all))
        };
        Ok(binary::build((0..rows).map(joined).collect())?.strict_cast(&dtype)?)
    }))
}

fn length(text: &str) -> i32 {
    text.chars().count() as i32
}

pub fn characters(text: &str, stretch: Range<usize>) -> String {
    text.chars().skip(stretch.start).take(stretch.len()).collect()
}

/// Where `count` items from position `from` lie. Zero is the start, and a negative counts from the end.
fn stretch(length: i32, from: i32, count: i32) -> Range<usize> {
    let (length, from) = (i64::from(length), i64::from(from));
    let start = if from < 0 { length + from } else { (from - 1).max(0) };
    let end = (start + i64::from(count)).clamp(0, length);
    start.clamp(0, end) as usize..end as usize
}

fn capitalised(word: &str) -> String {
    let lower = word.to_lowercase();
    let Some(first) = word.chars().next() else { return lower };
    // A letter that becomes several, such as `ß`, has only the first in capitals.
    let mut capitals = first.to_uppercase();
    capitals
        .next()
        .into_iter()
        .chain(capitals.flat_map(char::to_lowercase))
        .chain(lower.chars().skip(first.to_lowercase().count()))
        .collect()
}

fn within_limit(count: i32, bytes_each: usize) -> Result<usize> {
    let count = usize::try_from(count).unwrap_or(0);
    if count.saturating_mul(bytes_each) > MAX_TEXT_BYTES {
        fail!("one value would be longer than the limit of {} MiB", MAX_TEXT_BYTES >> 20);
    }
    Ok(count)
}

/// Also cuts what is longer than `width`.
fn padded<T: Copy>(mut items: Vec<T>, width: i32, fill: &[T], is_left: bool) -> Result<Vec<T>> {
    let width = within_limit(width, size_of::<T>())?;
    items.truncate(width);
    let (at, missing) = (if is_left { 0 } else { items.len() }, width - items.len());
    items.splice(at..at, fill.iter().copied().cycle().take(missing));
    Ok(items)
}

fn locate(part: &str, text: &str, from: i32) -> i32 {
    let start = usize::try_from(from).ok().and_then(|from| from.checked_sub(1));
    match start.map(|start| text.char_indices().nth(start)) {
        Some(_) if part.is_empty() => 1,
        Some(Some((start, _))) => text[start..].find(part).map_or(0, |at| length(&text[..start + at]) + 1),
        _ => 0,
    }
}

/// Separators may overlap.
fn before_separator<'a>(text: &'a str, separator: &str, count: i32) -> &'a str {
    let mut places = text.char_indices().map(|(at, _)| at).filter(|&at| text[at..].starts_with(separator));
    match count {
        _ if separator.is_empty() || count == 0 => "",
        1.. => places.nth(count as usize - 1).map_or(text, |at| &text[..at]),
        _ => places
            .nth_back(count.unsigned_abs() as usize - 1)
            .map_or(text, |at| &text[at + separator.len()..]),
    }
}
