//! Column scripts, in the text of Prophecy's Advanced Import: one `operation,name,expression` a line.
#![allow(missing_docs)]

use crate::spark::{self, Mistake, Node, Place};
use crate::suggest::near_or_choices;

pub const MAX_BYTES: usize = 1 << 20;
pub const MAX_STEPS: usize = 5000;
const QUOTE: &str = "``";

#[derive(Clone, Debug)]
pub struct ScriptLine {
    pub operation: Operation,
    /// The column that it adds, drops or renames.
    pub name: Field,
}

#[derive(Clone, Debug)]
pub enum Operation {
    AddOrReplace(Field, Node),
    AddIfMissing(Field, Node),
    Drop,
    RenameTo(Field),
}

#[derive(Clone, Debug)]
pub struct Field {
    pub text: String,
    pub at: Place,
}

/// The steps, or every mistake that shows without a schema.
pub fn parse(text: &str) -> Result<Vec<ScriptLine>, Vec<Mistake>> {
    if text.len() > MAX_BYTES {
        return Err(vec![Mistake::new(Place::START, "a script has at most 1 MiB")]);
    }
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n");
    let mut reader = Reader { rest: &text, at: Place::START };
    let (mut steps, mut mistakes) = (Vec::new(), Vec::new());
    while !reader.rest.is_empty() {
        if steps.len() + mistakes.len() > MAX_STEPS {
            break;
        }
        match reader.record().map_err(|mistake| vec![mistake]).and_then(step) {
            Ok(step) => steps.extend(step),
            Err(found) => mistakes.extend(found),
        }
    }
    if steps.len() > MAX_STEPS {
        mistakes.push(Mistake::new(
            steps[MAX_STEPS].name.at,
            format_args!("a script has at most {MAX_STEPS} steps"),
        ));
    }
    if mistakes.is_empty() { Ok(steps) } else { Err(mistakes) }
}

fn step(mut fields: Vec<Field>) -> Result<Option<ScriptLine>, Vec<Mistake>> {
    // A spreadsheet pads short rows and saves empty ones.
    while fields.pop_if(|last| last.text.is_empty()).is_some() {}
    let Some(word) = fields.first() else {
        return Ok(None);
    };
    let expression = |field: &Field| {
        let placed = |mistake: Mistake| Mistake { at: mistake.at.within(field.at), ..mistake };
        spark::parse(&field.text).map_err(|mistakes| mistakes.into_iter().map(placed).collect::<Vec<_>>())
    };
    let refuse = |at, message: String| Err(vec![Mistake::new(at, message)]);
    let operation = match (word.text.to_lowercase().as_str(), &fields[1..]) {
        (_, [name, ..]) if name.text.is_empty() => {
            return refuse(name.at, "the column's name is missing".to_owned());
        }
        ("addrep", [_, value]) => Operation::AddOrReplace(value.clone(), expression(value)?),
        ("missing", [_, value]) => Operation::AddIfMissing(value.clone(), expression(value)?),
        ("rename", [_, new]) => Operation::RenameTo(new.clone()),
        ("drop", [_]) => Operation::Drop,
        ("addrep" | "missing", [_, value, _, ..]) => {
            return refuse(
                value.at,
                "an expression with a comma needs two backticks on each side, as in ``concat(a, b)``"
                    .to_owned(),
            );
        }
        (known @ ("addrep" | "missing"), _) => {
            return refuse(word.at, format!("write it as `{known},name,expression`"));
        }
        ("rename", _) => return refuse(word.at, "write it as `rename,old,new`".to_owned()),
        ("drop", _) => return refuse(word.at, "write it as `drop,name`, with one column a line".to_owned()),
        (other, _) => {
            let advice = near_or_choices(other, ["addrep", "drop", "rename", "missing"]);
            return refuse(word.at, format!("`{other}` is not an operation{advice}"));
        }
    };
    Ok(Some(ScriptLine { operation, name: fields.swap_remove(1) }))
}

struct Reader<'a> {
    rest: &'a str,
    at: Place,
}

impl<'a> Reader<'a> {
    fn advance(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at(bytes);
        for character in taken.chars() {
            self.at = if character == '\n' {
                Place { line: self.at.line + 1, column: 1 }
            } else {
                Place { column: self.at.column + 1, ..self.at }
            };
        }
        self.rest = rest;
        taken
    }

    fn until(&mut self, stop: impl Fn(char) -> bool) -> &'a str {
        self.advance(self.rest.find(stop).unwrap_or(self.rest.len()))
    }

    /// One step's fields. The character after its first word is their separator.
    fn record(&mut self) -> Result<Vec<Field>, Mistake> {
        self.until(|character| character == '\n' || !character.is_whitespace());
        let mut fields = vec![Field {
            at: self.at,
            text: self.until(|character| ", \t\n".contains(character)).to_owned(),
        }];
        self.until(|character| character != ' ');
        let separator = if self.rest.starts_with('\t') { '\t' } else { ',' };
        if fields[0].text.eq_ignore_ascii_case("drop")
            && !self.rest.is_empty()
            && !self.rest.starts_with([separator, '\n'])
        {
            fields.push(self.field(separator)?);
        }
        while self.rest.starts_with(separator) {
            self.advance(1);
            fields.push(self.field(separator)?);
        }
        let (at, stray) = (self.at, self.until(|character| character == '\n'));
        self.advance(self.rest.len().min(1));
        if stray.is_empty() {
            Ok(fields)
        } else {
            Err(Mistake::new(at, "expected a comma or a tab after the operation"))
        }
    }

    fn field(&mut self, separator: char) -> Result<Field, Mistake> {
        let ends = |character| character == separator || character == '\n';
        self.until(|character| ends(character) || !character.is_whitespace());
        let Some(quoted) = self.rest.strip_prefix(QUOTE) else {
            return Ok(Field { at: self.at, text: self.until(ends).trim_end().to_owned() });
        };
        // The closing pair is the one that ends the field, since the text may have backticks too.
        let closes = |&at: &usize| {
            let after = quoted[at..]
                .strip_prefix(QUOTE)
                .map(|after| after.trim_start_matches(|next: char| !ends(next) && next.is_whitespace()));
            after.is_some_and(|after| after.is_empty() || after.starts_with(ends))
        };
        let Some(length) = quoted.match_indices('`').map(|(at, _)| at).find(closes) else {
            let unclosed = Mistake::new(self.at, "these two backticks are never closed");
            self.advance(self.rest.len());
            return Err(unclosed);
        };
        self.advance(QUOTE.len());
        let field = Field { at: self.at, text: self.advance(length).to_owned() };
        self.until(ends);
        Ok(field)
    }
}

/// One line of a script, or `None` if these fields would not read back as they are.
pub fn line(operation: &str, fields: &[&str]) -> Option<String> {
    let quote = |text: &&str| {
        let needs_quotes = text.contains([',', '\n']) || text.starts_with(QUOTE) || text.trim() != *text;
        if needs_quotes { format!("{QUOTE}{text}{QUOTE}") } else { (*text).to_owned() }
    };
    let line = format!("{operation},{}\n", fields.iter().map(quote).collect::<Vec<_>>().join(","));
    let read = Reader { rest: &line, at: Place::START }.record().ok()?;
    let is_faithful = read[1..].iter().map(|field| field.text.as_str()).eq(fields.iter().copied());
    (is_faithful && !line.contains('\r') && !fields.contains(&"")).then_some(line)
}
