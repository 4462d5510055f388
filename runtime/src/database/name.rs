//! A table's name, as its user writes it and as SQL needs it.

use std::fmt;
use std::str::FromStr;

use crate::error::{Error, Result, error};

/// `table` or `schema.table`, in its exact case.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct TableName {
    pub schema: Option<String>,
    pub table: String,
}

pub(super) fn quote(name: &str) -> String {
    format!("\"{}\"", name.replace('"', "\"\""))
}

impl FromStr for TableName {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (mut parts, mut part, mut is_quoted) = (Vec::new(), String::new(), false);
        let mut characters = text.chars().peekable();
        while let Some(next) = characters.next() {
            match next {
                '"' if is_quoted && characters.next_if_eq(&'"').is_some() => part.push('"'),
                '"' => is_quoted = !is_quoted,
                '.' if !is_quoted => parts.push(std::mem::take(&mut part)),
                other => part.push(other),
            }
        }
        if is_quoted
            || parts.len() > 1
            || part.is_empty()
            || parts.contains(&String::new())
            || text.contains('\0')
        {
            return Err(error!(
                InvalidArgument,
                "`{}` is not a table's name; write TABLE or SCHEMA.TABLE, with double quotes around a part that has a dot or a quote",
                crate::text::printable(text)
            ));
        }
        Ok(Self { schema: parts.pop(), table: part })
    }
}

/// As SQL.
impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.schema.iter().try_for_each(|schema| write!(f, "{}.", quote(schema)))?;
        f.write_str(&quote(&self.table))
    }
}
