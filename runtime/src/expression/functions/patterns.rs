//! `LIKE`, and the functions that take a regular expression.

use regex::Regex;

use super::java_regex::{JavaRegex, Match};
use super::{Last, check_constant, logic, or_default, unsupported};
use crate::error::{Error, Result};
use crate::expression::Typed;
use crate::expression::kinds::{int, string};

pub fn call(name: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    if let Some((test, quantifier)) = name.rsplit_once(' ') {
        return arguments.remove(0).shared(|value| {
            let one = |pattern| {
                let matched = call(test.trim_start_matches("not "), vec![value.clone(), pattern])?;
                if test.starts_with("not ") { logic::call("not", vec![matched]) } else { Ok(matched) }
            };
            logic::junction(quantifier == "any", arguments.into_iter().map(one).collect::<Result<_>>()?)
        });
    }
    if name == "like" || name == "ilike" {
        let escape = arguments
            .get(2)
            .map(|escape| escape.constant::<string, _>("the escape character", str::parse::<char>))
            .transpose()?;
        let Some(Ok(escape)) = escape.unwrap_or(Some(Ok('\\'))) else { fail!("the escape is one character") };
        arguments.truncate(2);
        return like(arguments, Some(escape), name == "ilike");
    }
    check_constant(&arguments[1], JavaRegex::new)?;
    match name {
        "rlike" | "regexp" | "regexp_like" => {
            scalar!(arguments, with last = Last(None), |text: string, pattern: string| -> boolean { last.get(pattern, JavaRegex::new)?.is_match(text) })
        }
        "regexp_extract" => {
            scalar!(or_default(arguments, 3, Typed::of::<int>(1)?), with last = Last(None), |text: string, pattern: string, number: int| -> string {
                last.get(pattern, JavaRegex::new)?.matches(text, 0).next().map(|found| group(text, &found, number)).transpose()?.unwrap_or_default()
            })
        }
        "regexp_extract_all" => {
            scalar!(or_default(arguments, 3, Typed::of::<int>(1)?), with last = Last(None), |text: string, pattern: string, number: int| -> strings {
                last.get(pattern, JavaRegex::new)?.matches(text, 0).map(|found| group(text, &found, number)).collect::<Result<Vec<_>>>()?
            })
        }
        "regexp_replace" => {
            let arguments = or_default(arguments, 4, Typed::of::<int>(1)?);
            if arguments[3].constant::<int, _>("the position", |from| from < 1)? == Some(true) {
                fail!("the position counts from 1");
            }
            scalar!(arguments, with last = Last(None), |text: string, pattern: string, new: string, from: int| -> string {
                replace(last.get(pattern, JavaRegex::new)?, text, offset(text, from), new)?
            })
        }
        "split" => {
            scalar!(or_default(arguments, 3, Typed::of::<int>(-1)?), with last = Last(None), |text: string, pattern: string, limit: int| -> strings {
                let cuts = usize::try_from(limit).ok().and_then(|limit| limit.checked_sub(1)).unwrap_or(usize::MAX);
                let places: Vec<_> = match pattern {
                    "" => text.char_indices().map(|(at, _)| at..at).collect(),
                    _ => last.get(pattern, JavaRegex::new)?.matches(text, 0).filter_map(|found| found[0].clone()).collect(),
                };
                let (mut parts, mut start) = (Vec::new(), 0);
                for place in places.into_iter().filter(|place| place.end > 0).take(cuts) {
                    parts.push(text[std::mem::replace(&mut start, place.end)..place.start].to_owned());
                }
                parts.push(text[start..].to_owned());
                parts
            })
        }
        _ => Err(unsupported()),
    }
}

fn group(text: &str, found: &Match, number: i32) -> Result<String> {
    let Some(place) = usize::try_from(number).ok().and_then(|number| found.get(number)) else {
        fail!("the pattern has no group {number}; 0 is the whole match")
    };
    Ok(place.clone().map(|place| text[place].to_owned()).unwrap_or_default())
}

/// Where the character at a position starts. Java counts positions in UTF-16 units, from 1.
fn offset(text: &str, position: i32) -> Option<usize> {
    let mut units = 1;
    let reaches = |(_, character): &(usize, char)| {
        units += character.len_utf16();
        units > position as usize
    };
    text.char_indices().find(reaches).map(|(at, _)| at).or((position == 1).then_some(0))
}

fn replace(regex: &JavaRegex, text: &str, from: Option<usize>, new: &str) -> Result<String> {
    let Some((before, text)) = from.map(|from| text.split_at(from)) else {
        return Ok(text.to_owned());
    };
    let (mut out, mut copied) = (before.to_owned(), 0);
    for found in regex.matches(text, 0) {
        let whole = found[0].clone().unwrap_or_default();
        out.push_str(&text[std::mem::replace(&mut copied, whole.end)..whole.start]);
        let mut rest = new.chars().peekable();
        while let Some(character) = rest.next() {
            let number =
                match (character, if "\\$".contains(character) { rest.next() } else { Some(character) }) {
                    ('$', Some('{')) => {
                        regex.group_named(&rest.by_ref().take_while(|next| *next != '}').collect::<String>())
                    }
                    ('$', first) => first.and_then(|first| first.to_digit(10)).map(|first| {
                        // A further digit counts for as long as there is such a group.
                        let (mut number, longer) = (first as usize, |number: usize, next: &char| {
                            Some(number * 10 + next.to_digit(10)? as usize)
                        });
                        while let Some(more) = rest
                            .peek()
                            .and_then(|next| longer(number, next))
                            .filter(|more| *more <= regex.group_count())
                        {
                            (number, _) = (more, rest.next());
                        }
                        number
                    }),
                    (_, Some(plain)) => {
                        out.push(plain);
                        continue;
                    }
                    (_, None) => None,
                };
            let Some(number) = number else {
                fail!(
                    "the replacement `{new}` has a `$` or a backslash that refers to nothing; escape it with a backslash"
                )
            };
            out.push_str(&group(text, &found, number as i32)?);
        }
    }
    Ok(out + &text[copied..])
}

/// A regular expression that matches what a `LIKE` pattern does.
pub fn like_as_regex(pattern: &str, escape: Option<char>) -> Result<String> {
    let (mut out, mut rest) = (String::new(), pattern.chars());
    while let Some(character) = rest.next() {
        match character {
            _ if Some(character) == escape => match rest
                .next()
                .filter(|next| ['%', '_', character].contains(next))
            {
                Some(plain) => out.push_str(&regex::escape(&plain.to_string())),
                None => {
                    fail!("in the pattern `{pattern}`, `{character}` may only come before `%`, `_` or itself")
                }
            },
            '%' => out.push_str(".*"),
            '_' => out.push('.'),
            _ => out.push_str(&regex::escape(&character.to_string())),
        }
    }
    // An open end is left out, so that the search can skip ahead to a literal.
    let out = out.strip_suffix(".*").map_or_else(|| format!(r"{out}\z"), str::to_owned);
    Ok(out.strip_prefix(".*").map_or_else(|| format!(r"(?s)\A{out}"), |rest| format!("(?s){rest}")))
}

pub fn like(arguments: Vec<Typed>, escape: Option<char>, ignores_case: bool) -> Result<Typed> {
    let fold = move |text: &str| if ignores_case { text.to_lowercase() } else { text.to_owned() };
    let compile =
        move |pattern: &str| Regex::new(&like_as_regex(&fold(pattern), escape)?).map_err(Error::other);
    check_constant(&arguments[1], compile)?;
    scalar!(arguments, with last = Last(None), |text: string, pattern: string| -> boolean { last.get(pattern, compile)?.is_match(&fold(text)) })
}
