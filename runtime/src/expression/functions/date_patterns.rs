//! Java's date patterns, such as `yyyy-MM-dd'T'HH:mm`, in English and UTC.

use chrono::{Datelike, NaiveDate, NaiveDateTime, Timelike};

use crate::error::Result;
use crate::expression::calendar::{self, Zone};

const MONTHS: [&str; 12] = [
    "January",
    "February",
    "March",
    "April",
    "May",
    "June",
    "July",
    "August",
    "September",
    "October",
    "November",
    "December",
];
const WEEKDAYS: [&str; 7] = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];

enum Part {
    Plain(char),
    /// A letter, and how often it is repeated.
    Field(char, usize),
    Optional(Vec<Part>),
}

pub struct Pattern(Vec<Part>);

impl Pattern {
    pub fn for_writing(text: &str) -> Result<Self> {
        Self::new(text, "")
    }

    pub fn for_reading(text: &str) -> Result<Self> {
        Self::new(text, "EFQqGO")
    }

    fn new(text: &str, refused: &str) -> Result<Self> {
        let (mut open, mut rest, mut is_quoted) = (vec![Vec::new()], text.chars().peekable(), false);
        while let Some(character) = rest.next() {
            let part = match character {
                '\'' if rest.next_if_eq(&'\'').is_some() => Part::Plain('\''),
                '\'' => {
                    is_quoted = !is_quoted;
                    continue;
                }
                _ if is_quoted => Part::Plain(character),
                '[' if open.len() < 16 => {
                    open.push(Vec::new());
                    continue;
                }
                ']' if open.len() > 1 => Part::Optional(open.pop().unwrap_or_default()),
                _ if character.is_ascii_alphabetic() || "[]{}#".contains(character) => {
                    let count = 1 + std::iter::from_fn(|| rest.next_if_eq(&character)).count();
                    let counts = match character {
                        'y' => 1..=6,
                        'M' | 'L' | 'E' | 'Q' | 'q' | 'G' => 1..=4,
                        'd' | 'H' | 'h' | 'k' | 'K' | 'm' | 's' => 1..=2,
                        'X' | 'x' | 'Z' if refused.is_empty() => 1..=5,
                        'O' if count == 4 => 4..=4,
                        'D' | 'z' | 'X' | 'x' | 'Z' => 1..=3,
                        'a' | 'F' | 'O' => 1..=1,
                        'S' => 1..=9,
                        'V' => 2..=2,
                        _ => 0..=0,
                    };
                    if !counts.contains(&count) || refused.contains(character) {
                        fail!(
                            "`{}` in the date pattern `{text}` is not supported here; put plain text in single quotes",
                            character.to_string().repeat(count)
                        );
                    }
                    Part::Field(character, count)
                }
                _ => Part::Plain(character),
            };
            if let Some(parts) = open.last_mut() {
                parts.push(part);
            }
        }
        match (open.pop(), open.is_empty() && !is_quoted) {
            (Some(parts), true) => Ok(Self(parts)),
            _ => fail!("the date pattern `{text}` has a quote or a bracket that is never closed"),
        }
    }

    pub fn write(&self, moment: NaiveDateTime) -> String {
        self.0.iter().map(|part| write(part, moment)).collect()
    }

    /// Microseconds since 1970, or `None` unless the whole text fits the pattern and is a real time.
    pub fn read(&self, text: &str) -> Result<Option<i64>> {
        let mut fields = Fields::default();
        let local =
            read(&self.0, text, &mut fields).filter(|rest| rest.is_empty()).and_then(|_| fields.local());
        Ok(local
            .map(|local| fields.zone.map_or(Ok(local), |zone| zone.to_utc(local)))
            .transpose()?
            .map(calendar::microseconds))
    }
}

fn spelt(name: &str, count: usize) -> &str {
    if count == 4 { name } else { &name[..3] }
}

fn write(part: &Part, at: NaiveDateTime) -> String {
    let (letter, count) = match *part {
        Part::Plain(character) => return character.to_string(),
        Part::Optional(ref parts) => return parts.iter().map(|part| write(part, at)).collect(),
        Part::Field(letter, count) => (letter, count),
    };
    let number = match (letter, count) {
        ('y', 2) => at.year().unsigned_abs() % 100,
        ('y', 4) => return calendar::year_text(at.year()),
        ('y', _) => return format!("{}{:0count$}", if at.year() < 0 { "-" } else { "" }, at.year().abs()),
        ('M' | 'L', 3..) => return spelt(MONTHS[at.month0() as usize], count).to_owned(),
        ('E', _) => return spelt(WEEKDAYS[at.weekday().num_days_from_monday() as usize], count).to_owned(),
        ('Q', 3) => return format!("Q{}", at.quarter()),
        ('Q', 4) => return format!("{} quarter", ["1st", "2nd", "3rd", "4th"][at.quarter() as usize - 1]),
        ('q', 3..) => return write(&Part::Field('Q', count), at),
        ('G', _) => {
            return [["BC", "Before Christ"], ["AD", "Anno Domini"]][usize::from(at.year() > 0)][count / 4]
                .to_owned();
        }
        ('a', _) => return if at.hour() < 12 { "AM" } else { "PM" }.to_owned(),
        ('S', _) => return format!("{:09}", at.nanosecond())[..count].to_owned(),
        ('O', _) | ('Z', 4) => return "GMT".to_owned(),
        ('X', _) | ('Z', 5) => return "Z".to_owned(),
        ('x', _) => return ["+00", "+0000", "+00:00", "+0000", "+00:00"][count - 1].to_owned(),
        ('Z', _) => return "+0000".to_owned(),
        ('z' | 'V', _) => return "UTC".to_owned(),
        ('M' | 'L', _) => at.month(),
        ('Q' | 'q', _) => at.quarter(),
        ('d', _) => at.day(),
        ('D', _) => at.ordinal(),
        ('F', _) => at.day0() % 7 + 1,
        ('H', _) => at.hour(),
        ('h', _) => at.hour12().1,
        ('k', _) => (at.hour() + 23) % 24 + 1,
        ('K', _) => at.hour() % 12,
        ('m', _) => at.minute(),
        _ => at.second(),
    };
    format!("{number:0count$}")
}

#[derive(Clone, Default)]
struct Fields {
    numbers: Vec<(char, u32)>,
    zone: Option<Zone>,
}

impl Fields {
    fn get(&self, letter: char) -> Option<u32> {
        self.numbers.iter().find(|(known, _)| *known == letter).map(|(_, number)| *number)
    }

    fn local(&self) -> Option<NaiveDateTime> {
        if self.numbers.iter().any(|(letter, number)| self.get(*letter) != Some(*number)) {
            return None;
        }
        let year = i32::try_from(self.get('y').unwrap_or(1970)).ok()?;
        let date = match self.get('D') {
            Some(ordinal) => NaiveDate::from_yo_opt(year, ordinal).filter(|date| {
                self.get('M').is_none_or(|month| month == date.month())
                    && self.get('d').is_none_or(|day| day == date.day())
            }),
            None => NaiveDate::from_ymd_opt(year, self.get('M').unwrap_or(1), self.get('d').unwrap_or(1)),
        }?;
        let half = 12 * self.get('a').unwrap_or(0);
        let hour = match (self.get('H'), self.get('k'), self.get('h'), self.get('K')) {
            (Some(hour), ..) => hour,
            (_, Some(hour @ 1..=24), ..) => hour % 24,
            (_, None, Some(hour @ 1..=12), _) | (_, None, None, Some(hour @ 0..=11)) => hour % 12 + half,
            (_, None, None, None) => half,
            _ => return None,
        };
        let agrees = self.get('a').is_none_or(|half| half == hour / 12);
        date.and_hms_nano_opt(
            hour,
            self.get('m').unwrap_or(0),
            self.get('s').unwrap_or(0),
            self.get('S').unwrap_or(0),
        )
        .filter(|_| agrees)
    }
}

fn strip<'a>(text: &'a str, word: &str) -> Option<&'a str> {
    text.split_at_checked(word.len())
        .filter(|(start, _)| start.eq_ignore_ascii_case(word))
        .map(|(_, rest)| rest)
}

/// The least and the most digits of a field that is a number.
fn widths(part: &Part) -> Option<(usize, usize)> {
    match *part {
        Part::Field('M' | 'L', 3..)
        | Part::Field('a' | 'X' | 'x' | 'Z' | 'z' | 'V', _)
        | Part::Plain(_)
        | Part::Optional(_) => None,
        Part::Field('S', count) => Some((1, count)),
        Part::Field('D', 2) => Some((2, 3)),
        Part::Field(_, count @ 1) | Part::Field('y', count @ 3..) => Some((count, 9)),
        Part::Field(_, count) => Some((count, count)),
    }
}

/// Returns the text that is left.
fn read<'a>(parts: &[Part], mut text: &'a str, fields: &mut Fields) -> Option<&'a str> {
    for (at, part) in parts.iter().enumerate() {
        text = match (part, widths(part)) {
            (Part::Plain(character), _) => strip(text, character.encode_utf8(&mut [0; 4]))?,
            (Part::Optional(parts), _) => {
                let mut tried = fields.clone();
                read(parts, text, &mut tried).inspect(|_| *fields = tried).unwrap_or(text)
            }
            (&Part::Field(letter, count), Some((least, most))) => {
                // A field of no fixed width leaves room for the fixed ones that touch it.
                let reserved: usize = parts[at + 1..]
                    .iter()
                    .map_while(widths)
                    .take_while(|(least, most)| least == most)
                    .map(|(least, _)| least)
                    .sum();
                let available = text.bytes().take_while(u8::is_ascii_digit).count();
                let length =
                    if least == most { least } else { available.saturating_sub(reserved).clamp(least, most) };
                // Java reads on past `yyyy`, and then wants a sign before so long a year.
                if letter == 'y' && count >= 4 && length > count {
                    return None;
                }
                let number: u32 = text.get(..length).filter(|_| length <= available)?.parse().ok()?;
                fields.numbers.push(match (letter, count) {
                    ('y', 2) => ('y', 2000 + number),
                    ('S', _) => ('S', number * 10u32.pow(9 - length as u32)),
                    ('L', _) => ('M', number),
                    _ => (letter, number),
                });
                &text[length..]
            }
            (&Part::Field(letter @ ('M' | 'L' | 'a'), count), None) => {
                let names: Vec<&str> = if letter == 'a' {
                    vec!["AM", "PM"]
                } else {
                    MONTHS.iter().map(|month| spelt(month, count)).collect()
                };
                let (number, rest) =
                    (0..).zip(names).find_map(|(number, name)| Some((number, strip(text, name)?)))?;
                fields.numbers.push(if letter == 'a' { ('a', number) } else { ('M', number + 1) });
                rest
            }
            (&Part::Field(letter, count), None) => {
                let (zone, rest) = text.split_at(zone_length(letter, count, text)?);
                fields.zone = Some(Zone::parse(zone)?);
                rest
            }
        };
    }
    Some(text)
}

fn zone_length(letter: char, count: usize, text: &str) -> Option<usize> {
    let shapes: &[&str] = match (letter, count) {
        ('z' | 'V', _) => {
            return Some(
                text.find(|next: char| !next.is_ascii_alphanumeric() && !"/_+-:".contains(next))
                    .unwrap_or(text.len()),
            );
        }
        ('X', _) if text.starts_with('Z') => return Some(1),
        ('Z', _) | (_, 2) => &["+0000"],
        (_, 1) => &["+0000", "+00"],
        _ => &["+00:00"],
    };
    let fits = |(wanted, found): (u8, u8)| {
        if wanted == b'0' {
            found.is_ascii_digit()
        } else {
            found == wanted || (wanted, found) == (b'+', b'-')
        }
    };
    shapes
        .iter()
        .find(|shape| text.len() >= shape.len() && shape.bytes().zip(text.bytes()).all(fits))
        .map(|shape| shape.len())
}
