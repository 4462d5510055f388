//! What a user says about a file, where detection would be wrong or cannot decide.

use std::collections::BTreeMap;

use chrono::format::StrftimeItems;
use encoding_rs::Encoding;
use polars::prelude::DataType;
use serde::Deserialize;

use super::cells::DecimalMark;
use crate::error::{About, Result, bail, error};
use crate::schema::{parse_type, spell_type};

const NO_QUOTE: &str = "none";

/// How to read a CSV, JSON or Excel file. Whatever is not set is detected.
///
/// These are the options of `import`, and a mistake in one is reported by the read.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[must_use]
pub struct ReadOptions {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) separator: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) encoding: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty", deserialize_with = "one_or_many")]
    pub(crate) null: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty", rename = "type", alias = "types")]
    pub(crate) types: BTreeMap<String, String>,
    #[serde(skip_serializing_if = "Option::is_none", alias = "date-format")]
    pub(crate) date_format: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) decimal: Option<char>,
    #[serde(skip_serializing_if = "Option::is_none", alias = "skip-rows")]
    pub(crate) skip_rows: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none", alias = "skip-footer")]
    pub(crate) skip_footer: Option<usize>,
    #[serde(skip_serializing_if = "std::ops::Not::not", alias = "no-header")]
    pub(crate) no_header: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) sheet: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) quote: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) escape: Option<char>,
    #[serde(skip_serializing_if = "Option::is_none", alias = "folder-columns")]
    pub(crate) folder_columns: Option<bool>,
}

fn one_or_many<'de, D: serde::Deserializer<'de>>(given: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a text or a list of texts")]
    enum Given {
        One(String),
        Many(Vec<String>),
    }
    Ok(match Given::deserialize(given)? {
        Given::One(word) => vec![word],
        Given::Many(words) => words,
    })
}

impl ReadOptions {
    /// Detects everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// The ASCII character between fields.
    pub fn separator(self, separator: char) -> Self {
        Self { separator: Some(separator.into()), ..self }
    }

    /// The ASCII character around a field, in place of `"`. With `None`, every character is text.
    pub fn quote(self, quote: Option<char>) -> Self {
        Self { quote: Some(quote.map_or(NO_QUOTE.into(), String::from)), ..self }
    }

    /// The ASCII character, often `\`, that makes text of a quote, a separator, a line break or itself.
    pub fn escape(self, escape: char) -> Self {
        Self { escape: Some(escape), ..self }
    }

    /// Whether each `key=value` folder in the file's path adds a column.
    pub fn folder_columns(self, are_added: bool) -> Self {
        Self { folder_columns: Some(are_added), ..self }
    }

    /// A WHATWG label, such as `windows-1251` or `shift_jis`.
    pub fn encoding(self, label: &str) -> Self {
        Self { encoding: Some(label.into()), ..self }
    }

    /// Adds a word that means missing in every column, text too.
    pub fn null(mut self, word: &str) -> Self {
        self.null.push(word.into());
        self
    }

    /// Reads a column as this type. A value that it cannot hold is an error.
    pub fn column_type(mut self, column: &str, dtype: DataType) -> Self {
        self.types.insert(column.into(), spell_type(&dtype));
        self
    }

    /// A `strftime` pattern such as `%d/%m/%Y`, which also says whether the day comes first.
    pub fn date_format(self, pattern: &str) -> Self {
        Self { date_format: Some(pattern.into()), ..self }
    }

    /// The mark before a fraction: `'.'` or `','`.
    pub fn decimal(self, mark: char) -> Self {
        Self { decimal: Some(mark), ..self }
    }

    /// The number of lines above the header, blank ones included.
    pub fn skip_rows(self, lines: usize) -> Self {
        Self { skip_rows: Some(lines), ..self }
    }

    /// The number of lines below the table, without the blank ones.
    pub fn skip_footer(self, lines: usize) -> Self {
        Self { skip_footer: Some(lines), ..self }
    }

    /// The first line is a row. The columns are `column_1`, `column_2` and so on.
    pub fn no_header(self) -> Self {
        Self { no_header: true, ..self }
    }

    /// The sheet of a workbook, in place of its first.
    pub fn sheet(self, name: &str) -> Self {
        Self { sheet: Some(name.into()), ..self }
    }

    /// These options, and `defaults` where they say nothing.
    pub(crate) fn or(self, defaults: Self) -> Self {
        Self {
            separator: self.separator.or(defaults.separator),
            encoding: self.encoding.or(defaults.encoding),
            null: if self.null.is_empty() { defaults.null } else { self.null },
            types: defaults.types.into_iter().chain(self.types).collect(),
            date_format: self.date_format.or(defaults.date_format),
            decimal: self.decimal.or(defaults.decimal),
            skip_rows: self.skip_rows.or(defaults.skip_rows),
            skip_footer: self.skip_footer.or(defaults.skip_footer),
            no_header: self.no_header || defaults.no_header,
            sheet: self.sheet.or(defaults.sheet),
            quote: self.quote.or(defaults.quote),
            escape: self.escape.or(defaults.escape),
            folder_columns: self.folder_columns.or(defaults.folder_columns),
        }
    }

    pub(super) fn checked(&self) -> Result<Settings> {
        let separator = self.separator.as_deref().map(|given| match given.as_bytes() {
            b"\\t" | b"tab" => Ok(b'\t'),
            b"space" => Ok(b' '),
            [byte] if !b"\"\r\n\0".contains(byte) => Ok(*byte),
            _ => bail!(
                InvalidArgument,
                "the separator `{given}` must be one ASCII character, `tab` or `space`"
            ),
        });
        let separator = separator.transpose()?;
        let is_mark = |byte: &u8| byte.is_ascii_punctuation() && Some(*byte) != separator;
        let quote = match self.quote.as_deref().unwrap_or("\"") {
            NO_QUOTE | "" => None,
            given => match given.as_bytes() {
                [byte] if is_mark(byte) => Some(*byte),
                _ => bail!(
                    InvalidArgument,
                    "the quote `{given}` must be `none`, or one ASCII punctuation mark that is not the separator"
                ),
            },
        };
        let escape = self.escape.map(|given| {
            u8::try_from(given).ok().filter(is_mark).ok_or_else(|| {
                error!(
                    InvalidArgument,
                    "the escape `{given}` must be one ASCII punctuation mark that is not the separator"
                )
            })
        });
        let encoding = self.encoding.as_deref().map(|label| {
            let spellings = [label.to_owned(), label.replace('_', "-"), label.replace('-', "")];
            let found =
                spellings.iter().find_map(|label| Encoding::for_label_no_replacement(label.as_bytes()));
            found.ok_or_else(|| {
                error!(
                    InvalidArgument,
                    "`{label}` is no encoding; write one such as `utf-8`, `windows-1251` or `shift_jis`"
                )
            })
        });
        let decimal = self.decimal.map(|mark| match mark {
            '.' => Ok(DecimalMark::Point),
            ',' => Ok(DecimalMark::Comma),
            _ => bail!(InvalidArgument, "the decimal mark is `.` or `,`, not `{mark}`"),
        });
        if let Some(pattern) = &self.date_format
            && (!pattern.contains('%') || StrftimeItems::new(pattern).parse().is_err())
        {
            bail!(
                InvalidArgument,
                "`{pattern}` is no date format; write one such as `%d/%m/%Y` or `%m/%d/%Y %H:%M`"
            );
        }
        let types = self.types.iter().map(|(column, spelt)| {
            Ok((column.clone(), parse_type(spelt).about(format_args!("the type of `{column}`"))?))
        });
        Ok(Settings {
            separator,
            quote,
            // A quote always escapes another.
            escape: escape.transpose()?.filter(|escape| Some(*escape) != quote),
            encoding: encoding.transpose()?,
            decimal: decimal.transpose()?,
            types: types.collect::<Result<_>>()?,
            given: self.clone(),
        })
    }
}

/// Options that have been checked.
pub(super) struct Settings {
    pub separator: Option<u8>,
    pub quote: Option<u8>,
    pub escape: Option<u8>,
    pub encoding: Option<&'static Encoding>,
    pub decimal: Option<DecimalMark>,
    pub types: Vec<(String, DataType)>,
    pub given: ReadOptions,
}
