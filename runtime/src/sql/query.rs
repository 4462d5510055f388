//! One read-only SQL query, which reaches the tables it is given and nothing else.

use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;

use polars::prelude::LazyFrame;
use sqlparser::ast::{self, Ident, LimitClause, SetExpr, Statement, TableFactor, Visit, Visitor};

use sqlparser::parser::ParserError;

use super::bind::{Binder, placed};
use super::{NamedTable, syntax};
use crate::engine;
use crate::error::{Error, Result, bail, error};

const MAX_BYTES: usize = 256 << 10;
const MAX_DEPTH: usize = 500;

/// It keeps the text and not the tree, since a long chain of operators is deep, and even dropping it recurses.
pub(crate) struct Query {
    text: String,
    tables: Vec<String>,
    /// Whether the outermost query has a `LIMIT` of its own.
    pub has_limit: bool,
}

fn with_tree<T: Send>(text: &str, work: impl FnOnce(&ast::Query) -> Result<T> + Send) -> Result<T> {
    engine::on_own_thread("lakeform-sql", || {
        let statements = syntax::parse(text).map_err(|cause| match cause {
            ParserError::RecursionLimitExceeded => {
                error!(InvalidArgument, "brackets and subqueries nest fewer than 50 deep")
            }
            other => error!(InvalidArgument, "{other}"),
        })?;
        let [Statement::Query(query)] = statements.as_slice() else {
            bail!(InvalidArgument, "only a single SELECT can be run");
        };
        work(query)
    })
}

impl Query {
    pub fn parse(text: &str) -> Result<Self> {
        if text.len() > MAX_BYTES {
            bail!(InvalidArgument, "a query has at most {} KiB; put long lists in a table", MAX_BYTES >> 10);
        }
        with_tree(text, |query| {
            let mut names = Names::default();
            if let ControlFlow::Break(error) = query.visit(&mut names) {
                return Err(error);
            }
            let has_limit = matches!(
                query.limit_clause,
                Some(LimitClause::LimitOffset { limit: Some(_), .. } | LimitClause::OffsetCommaLimit { .. })
            );
            let tables = names.read.into_iter().collect();
            Ok(Self { text: text.to_owned(), tables, has_limit: has_limit || query.fetch.is_some() })
        })
    }

    /// Plans the query, asking `table` once for each table that it reads.
    pub fn plan(&self, mut table: impl FnMut(&str) -> Result<NamedTable>) -> Result<LazyFrame> {
        let tables = self.tables.iter().map(|name| Ok((name.clone(), table(name)?)));
        let (tables, now) = (tables.collect::<Result<HashMap<_, _>>>()?, engine::now());
        with_tree(&self.text, |query| Binder::new(tables, now).plan(query))
    }

    /// The text of a `WHERE`, as a predicate on a table with `schema`.
    pub fn condition(text: &str, schema: &polars::prelude::Schema) -> Result<polars::prelude::Expr> {
        let (query, now) = (Self::parse(&format!("SELECT * FROM t WHERE {text}"))?, engine::now());
        with_tree(&query.text, |tree| {
            match tree.body.as_select().and_then(|select| select.selection.as_ref()) {
                Some(condition) if tree.to_string() == format!("SELECT * FROM t WHERE {condition}") => {
                    Binder::new(HashMap::new(), now).condition(condition, schema)
                }
                _ => bail!(InvalidArgument, "a filter is one condition, with no clause after it"),
            }
        })
    }
}

/// Finds the tables that a query reads, and holds it to its limits.
#[derive(Default)]
struct Names {
    read: BTreeSet<String>,
    /// For each query that is being read, the names that its `WITH` has given so far, in lower case.
    defined: Vec<Vec<String>>,
    /// For each `WITH` table still being read, its name and whether it may name itself.
    pending: Vec<(*const ast::Query, String, bool)>,
    depth: usize,
}

impl Names {
    fn note(&mut self, table: &Ident) -> ControlFlow<Error> {
        let name = &table.value;
        let folded = name.to_lowercase();
        if self.defined.iter().flatten().any(|known| *known == folded) {
            return ControlFlow::Continue(());
        }
        if self.pending.iter().any(|(_, own, is_recursive)| *is_recursive && *own == folded) {
            return ControlFlow::Break(placed(
                error!(Query, "`WITH RECURSIVE {name}` is not supported"),
                table.span,
            ));
        }
        self.read.insert(name.to_owned());
        ControlFlow::Continue(())
    }

    /// The parser's visitor passes over `TABLE name`.
    fn note_whole_tables(&mut self, set: &SetExpr) -> ControlFlow<Error> {
        match set {
            SetExpr::Table(table) if let Some(name) = &table.table_name => self.note(&Ident::new(name)),
            SetExpr::SetOperation { left, right, .. } => {
                self.note_whole_tables(left)?;
                self.note_whole_tables(right)
            }
            _ => ControlFlow::Continue(()),
        }
    }
}

impl Visitor for Names {
    type Break = Error;

    fn pre_visit_query(&mut self, query: &ast::Query) -> ControlFlow<Error> {
        self.defined.push(Vec::new());
        if let Some(with) = &query.with {
            let tables = with.cte_tables.iter();
            self.pending.extend(tables.map(|table| {
                (&raw const *table.query, table.alias.name.value.to_lowercase(), with.recursive)
            }));
        }
        ControlFlow::Continue(())
    }

    fn post_visit_query(&mut self, query: &ast::Query) -> ControlFlow<Error> {
        self.note_whole_tables(&query.body)?;
        self.defined.pop();
        let finished =
            self.pending.extract_if(.., |(body, ..)| std::ptr::eq(*body, query)).map(|(_, name, _)| name);
        let finished: Vec<String> = finished.collect();
        self.defined.last_mut().into_iter().for_each(|names| names.extend(finished.iter().cloned()));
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
            return ControlFlow::Break(placed(
                error!(
                    InvalidArgument,
                    "`{name}(..)` is not available: SQL reads datasets, not files; import the file first"
                ),
                ast::Spanned::span(name),
            ));
        }
        match name.0.as_slice() {
            [ast::ObjectNamePart::Identifier(only)] => self.note(only),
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
