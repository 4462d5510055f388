//! One read-only SQL query, which reaches the tables it is given and nothing else.

use std::collections::BTreeSet;
use std::ops::ControlFlow;

use polars::prelude::LazyFrame;
use polars::sql::SQLContext;
use sqlparser::ast::{self, LimitClause, Statement, TableFactor, Visit, Visitor};
use sqlparser::dialect::GenericDialect;
use sqlparser::parser::ParserError;
use sqlparser::parser::{Parser, ParserOptions};

use crate::engine;
use crate::error::{Error, Result, bail, error};

const MAX_BYTES: usize = 256 << 10;
const MAX_DEPTH: usize = 500;

pub(crate) struct Query {
    text: String,
    tables: Vec<String>,
    /// Whether the outermost query has a `LIMIT` of its own.
    pub has_limit: bool,
}

impl Query {
    pub fn parse(text: &str) -> Result<Self> {
        if text.len() > MAX_BYTES {
            bail!(InvalidArgument, "a query has at most {} KiB; put long lists in a table", MAX_BYTES >> 10);
        }
        // A long chain of operators is a deep tree, and even dropping it recurses.
        let (tables, has_limit) = engine::on_own_thread("lakeform-sql", || {
            // The same dialect and options as Polars, so that both see the same tables.
            let parser =
                Parser::new(&GenericDialect).with_options(ParserOptions::new().with_trailing_commas(true));
            let statements = parser
                .try_with_sql(text)
                .and_then(|mut parser| parser.parse_statements())
                .map_err(|cause| match cause {
                    ParserError::RecursionLimitExceeded => {
                        error!(InvalidArgument, "brackets and subqueries nest fewer than 50 deep")
                    }
                    other => error!(InvalidArgument, "{other}"),
                })?;
            let [Statement::Query(query)] = statements.as_slice() else {
                bail!(InvalidArgument, "only a single SELECT can be run");
            };
            let mut names = Names::default();
            match query.visit(&mut names) {
                ControlFlow::Break(error) => Err(error),
                ControlFlow::Continue(()) => {
                    let limit = matches!(
                        query.limit_clause,
                        Some(
                            LimitClause::LimitOffset { limit: Some(_), .. }
                                | LimitClause::OffsetCommaLimit { .. }
                        )
                    );
                    Ok((
                        names.read.difference(&names.defined).cloned().collect(),
                        limit || query.fetch.is_some(),
                    ))
                }
            }
        })?;
        Ok(Self { text: text.to_owned(), tables, has_limit })
    }

    /// Plans the query, asking `table` once for each table that it reads.
    pub fn plan(&self, mut table: impl FnMut(&str) -> Result<LazyFrame>) -> Result<LazyFrame> {
        let tables: Vec<LazyFrame> = self.tables.iter().map(|name| table(name)).collect::<Result<_>>()?;
        engine::on_own_thread("lakeform-sql", || {
            let mut context = SQLContext::new();
            for (name, table) in self.tables.iter().zip(tables) {
                // Polars' SQL would take such a name for a pattern, and drop or repeat columns.
                let is_pattern =
                    |column: &str| column == "*" || (column.starts_with('^') && column.ends_with('$'));
                if let Some(column) =
                    engine::schema_of(&table)?.iter_names().find(|column| is_pattern(column))
                {
                    bail!(
                        Unsupported,
                        "SQL cannot read `{name}`, whose column `{column}` looks like a pattern; rename it"
                    );
                }
                context.register(name, table);
            }
            Ok(context.execute(&self.text)?)
        })
    }
}

#[derive(Default)]
struct Names {
    read: BTreeSet<String>,
    /// Names given by `WITH`.
    defined: BTreeSet<String>,
    /// For each `WITH` table still being read, its name.
    pending: Vec<(*const ast::Query, String)>,
    depth: usize,
}

impl Visitor for Names {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &ast::Query) -> ControlFlow<Error> {
        for table in query.with.iter().flat_map(|with| &with.cte_tables) {
            self.pending.push((&raw const *table.query, table.alias.name.value.clone()));
        }
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &ast::Query) -> ControlFlow<Error> {
        for (_, name) in self.pending.extract_if(.., |(body, _)| std::ptr::eq(*body, query)) {
            // Polars would go on reading the table, and silently ignore the `WITH`.
            if self.read.contains(&name) && !self.defined.contains(&name) {
                return ControlFlow::Break(error!(
                    InvalidArgument,
                    "`WITH {name}` has the name of a table that the query reads; rename it"
                ));
            }
            self.defined.insert(name);
        }
        ControlFlow::Continue(())
    }

    fn pre_visit_statement(&mut self, _: &Statement) -> ControlFlow<Error> {
        ControlFlow::Break(error!(InvalidArgument, "only a single SELECT can be run"))
    }

    fn pre_visit_table_factor(&mut self, table: &TableFactor) -> ControlFlow<Error> {
        let TableFactor::Table { name, args, .. } = table else {
            return ControlFlow::Continue(());
        };
        if args.is_some() {
            return ControlFlow::Break(error!(
                InvalidArgument,
                "`{name}(..)` is not available: SQL reads datasets, not files; import the file first"
            ));
        }
        match name.0.as_slice() {
            [ast::ObjectNamePart::Identifier(only)] => {
                self.read.insert(only.value.clone());
                ControlFlow::Continue(())
            }
            _ => ControlFlow::Break(error!(
                InvalidArgument,
                "put a dataset's handle in single quotes: FROM '{name}'"
            )),
        }
    }

    fn pre_visit_expr(&mut self, _: &ast::Expr) -> ControlFlow<Error> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return ControlFlow::Break(error!(
                InvalidArgument,
                "an expression nests at most {MAX_DEPTH} deep"
            ));
        }
        ControlFlow::Continue(())
    }

    fn post_visit_expr(&mut self, _: &ast::Expr) -> ControlFlow<Error> {
        self.depth -= 1;
        ControlFlow::Continue(())
    }
}
