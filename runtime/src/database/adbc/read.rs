//! A table's or a query's rows, as a stream.

use std::cell::RefCell;
use std::collections::HashSet;

use arrow_array::RecordBatch;
use lakeform_syntax::suggest::near_or_choices;
use polars::prelude::{Column, DataFrame, DataType, Field, Schema};

use super::decode::decode;
use super::dialect::{BatchStream, SourceColumn};
use super::faults;
use super::session::{Access, Session, Sql};
use crate::database::instants::misfit;
use crate::database::name::quote;
use crate::database::{CursorScale, Database, Fetch, Relation};
use crate::engine::{self, FrameStream};
use crate::error::{About, Error, ErrorKind, Result, bail, error};
use crate::schema::type_name;

impl Database {
    /// It reads no rows, except of a SQLite column that has no declared type.
    pub fn columns(&self, fetch: Fetch) -> Result<Schema> {
        let session = Session::open(self, Access::Read).about(self)?;
        Ok(schema_of(&describe(&session, fetch).about(fetch.relation)?.1))
    }

    pub fn read(&self, fetch: Fetch) -> Result<FrameStream> {
        let (session, relation) =
            (Session::open(self, Access::Read).about(self)?, fetch.relation.to_string());
        let (from, columns) = describe(&session, fetch).about(&relation)?;
        let rule = |(at, column): (usize, &SourceColumn)| {
            column.fault.clone().map(|(condition, shown)| (at, condition, shown))
        };
        let (schema, faults) =
            (schema_of(&columns), faults::select(columns.iter().enumerate().filter_map(rule)));
        let has_faults = faults.is_some();
        let window = fetch.from.map(|(cursor, from)| window(&session, cursor, schema.try_get(cursor)?, from));
        let window = window.transpose().about(&relation)?.flatten().unwrap_or_default();
        let values = columns.iter().map(|column| column.select.clone()).chain(faults);
        let values =
            Vec::from_iter(values.enumerate().map(|(at, value)| format!("{value} AS lakeform_{at}")));
        let select = from.inside(|from| format!("SELECT {} FROM {from}{window}", values.join(", ")));
        let types = Vec::from_iter(schema.iter_values().cloned());
        let batches = ahead(session.dialect.fetch(&session, select, &types, has_faults).about(&relation)?)?;
        let frames =
            batches.map(move |batch| batch.and_then(|batch| frame(&batch, &columns)).about(&relation));
        Ok(FrameStream { schema, frames: Box::new(frames) })
    }
}

/// Has the driver work on a thread of its own, one batch ahead. The first error ends the batches.
fn ahead(mut batches: BatchStream) -> Result<BatchStream> {
    let (sender, receiver) = std::sync::mpsc::sync_channel(0);
    let fetch = move || {
        let last = batches
            .by_ref()
            .find(|batch| batch.as_ref().map_or(true, |batch| sender.send(Ok(Some(batch.clone()))).is_err()));
        // The connection is closed before the end is told, so that the database can be opened again.
        drop(batches);
        let _ = sender.send(last.transpose());
    };
    std::thread::Builder::new()
        .name("lakeform-driver".into())
        .stack_size(engine::STACK_BYTES)
        .spawn(fetch)?;
    let mut receiver = Some(receiver);
    Ok(Box::new(std::iter::from_fn(move || {
        let next = receiver
            .as_ref()?
            .recv()
            .unwrap_or_else(|_| Err(error!(Panic, "the driver's thread was cut short")))
            .transpose();
        receiver.take_if(|_| !matches!(next, Some(Ok(_))));
        next
    })))
}

fn schema_of(columns: &[SourceColumn]) -> Schema {
    columns.iter().map(|column| Field::new(column.name.as_str().into(), column.dtype.clone())).collect()
}

/// What stands after `FROM`, and the wanted columns in their order.
fn describe(
    session: &Session,
    Fetch { relation, columns: wanted, .. }: Fetch,
) -> Result<(Sql, Vec<SourceColumn>)> {
    // What the database refuses before it reads a row is a mistake in the code, which `check` reports.
    let mistake = |error: Error| {
        if error.kind() == ErrorKind::Remote { error.of_kind(ErrorKind::Query) } else { error }
    };
    let from = match relation {
        Relation::Table(name) => format!("{name} AS lakeform").into(),
        Relation::Query(text, parameters) => {
            let query = session.dialect.bind(session, text, parameters).map_err(mistake)?;
            query.inside(|text| format!("(\n{text}\n) AS lakeform"))
        }
    };
    let names = RefCell::new(Vec::new());
    let is_wanted = |name: &str| {
        names.borrow_mut().push(name.to_owned());
        wanted.is_empty() || wanted.iter().any(|own| own == name)
    };
    let mut columns = session.dialect.describe(session, relation, &from, &is_wanted).map_err(mistake)?;
    let (names, mut seen) = (names.into_inner(), HashSet::new());
    if let Some(twice) = columns.iter().find(|column| !seen.insert(&column.name)) {
        bail!(Schema, "it has two columns named `{}`; give one another name with `AS`", twice.name);
    }
    if let Some(missing) = wanted.iter().find(|name| !names.contains(name)) {
        bail!(
            Schema,
            "it has no column `{missing}`{}",
            near_or_choices(missing, names.iter().map(String::as_str))
        );
    }
    if columns.is_empty() {
        bail!(Schema, "it has no columns; select some");
    }
    columns.sort_by_key(|column| wanted.iter().position(|name| *name == column.name));
    Ok((from, columns))
}

fn window(session: &Session, cursor: &str, dtype: &DataType, from: i64) -> Result<Option<String>> {
    let (scale, cursor) = (CursorScale::of(cursor, dtype)?, quote(cursor));
    let literal = match scale {
        CursorScale::Integer => Some(from.to_string()),
        _ => chrono::DateTime::from_timestamp_micros(from)
            .filter(|at| (1..=9999).contains(&chrono::Datelike::year(at)))
            .map(|at| at.format("%Y-%m-%d %H:%M:%S%.6f").to_string()),
    };
    let condition =
        literal.map(|literal| session.dialect.at_or_after(&cursor, scale, &literal)).transpose()?;
    Ok(condition.map(|condition| format!(" WHERE {condition} OR {cursor} IS NULL")))
}

fn frame(batch: &RecordBatch, columns: &[SourceColumn]) -> Result<DataFrame> {
    let values = |at: usize, name: &str| {
        // SQLite holds any bytes as text, and nothing on the way has looked at them.
        if batch.column(at).to_data().validate_full().is_err() {
            bail!(InvalidData, "column `{name}` has text that is not UTF-8; mend it");
        }
        let one =
            engine::from_record_batch(&RecordBatch::try_from_iter([(name, batch.column(at).clone())])?)?;
        Ok(one.column(name)?.as_materialized_series().clone())
    };
    if batch.num_columns() < columns.len() {
        bail!(Remote, "the driver left columns out");
    }
    if batch.num_columns() > columns.len() {
        let found = values(columns.len(), "fault")?.cast(&DataType::String)?;
        if let Some((column, value)) =
            found.str()?.iter().flatten().find_map(|fault| faults::parse(fault, columns))
        {
            bail!(InvalidData, "column `{}`: {}", column.name, misfit(&value, &type_name(&column.dtype)));
        }
    }
    let column = |(at, SourceColumn { name, dtype, .. }): (usize, &SourceColumn)| {
        let decoded = decode(&values(at, name)?, dtype)
            .map_err(|cause| Error::from(cause).of_kind(ErrorKind::InvalidData));
        decoded.map(Column::from).about(format_args!("column `{name}`"))
    };
    Ok(DataFrame::new(batch.num_rows(), columns.iter().enumerate().map(column).collect::<Result<_>>()?)?)
}
