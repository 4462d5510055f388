//! JSON as Spark reads and writes it. Spark also takes single quotes, and keeps the order of keys.

use std::borrow::Cow;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use jiter::{Jiter, JiterError, JiterErrorType, JiterResult, JsonErrorType, Peek};
use polars::prelude::{DataType, Series};
use regex::{Captures, Regex};

use super::date_patterns::Pattern;
use super::{Last, check_constant};
use crate::error::Result;
use crate::expression::cast::to_text;
use crate::expression::kinds::{Kind, binary, string, timestamp};
use crate::expression::shapes::Lists;
use crate::expression::{Typed, calendar};

const MAX_NESTING: usize = 128;
const TOO_DEEP: JiterErrorType = JiterErrorType::JsonError(JsonErrorType::RecursionLimitExceeded);

pub fn write(arguments: Vec<Typed>) -> Result<Typed> {
    if !arguments[0].dtype.is_nested() {
        fail!("it takes a struct or an array");
    }
    Ok(Typed::kernel(DataType::String, arguments, |columns, _| string::build(texts(&columns[0])?)))
}

fn quoted(text: &str) -> String {
    let escape = |character: char| match "\"\\\n\r\t\x08\x0c".find(character) {
        Some(at) => format!("\\{}", &"\"\\nrtbf"[at..=at]),
        None if character < ' ' => format!("\\u{:04X}", u32::from(character)),
        None => character.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

fn number(text: String) -> String {
    if text.ends_with(['N', 'y']) { quoted(&text) } else { text }
}

fn texts(column: &Series) -> Result<Vec<Option<String>>> {
    let each = |write: fn(String) -> String| {
        Ok(to_text::of(column)?.into_iter().map(|text| text.map(write)).collect())
    };
    match column.dtype() {
        DataType::List(_) => {
            let lists = Lists::read(column)?;
            let elements: Vec<String> = texts(&lists.values)?
                .into_iter()
                .map(|element| element.unwrap_or_else(|| "null".to_owned()))
                .collect();
            Ok((0..column.len())
                .map(|row| Some(format!("[{}]", elements[lists.at(row)?].join(","))))
                .collect())
        }
        DataType::Struct(fields) => {
            let values: Vec<_> =
                column.struct_()?.fields_as_series().iter().map(texts).collect::<Result<_>>()?;
            // A null field is left out.
            let object = |row: usize| {
                let members = fields.iter().zip(&values).filter_map(|(field, values)| {
                    Some(format!("{}:{}", quoted(&field.name), values[row].as_ref()?))
                });
                format!("{{{}}}", members.collect::<Vec<_>>().join(","))
            };
            Ok(column
                .is_not_null()
                .iter()
                .enumerate()
                .map(|(row, is_there)| is_there?.then(|| object(row)))
                .collect())
        }
        DataType::Datetime(_, zone) => {
            let pattern = Pattern::for_writing(if zone.is_some() {
                "yyyy-MM-dd'T'HH:mm:ss.SSSXXX"
            } else {
                "yyyy-MM-dd'T'HH:mm:ss.SSS"
            })?;
            timestamp::read(column)?
                .0
                .into_iter()
                .map(|at| at.map(|at| Ok(quoted(&pattern.write(calendar::moment(at)?)))).transpose())
                .collect()
        }
        DataType::Binary => Ok(binary::read(column)?
            .0
            .into_iter()
            .map(|bytes| Some(quoted(&BASE64_STANDARD.encode(bytes?))))
            .collect()),
        DataType::String | DataType::Date => each(|text| quoted(&text)),
        DataType::Decimal(_, 7..) => each(java_decimal),
        _ => each(number),
    }
}

/// Java writes a decimal below a millionth in scientific notation.
fn java_decimal(plain: String) -> String {
    let Some(fraction) =
        plain.trim_start_matches('-').strip_prefix("0.").filter(|fraction| fraction.starts_with("000000"))
    else {
        return plain;
    };
    let digits = Some(fraction.trim_start_matches('0')).filter(|digits| !digits.is_empty()).unwrap_or("0");
    let (sign, point) =
        (if plain.starts_with('-') { "-" } else { "" }, if digits.len() > 1 { "." } else { "" });
    format!("{sign}{}{point}{}E-{}", &digits[..1], &digits[1..], fraction.len() - digits.len() + 1)
}

enum Json {
    Null,
    /// A number or a boolean, as it is written back.
    Bare(String),
    Text(String),
    Array(Vec<Json>),
    Object(Vec<(String, Json)>),
}

impl Json {
    fn write(&self) -> String {
        match self {
            Self::Null => "null".to_owned(),
            Self::Bare(text) => text.clone(),
            Self::Text(text) => quoted(text),
            Self::Array(items) => {
                format!("[{}]", items.iter().map(Self::write).collect::<Vec<_>>().join(","))
            }
            Self::Object(members) => format!(
                "{{{}}}",
                members
                    .iter()
                    .map(|(key, value)| format!("{}:{}", quoted(key), value.write()))
                    .collect::<Vec<_>>()
                    .join(",")
            ),
        }
    }
}

/// Spark's strings as JSON's. They may have single quotes, control characters and lone surrogates.
fn with_standard_strings(document: &str) -> Cow<'_, str> {
    static PATTERNS: LazyLock<[Regex; 2]> = LazyLock::new(|| {
        [
            r#"(?s)"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"#,
            r#"(?s)\\u(?i:d[89ab]..)\\u(?i:d[c-f]..)|(\\u(?i:d[89a-f][0-9a-f]{2}))|\\.|["\x00-\x1f]"#,
        ]
        .map(|pattern| Regex::new(pattern).expect("a constant pattern"))
    });
    let [literal, special] = &*PATTERNS;
    literal.replace_all(document, |whole: &Captures| {
        let inside = special.replace_all(&whole[0][1..whole[0].len() - 1], |found: &Captures| {
            match found[0].as_bytes() {
                _ if found.get(1).is_some() => char::REPLACEMENT_CHARACTER.to_string(),
                b"\\'" => "'".to_owned(),
                [byte] => format!("\\u{byte:04x}"),
                _ => found[0].to_owned(),
            }
        });
        format!("\"{inside}\"")
    })
}

/// As in Spark, whatever follows the first value is not looked at, but a number or a word must have ended.
fn read_document(text: &str) -> JiterResult<Json> {
    let mut parser = Jiter::new(text.as_bytes());
    let value = read(&mut parser, 0)?;
    let runs_on = |next: char| match &value {
        Json::Bare(word) if word == "true" || word == "false" => next.is_alphanumeric() || next == '_',
        Json::Bare(_) | Json::Null => !next.is_ascii_whitespace(),
        _ => false,
    };
    if text.get(parser.current_index()..).is_some_and(|rest| rest.starts_with(runs_on)) {
        parser.finish()?;
    }
    Ok(value)
}

fn read(parser: &mut Jiter, depth: usize) -> JiterResult<Json> {
    if depth > MAX_NESTING {
        return Err(JiterError { error_type: TOO_DEEP, index: parser.current_index() });
    }
    Ok(match parser.peek()? {
        Peek::Null => parser.known_null().map(|()| Json::Null)?,
        first @ (Peek::True | Peek::False) => Json::Bare(parser.known_bool(first)?.to_string()),
        Peek::String => Json::Text(parser.known_str()?.to_owned()),
        Peek::Array => {
            let (mut items, mut next) = (Vec::new(), parser.known_array()?);
            while next.is_some() {
                items.push(read(parser, depth + 1)?);
                next = parser.array_step()?;
            }
            Json::Array(items)
        }
        Peek::Object => {
            let (mut members, mut next) = (Vec::new(), parser.known_object()?.map(str::to_owned));
            while let Some(key) = next {
                members.push((key, read(parser, depth + 1)?));
                next = parser.next_key()?.map(str::to_owned);
            }
            Json::Object(members)
        }
        first => {
            let digits = String::from_utf8_lossy(parser.known_number_bytes(first)?);
            Json::Bare(match digits.parse() {
                Ok(value) if digits.contains(['.', 'e', 'E']) => number(to_text::double(value)),
                _ if digits == "-0" => "0".to_owned(),
                _ => digits.into_owned(),
            })
        }
    })
}

enum PathSegment {
    Key(String),
    Index(usize),
    Every,
}

/// `None` for a path that Spark does not take either, which gives null.
fn path(text: &str) -> Result<Option<Vec<PathSegment>>> {
    let read = || {
        let (mut rest, mut steps) = (text.strip_prefix('$')?, Vec::new());
        while !rest.is_empty() {
            let (step, after) = if let Some((key, after)) =
                rest.strip_prefix("['").and_then(|inner| inner.split_once("']"))
            {
                (PathSegment::Key(key.to_owned()), after)
            } else if let Some((index, after)) =
                rest.strip_prefix('[').and_then(|inner| inner.split_once(']'))
            {
                (
                    if index == "*" { PathSegment::Every } else { PathSegment::Index(index.parse().ok()?) },
                    after,
                )
            } else {
                let key = rest.strip_prefix('.')?;
                let (key, after) = key.split_at(key.find(['.', '[']).unwrap_or(key.len()));
                (PathSegment::Key(Some(key).filter(|key| !key.is_empty())?.to_owned()), after)
            };
            steps.push(step);
            rest = after;
        }
        Some(steps)
    };
    let steps = read();
    let every = steps.iter().flatten().filter(|step| matches!(step, PathSegment::Every)).count();
    if text.matches('*').count() > every.min(1) || text.contains("][*]") {
        fail!("in the path `{text}`, only a single `[*]` is supported, and not right after an index");
    }
    Ok(steps)
}

fn follow<'a>(value: &'a Json, steps: &[PathSegment], found: &mut Vec<&'a Json>) {
    match (value, steps) {
        (_, []) => found.push(value),
        (Json::Object(members), [PathSegment::Key(wanted), rest @ ..]) => {
            for (_, member) in
                members.iter().filter(|(key, member)| key == wanted && !matches!(member, Json::Null))
            {
                let before = found.len();
                follow(member, rest, found);
                if found.len() > before {
                    break;
                }
            }
        }
        (Json::Array(items), [PathSegment::Index(at), rest @ ..]) => {
            if let Some(item) = items.get(*at) {
                follow(item, rest, found);
            }
        }
        (Json::Array(items), [PathSegment::Every, rest @ ..]) => {
            items.iter().for_each(|item| follow(item, rest, found))
        }
        _ => {}
    }
}

pub fn extract(arguments: Vec<Typed>) -> Result<Typed> {
    check_constant(&arguments[1], path)?;
    scalar!(arguments, with last = Last(None), |text: string, wanted: string| -> string {
        let document = read_document(text)
            .or_else(|_| read_document(&with_standard_strings(text)));
        let mut found = Vec::new();
        if document.as_ref().is_err_and(|failure| failure.error_type == TOO_DEEP) {
            fail!("a JSON document nests at most {MAX_NESTING} deep");
        }
        let steps = last.get(wanted, path)?;
        document.iter().zip(steps).for_each(|(document, steps)| follow(document, steps, &mut found));
        match found[..] {
            [] => None,
            [Json::Text(text)] if !wanted.contains("[*]") => Some(text.clone()),
            [only] => Some(only.write()),
            _ => Some(format!("[{}]", found.iter().map(|item| item.write()).collect::<Vec<_>>().join(","))),
        }
    })
}
