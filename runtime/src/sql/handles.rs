//! The datasets that a statement in the platform's dialect names.
//!
//! A name that is left as it is would be read from the trunk or from production. So each text that could
//! be a handle must prove to be either a table or a value.

use std::collections::HashMap;
use std::ops::ControlFlow;

use sqlparser::ast::{Expr, ObjectName, TableFactor, Value, Visit, Visitor};
use sqlparser::dialect::DuckDbDialect;
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Span, Token, Tokenizer};

use crate::error::{Error, Result, bail, error};
use crate::handle::Reference;

/// The parser keeps no place for a quoted name, so each gets this and a number in place of its text.
const MARK: char = '\0';

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Table,
    Value,
}

/// The role of each marked text that has one.
#[derive(Default)]
struct Roles {
    found: HashMap<String, Role>,
}

/// A user's statement, with each dataset that it reads passed through `resolve`.
pub(crate) fn with_handles(statement: &str, resolve: impl Fn(Reference) -> Result<String>) -> Result<String> {
    let mut tokens = Tokenizer::new(&DuckDbDialect, statement)
        .tokenize_with_location()
        .map_err(|cause| error!(InvalidArgument, "{cause}"))?;
    let mut candidates: Vec<(String, String, Reference, Span)> = Vec::new();
    for token in &mut tokens {
        if let Token::SingleQuotedString(text) = &mut token.token
            && let Ok(reference) = text.parse()
        {
            let marked = format!("{MARK}{}", candidates.len());
            candidates.push((marked.clone(), std::mem::replace(text, marked), reference, token.span));
        }
    }
    let parsed = Parser::new(&DuckDbDialect).with_tokens_with_locations(tokens).parse_statements().map_err(
        |cause| {
            let cause = candidates
                .iter()
                .rev()
                .fold(cause.to_string(), |cause, (marked, text, ..)| cause.replace(marked, text));
            unclear(format_args!("it cannot be parsed here ({cause})"))
        },
    )?;
    let mut roles = Roles::default();
    if let ControlFlow::Break(refusal) = parsed.visit(&mut roles) {
        return Err(refusal);
    }

    let mut lines: Vec<Vec<char>> = statement.split('\n').map(|line| line.chars().collect()).collect();
    for (marked, text, reference, span) in candidates.into_iter().rev() {
        match roles.found.get(&marked) {
            Some(Role::Value) => continue,
            Some(Role::Table) => {}
            None => return Err(unclear(format_args!("'{text}' is neither a table nor a value"))),
        }
        // Lines and columns count from 1, and a handle has no line break or quote.
        let columns = span.start.column as usize - 1..span.end.column as usize - 1;
        let Some(line) = lines.get_mut(span.start.line as usize - 1).filter(|line| columns.end <= line.len())
        else {
            bail!(InvalidArgument, "'{text}' must stand on one line");
        };
        line.splice(columns, format!("'{}'", resolve(reference)?).chars());
    }
    Ok(lines.into_iter().map(String::from_iter).collect::<Vec<_>>().join("\n"))
}

fn unclear(problem: impl std::fmt::Display) -> Error {
    error!(
        InvalidArgument,
        "with `--env` or `--branch`, Lakeform must find each dataset in the statement, and {problem}; write each \
         as 'project.slug' in the FROM clause of a SELECT"
    )
}

impl Visitor for Roles {
    type Break = Error;

    fn pre_visit_relation(&mut self, relation: &ObjectName) -> ControlFlow<Error> {
        let parts: Vec<&str> =
            relation.0.iter().filter_map(|part| Some(part.as_ident()?.value.as_str())).collect();
        match parts[..] {
            [marked] if marked.starts_with(MARK) => _ = self.found.insert(marked.to_owned(), Role::Table),
            ["information_schema" | "pg_catalog", _] => {}
            _ if parts.join(".").parse::<Reference>().is_ok() => {
                return ControlFlow::Break(unclear(format_args!("{relation} has no single quotes")));
            }
            _ => {}
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<Error> {
        const OF_VALUES: [&str; 5] = ["generate_series", "json_each", "json_tree", "range", "unnest"];
        match table {
            // Such as `query_table`, which takes a table's name as a value.
            TableFactor::Table { name, args: Some(_), .. } | TableFactor::Function { name, .. }
                if table.to_string().contains('\'')
                    && !OF_VALUES.contains(&name.to_string().to_lowercase().as_str()) =>
            {
                ControlFlow::Break(unclear(format_args!("the function `{name}` may read one")))
            }
            _ => ControlFlow::Continue(()),
        }
    }

    fn pre_visit_expr(&mut self, expression: &Expr) -> ControlFlow<Error> {
        if let Expr::Value(literal) = expression
            && let Value::SingleQuotedString(text) = &literal.value
        {
            self.found.insert(text.clone(), Role::Value);
        }
        ControlFlow::Continue(())
    }
}
