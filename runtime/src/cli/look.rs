//! `ls`, `show` and `sql`.

use polars::prelude::IdxSize;
use serde_json::{Value, json};

use super::args::{RowFormat, ShowArguments, SqlArguments};
use super::output::{Output, note};
use crate::build::{DatasetDescription, Graph};
use crate::client::Client;
use crate::error::{About, Result};
use crate::handle::Reference;
use crate::reshape::apply_script;
use crate::schema::type_name;
use crate::store::DatasetKind;
use crate::text::{self, Table};
use crate::transform::TransformInput;
use crate::{engine, formats};

pub(super) fn time(moment: chrono::DateTime<chrono::Utc>) -> String {
    moment.format("%Y-%m-%d %H:%M:%S").to_string()
}

pub(super) fn list(client: &Client, out: &mut Output) -> Result<()> {
    let datasets = client.store().datasets()?;
    let mut table =
        Table::new(["DATASET", "KIND", "ROWS", "FILES", "SIZE", "UPDATED (UTC)"]).align_right(2..5);
    for dataset in &datasets {
        let known = [
            dataset.rows.map(text::number),
            dataset.files.map(text::number),
            dataset.bytes.map(text::bytes),
            dataset.updated_at.map(time),
        ];
        table.row(
            [dataset.handle.to_string(), dataset.kind.name().into()]
                .into_iter()
                .chain(known.map(Option::unwrap_or_default)),
        );
    }
    out.result(|| json!({ "datasets": datasets }), || table)
}

pub(super) fn show(arguments: &ShowArguments, client: &Client, out: &mut Output) -> Result<()> {
    let view =
        if arguments.changes { client.changes(&arguments.dataset) } else { client.view(&arguments.dataset) }?;
    let Shown { mut json, mut text } = shown(arguments, &view, out.is_json())?;
    // It works in a program whose graph is empty or broken.
    let handle = arguments.dataset.parse::<Reference>()?.handle;
    let described = Graph::registered().ok().and_then(|graph| graph.descriptions().remove(&handle));
    let DatasetDescription { description, columns } = described.unwrap_or_default();
    for column in json.get_mut("columns").and_then(Value::as_array_mut).into_iter().flatten() {
        column["description"] = json!(column["name"].as_str().and_then(|name| columns.get(name)));
    }
    text.extend(description.iter().map(|description| format!("\n\n{description}")));
    if !columns.is_empty() {
        let mut table = Table::new(["COLUMN", "DESCRIPTION"]);
        columns.iter().for_each(|(name, description)| table.row([name, &*description.replace('\n', " ")]));
        text = format!("{text}\n\n{table}");
    }
    json["description"] = json!(description);
    out.result(|| json, || text)
}

/// The first rows or files of a view, in both forms.
pub(super) struct Shown {
    pub json: Value,
    pub text: String,
}

/// The JSON has its rows only if `is_json`, since some types have no such form.
pub(super) fn shown(arguments: &ShowArguments, view: &TransformInput, is_json: bool) -> Result<Shown> {
    match view.contents()?.kind() {
        DatasetKind::Files | DatasetKind::Model if arguments.apply.is_none() => first_files(arguments, view),
        _ => first_rows(arguments, view, is_json),
    }
}

fn first_rows(
    ShowArguments { dataset, limit, apply, .. }: &ShowArguments,
    view: &TransformInput,
    is_json: bool,
) -> Result<Shown> {
    let first_rows = match apply {
        // A window looks at all the rows, so the script comes before the limit.
        Some(script) => apply_script(script, view.lazy()?)?.limit(*limit as IdxSize),
        None => view.contents()?.head(*limit).about(format_args!("`{dataset}`"))?,
    };
    let (count, sample) = (view.count()?, engine::collect(first_rows)?);
    let keys = view.contents()?.recorded_schema().map(|schema| schema.keys.clone()).unwrap_or_default();
    let rows = if is_json { formats::rows_as_json(&sample)? } else { Value::Null };
    let columns: Vec<Value> = sample
        .schema()
        .iter()
        .map(|(name, dtype)| json!({ "name": name.as_str(), "type": type_name(dtype) }))
        .collect();
    let keyed = if keys.is_empty() {
        String::new()
    } else {
        text::printable(&format!(", keyed by {}", keys.join(", ")))
    };
    let shape =
        format!("{}, {}{keyed}", text::count(count, "row"), text::count(sample.width() as u64, "column"));
    Ok(Shown {
        json: json!({ "dataset": dataset, "kind": DatasetKind::Table, "rows": count, "columns": columns, "keys": keys, "sample": rows }),
        text: format!("{dataset}: {shape}\n{}", Table::of_frame(&sample)),
    })
}

fn first_files(ShowArguments { dataset, limit, .. }: &ShowArguments, view: &TransformInput) -> Result<Shown> {
    let (contents, files) = (view.contents()?, view.filesystem().glob("**")?);
    let sample = &files[..files.len().min(*limit as usize)];
    let mut heading = format!("{dataset}: {}", text::count(files.len() as u64, "file"));
    let mut json =
        json!({ "dataset": dataset, "kind": contents.kind(), "files": files.len(), "sample": sample });
    if let Some(card) = contents.model_card() {
        (json["parameters"], json["metrics"]) = (card.parameters.into(), card.metrics.into());
        heading = format!("{heading}\nparameters: {}\nmetrics: {}", json["parameters"], json["metrics"]);
    }
    let mut table = Table::new(["PATH", "SIZE"]).align_right([1]);
    sample.iter().for_each(|file| table.row([file.path.clone(), text::bytes(file.size)]));
    Ok(Shown { json, text: format!("{heading}\n{table}") })
}

pub(super) fn sql(arguments: &SqlArguments, client: &Client, out: &mut Output) -> Result<()> {
    const TABLE_ROWS: IdxSize = 1000;
    let rows = client.sql(&arguments.query)?;
    match if out.is_json() { RowFormat::Json } else { arguments.format } {
        RowFormat::Json => formats::write_json(rows, out).map(drop),
        RowFormat::Csv => formats::write_csv(rows, b',', out).map(drop),
        RowFormat::Table => {
            let rows = engine::collect(rows.limit(TABLE_ROWS + 1))?;
            out.result(Value::default, || Table::of_frame(&rows.head(Some(TABLE_ROWS as usize))))?;
            if rows.height() > TABLE_ROWS as usize {
                note("These are the first 1,000 rows; `--format csv` gives all of them.");
            }
            Ok(())
        }
    }
}
