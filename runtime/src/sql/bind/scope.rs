//! The columns that a part of a query can name.

use lakeform_syntax::suggest::near_or_choices;
use sqlparser::ast::Ident;

use super::Output;
use crate::error::{Error, Result, bail, error};
use crate::sql::scalar::Scalar;

#[derive(Clone)]
pub struct Column {
    pub table: Option<String>,
    pub name: String,
    pub value: Scalar,
    /// One side's key of a `USING`, which only its table's name reaches.
    pub is_hidden: bool,
}

pub struct Scope<'a> {
    pub columns: Vec<Column>,
    /// That of the query around this one.
    pub outer: Option<&'a Scope<'a>>,
}

impl Column {
    pub fn new(name: &str, value: Scalar) -> Self {
        Self { table: None, name: name.to_owned(), value, is_hidden: false }
    }

    pub fn all_of(output: &Output, table: Option<&str>) -> Vec<Self> {
        let column = |(name, value): &(String, Scalar)| Self {
            table: table.map(str::to_owned),
            ..Self::new(name, value.clone())
        };
        output.columns.iter().map(column).collect()
    }

    /// Its name beside an earlier column of the same name.
    pub fn qualified_name(&self) -> Option<String> {
        self.table.as_ref().map(|table| format!("{}:{table}", self.name))
    }
}

pub fn is_same_name(a: &str, b: &str) -> bool {
    a.chars().flat_map(char::to_lowercase).eq(b.chars().flat_map(char::to_lowercase))
}

/// Those with exactly this name or, if there are none, with it in another case.
pub fn named<T>(items: impl IntoIterator<Item = T>, name: &str, name_of: impl Fn(&T) -> &str) -> Vec<T> {
    let (exact, alike): (Vec<T>, Vec<T>) = items
        .into_iter()
        .filter(|item| is_same_name(name_of(item), name))
        .partition(|item| name_of(item) == name);
    if exact.is_empty() { alike } else { exact }
}

fn only<'a>(found: Vec<&'a Column>, name: &str) -> Result<Option<&'a Column>> {
    if let [first, .., last] = found[..] {
        match first.table.as_ref().zip(last.table.as_ref()).filter(|(first, last)| first != last) {
            Some((first, last)) => {
                bail!(Query, "`{name}` is ambiguous; write `{first}.{name}` or `{last}.{name}`")
            }
            None => bail!(Query, "several columns are named `{name}`; rename one"),
        }
    }
    Ok(found.first().copied())
}

impl Scope<'_> {
    pub fn visible(&self) -> impl Iterator<Item = &Column> {
        self.columns.iter().filter(|column| !column.is_hidden)
    }

    pub fn own(&self, name: &str) -> Result<Option<&Column>> {
        let found = only(named(self.visible(), name, |column| &column.name), name)?;
        Ok(found
            .or_else(|| self.columns.iter().find(|column| column.qualified_name().as_deref() == Some(name))))
    }

    pub fn of_table(&self, table: &str) -> Vec<&Column> {
        named(self.columns.iter().filter(|column| column.table.is_some()), table, |column| {
            column.table.as_deref().unwrap_or_default()
        })
    }

    /// The column that a dotted name starts with, in the innermost scope that has it, and the fields that follow.
    pub fn resolve<'p>(&self, path: &'p [Ident]) -> Result<(&Column, &'p [Ident])> {
        let levels = || std::iter::successors(Some(self), |scope| scope.outer);
        for scope in levels() {
            if let [table, name, fields @ ..] = path
                && let Some(column) = only(
                    named(scope.of_table(&table.value), &name.value, |column| &column.name),
                    &name.value,
                )?
            {
                return Ok((column, fields));
            }
            if let Some(column) = scope
                .own(&path[0].value)?
                .filter(|column| path.len() == 1 || column.value.dtype().is_nested())
            {
                return Ok((column, &path[1..]));
            }
        }
        let [table, name, ..] = path else { return Err(missing(&path[0].value, self.visible())) };
        match levels().map(|scope| scope.of_table(&table.value)).find(|columns| !columns.is_empty()) {
            Some(columns) => Err(missing(&name.value, columns)),
            None => Err(self.missing_table(&table.value)),
        }
    }

    pub fn missing_table(&self, table: &str) -> Error {
        let mut tables: Vec<&str> =
            self.columns.iter().filter_map(|column| column.table.as_deref()).collect();
        tables.dedup();
        error!(Query, "there is no table or struct `{table}` here{}", near_or_choices(table, tables))
    }
}

pub fn missing<'a>(name: &str, columns: impl IntoIterator<Item = &'a Column>) -> Error {
    let choices = near_or_choices(name, columns.into_iter().map(|column| column.name.as_str()));
    error!(Schema, "there is no column `{name}`{choices}")
}
