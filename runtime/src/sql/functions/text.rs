//! The functions of text, which count characters from 1.

use std::sync::LazyLock;

use polars::prelude::*;
use regex::Regex;

use super::Body::{Count, Own, OwnCount, Polars, Shared};
use super::Parameter::{Any, Printed, Text, Whole};
use super::coerce::unified;
use super::{Function, apply, cast, constant_text, function, literal_text, polars, whole, words};
use crate::error::{Result, error};
use crate::expression::Typed;
use crate::expression::functions::{self as shared, Last, check_constant, exactly, like_as_regex};

pub(super) static ALL: &[Function] = &[
    function("||", &[Any, Any], Own(joined)),
    function("concat", &[Printed], Own(|_, parts| Typed::polars(parts, |all| concat_str(all, "", true))))
        .repeating(),
    function("concat_ws", &[Text, Printed], Shared("concat_ws")).repeating(),
    function("lower, lcase", &[Text], Polars(|[text, ..]| text.str().to_lowercase())),
    function("upper, ucase", &[Text], Polars(|[text, ..]| text.str().to_uppercase())),
    function("initcap", &[Text], Shared("initcap")),
    function("reverse", &[Text], Polars(|[text, ..]| text.str().reverse())),
    function("length, len, char_length, character_length", &[Any], OwnCount(length)),
    function("octet_length, strlen", &[Any], OwnCount(length)),
    function("bit_length", &[Text], Count(|[text, ..]| text.str().len_bytes() * lit(8u32))),
    function("trim, btrim, ltrim, rtrim", &[Text, Text], Own(trimmed)).needing(1),
    function("starts_with, prefix", &[Text, Text], Polars(|[text, part, _]| text.str().starts_with(part))),
    function("ends_with, suffix", &[Text, Text], Polars(|[text, part, _]| text.str().ends_with(part))),
    function("contains", &[Any, Any], Own(contains)),
    function("strpos, instr", &[Text, Text], OwnCount(position)),
    function("substr, substring", &[Text, Whole, Whole], Own(substring)).needing(2),
    function("left, right", &[Text, Whole], Own(one_end)),
    function("lpad", &[Text, Whole, Text], Shared("lpad")).needing(2),
    function("rpad", &[Text, Whole, Text], Shared("rpad")).needing(2),
    function("repeat", &[Text, Whole], Shared("repeat")),
    function("replace", &[Text, Text, Text], Shared("replace")),
    function("translate", &[Text, Text, Text], Shared("translate")),
    function("ascii", &[Text], Shared("ascii")),
    function("chr", &[Whole], Own(character)),
    function("split_part", &[Text, Text, Whole], Own(split_part)),
    function("string_split, str_split, string_to_array, split", &[Text, Text], Own(split)),
    function("normalize", &[Text, Text], Own(normalized)).needing(1),
    function("md5, sha1, sha256", &[Any], Own(hashed)),
    function("hex", &[Any], Shared("hex")),
    function("get_json_object", &[Text, Text], Shared("get_json_object")),
    function("json_extract_string", &[Text, Text], Own(from_json)),
    function("is like, is ilike", &[Text, Text, Text], Own(like)).needing(2),
    function("regexp_like, regexp_matches, regexp_full_match", &[Text, Text, Text], Own(is_match)).needing(2),
    function("regexp_extract, regexp_extract_all", &[Text, Text, Whole], Own(extracted)).needing(2),
    function("regexp_replace", &[Text, Text, Text, Text], Own(replaced)).needing(3),
];

fn joined(_: &str, sides: Vec<Typed>) -> Result<Typed> {
    if sides.iter().any(|side| side.dtype.is_list()) || sides.iter().all(|side| side.dtype.is_binary()) {
        return shared::call("concat", unified(sides)?);
    }
    let sides = sides.into_iter().map(|side| Printed.accept(side)).collect::<Result<_>>()?;
    Typed::polars(sides, |both| concat_str(both, "", false))
}

fn length(name: &str, arguments: Vec<Typed>) -> Result<Typed> {
    let [value] = exactly(arguments)?;
    match (&value.dtype, name) {
        (DataType::List(_) | DataType::Array(..), _) => {
            polars([super::Parameter::List.accept(value)?], |[list, ..]| list.list().len())
        }
        (DataType::Binary, _) => polars([value], |[bytes, ..]| bytes.binary().size_bytes()),
        (_, "octet_length" | "strlen") => polars([Text.accept(value)?], |[text, ..]| text.str().len_bytes()),
        _ => polars([Text.accept(value)?], |[text, ..]| text.str().len_chars()),
    }
}

fn trimmed(name: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    if arguments.len() == 2 {
        arguments.reverse();
        return shared::call(if name == "btrim" { "trim" } else { name }, arguments);
    }
    polars(arguments, |[text, spaces, _]| match name {
        "ltrim" => text.str().strip_chars_start(spaces),
        "rtrim" => text.str().strip_chars_end(spaces),
        _ => text.str().strip_chars(spaces),
    })
}

fn contains(_: &str, arguments: Vec<Typed>) -> Result<Typed> {
    let [within, part] = exactly(arguments)?;
    if within.dtype.is_list() {
        return apply("list_contains", [within, part]);
    }
    shared::call("contains", vec![Text.accept(within)?, Text.accept(part)?])
}

fn position(_: &str, arguments: Vec<Typed>) -> Result<Typed> {
    let found: Result<Typed> = scalar!(arguments, |text: string, part: string| -> long {
        text.find(part).map_or(0, |at| text[..at].chars().count() as i64 + 1)
    });
    cast(found?, &DataType::UInt32)
}

/// The characters from `start` up to `end`, which count from 0 and may lie outside the text.
fn between(text: &str, start: i64, end: i64) -> String {
    text.chars().take(end.max(0) as usize).skip(start.max(0) as usize).collect()
}

fn substring(_: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    let small = |value: &Typed| value.as_literal()?.get(0).ok()?.extract::<u32>();
    if small(&arguments[1]).is_some_and(|start| start > 0)
        && arguments.get(2).is_none_or(|count| small(count).is_some())
    {
        arguments[1] = apply("-", [arguments[1].clone(), whole(1)])?;
        return polars(arguments, |[text, start, count]| text.str().slice(start, count));
    }
    arguments.resize(3, whole(i64::MAX));
    scalar!(arguments, |text: string, start: long, count: long| -> string {
        if count < 0 {
            fail!("a substring cannot have the length {count}");
        }
        let start = start.saturating_sub(1);
        between(text, start, if count == i64::MAX { count } else { start.saturating_add(count) })
    })
}

/// A negative count leaves that many out at the other end.
fn one_end(name: &str, arguments: Vec<Typed>) -> Result<Typed> {
    let is_left = name == "left";
    scalar!(arguments, |text: string, count: long| -> string {
        let length = text.chars().count() as i64;
        let kept = if count < 0 { (length + count).max(0) } else { count.min(length) };
        if is_left { between(text, 0, kept) } else { between(text, length - kept, length) }
    })
}

fn character(_: &str, arguments: Vec<Typed>) -> Result<Typed> {
    scalar!(arguments, |code: long| -> string {
        let Some(character) = u32::try_from(code).ok().and_then(char::from_u32) else {
            fail!("no character has the code {code}")
        };
        character.to_string()
    })
}

fn parts<'a>(text: &'a str, separator: &str) -> Vec<&'a str> {
    match (text, separator) {
        ("", _) => vec![text],
        (_, "") => text.split_inclusive(|_| true).collect(),
        _ => text.split(separator).collect(),
    }
}

fn split(_: &str, arguments: Vec<Typed>) -> Result<Typed> {
    scalar!(arguments, |text: string, separator: string| -> strings {
        parts(text, separator).into_iter().map(str::to_owned).collect::<Vec<_>>()
    })
}

fn split_part(_: &str, arguments: Vec<Typed>) -> Result<Typed> {
    scalar!(arguments, |text: string, separator: string, number: long| -> string {
        let (mut parts, skipped) =
            (parts(text, separator).into_iter(), (number.unsigned_abs() as usize).wrapping_sub(1));
        if number < 0 { parts.nth_back(skipped) } else { parts.nth(skipped) }.unwrap_or_default().to_owned()
    })
}

fn normalized(_: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    let form = arguments.drain(1..).next().map(|form| constant_text(&form, "the form")).transpose()?;
    let form = match form.unwrap_or_else(|| "NFC".into()).to_uppercase().as_str() {
        "NFC" => UnicodeForm::NFC,
        "NFD" => UnicodeForm::NFD,
        "NFKC" => UnicodeForm::NFKC,
        "NFKD" => UnicodeForm::NFKD,
        other => fail!("the form is NFC, NFD, NFKC or NFKD, not `{other}`"),
    };
    polars(arguments, |[text, ..]| text.str().normalize(form.clone()))
}

fn hashed(name: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    if !arguments[0].dtype.is_binary() {
        arguments[0] = Text.accept(arguments[0].clone())?;
    }
    arguments.extend((name == "sha256").then(|| whole(256)));
    shared::call(if name == "sha256" { "sha2" } else { name }, arguments)
}

/// The path is one key, or starts with `$`.
fn from_json(_: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    static PATH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"\A\$(\.[^.\[\]*"']+|\[[0-9]+\])*\z"#).expect("a constant pattern"));
    let path = constant_text(&arguments[1], "the path")?;
    if !path.starts_with(['$', '/']) && !path.contains(['\'', '*']) && !path.is_empty() {
        arguments[1] = words(&format!("$['{path}']"));
    } else if !PATH.is_match(&path) {
        fail!("the path `{path}` is not supported; write a key, or one like `$.a.b[0]`");
    }
    shared::call("get_json_object", arguments)
}

fn like(name: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    let escape =
        arguments.drain(2..).next().map(|escape| constant_text(&escape, "the escape")).transpose()?;
    let Ok(escape) =
        escape.filter(|escape| !escape.is_empty()).map(|escape| escape.parse::<char>()).transpose()
    else {
        fail!("the escape is one character")
    };
    let Some(pattern) = literal_text(&arguments[1]).filter(|_| name == "is like").map(str::to_owned) else {
        return shared::like(arguments, escape, name == "is ilike");
    };
    let (text, core) = (arguments.remove(0), pattern.trim_matches('%'));
    if escape.is_some() || core.contains(['%', '_']) {
        return apply("regexp_like", [text, words(&like_as_regex(&pattern, escape)?)]);
    }
    polars([text, words(core)], |[text, core, _]| match (pattern.starts_with('%'), pattern.ends_with('%')) {
        (false, false) => text.eq(core),
        (false, true) => text.str().starts_with(core),
        (true, false) => text.str().ends_with(core),
        (true, true) => text.str().contains_literal(core),
    })
}

fn compile(pattern: &str) -> Result<Regex> {
    Regex::new(pattern).map_err(|cause| error!(InvalidData, "{cause}"))
}

/// The pattern with the flags that follow it, and whether they have `g`.
fn flagged(pattern: Typed, flags: Option<Typed>) -> Result<(Typed, bool)> {
    let flags = flags.map(|flags| constant_text(&flags, "the flags")).transpose()?.unwrap_or_default();
    let inline = flags.replace(['g', 'c'], "");
    let pattern =
        if inline.is_empty() { pattern } else { apply("||", [words(&format!("(?{inline})")), pattern])? };
    check_constant(&pattern, compile)?;
    Ok((pattern, flags.contains('g')))
}

fn is_match(name: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    let flags = arguments.drain(2..).next();
    let [text, mut pattern] = exactly(arguments)?;
    if name == "regexp_full_match" {
        pattern = apply("||", [apply("||", [words(r"\A(?:"), pattern])?, words(r")\z")])?;
    }
    let (pattern, _) = flagged(pattern, flags)?;
    if literal_text(&pattern).is_some() {
        return polars([text, pattern], |[text, pattern, _]| text.str().contains(pattern, true));
    }
    scalar!([text, pattern], with last = Last(None), |text: string, pattern: string| -> boolean { last.get(pattern, compile)?.is_match(text) })
}

fn group(found: &regex::Captures, number: i64) -> String {
    usize::try_from(number)
        .ok()
        .and_then(|number| found.get(number))
        .map_or("", |group| group.as_str())
        .to_owned()
}

fn extracted(name: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    check_constant(&arguments[1], compile)?;
    arguments.resize(3, whole(0));
    if name == "regexp_extract_all" {
        return scalar!(arguments, with last = Last(None), |text: string, pattern: string, number: long| -> strings {
            last.get(pattern, compile)?.captures_iter(text).map(|found| group(&found, number)).collect::<Vec<_>>()
        });
    }
    scalar!(arguments, with last = Last(None), |text: string, pattern: string, number: long| -> string {
        last.get(pattern, compile)?.captures(text).map(|found| group(&found, number)).unwrap_or_default()
    })
}

/// In the replacement, `\1` is the first group.
fn replaced(_: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    let flags = arguments.drain(3..).next();
    let is_global;
    (arguments[1], is_global) = flagged(arguments[1].clone(), flags)?;
    scalar!(arguments, with last = Last(None), |text: string, pattern: string, new: string| -> string {
        let expand = |found: &regex::Captures| {
            let (mut out, mut rest) = (String::new(), new.chars());
            while let Some(character) = rest.next() {
                let escaped = if character == '\\' { rest.next() } else { None };
                match escaped.and_then(|digit| digit.to_digit(10)) {
                    Some(number) => out.push_str(&group(found, number.into())),
                    None => out.push(escaped.unwrap_or(character)),
                }
            }
            out
        };
        last.get(pattern, compile)?.replacen(text, usize::from(!is_global), expand).into_owned()
    })
}
