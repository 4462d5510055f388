//! Delimited text.

mod blocks;
mod layout;
mod records;
mod rows;

use std::io::Read;
use std::sync::Arc;

use encoding_rs::{Encoding, UTF_8};
use polars::prelude::{DataFrame, IntoColumn};

use self::blocks::{Block, Blocks};
use self::layout::Layout;
use self::records::Syntax;
use self::rows::Rows;
use super::cells::{ColumnBuilder, ColumnPlan, Evidence, Habits, Vocabulary, is_figure};
use super::options::Settings;
use super::source::{Progress, SourceFile};
use super::{Format, encoding, excerpt, names, parallel};
use crate::error::{Result, bail};
use crate::{engine, text};

const SAMPLE_BYTES: u64 = 1 << 20;

/// A file that has been read once.
pub(super) struct Surveyed {
    pub file: Delimited,
    /// The name and evidence of each column that is kept.
    pub columns: Vec<(String, Evidence)>,
    pub habits: Habits,
    pub detected: Vec<String>,
    /// The line of the first row.
    pub first_line: u64,
}

#[derive(Clone)]
pub(super) struct Delimited {
    source: SourceFile,
    encoding: &'static Encoding,
    layout: Arc<Layout>,
    first_line: u64,
    footer_lines: usize,
    /// The places of the fields that are columns.
    kept: Vec<usize>,
}

/// For [`Format::Excel`], `source` is the text made from a sheet.
pub(super) fn survey(
    source: &SourceFile,
    format: Format,
    settings: &Settings,
    progress: &Progress,
    warn: &dyn Fn(String),
) -> Result<Surveyed> {
    let is_sheet = format == Format::Excel;
    let (quote, escape, given) = match is_sheet {
        true => (Some(b'"'), None, Some(UTF_8)),
        false => (settings.quote, settings.escape, settings.encoding),
    };
    let separator = if format == Format::Csv { b',' } else { b'\t' };
    let named = Syntax { separator, quote, escape, skips_spaces: false, is_sheet };
    encoding::with_detected(source, given, warn, |encoding| {
        let mut bytes = Vec::new();
        if encoding::open(source, encoding, &Progress::default())?
            .take(SAMPLE_BYTES)
            .read_to_end(&mut bytes)? as u64
            == SAMPLE_BYTES
        {
            let Some(end) = memchr::memrchr2(b'\n', b'\r', &bytes[..bytes.len() - 1]) else {
                bail!(
                    InvalidData,
                    "its first line is over the limit of 1 MiB, so it is no table with a header"
                );
            };
            bytes.truncate(end + 1 + usize::from(bytes[end..].starts_with(b"\r\n")));
        }
        let sample = Block { bytes, first_line: 1, is_last: false };
        let layout = layout::detect(sample.text(named)?, named, settings)?;
        let file = Delimited {
            source: source.clone(),
            encoding,
            first_line: 1 + named.count_lines(&sample.bytes[..layout.start]),
            layout: Arc::new(layout),
            footer_lines: settings.given.skip_footer.unwrap_or(0),
            kept: Vec::new(),
        };
        file.survey(settings, progress, warn)
    })
}

impl Delimited {
    fn blocks(&self, progress: &Progress) -> Result<Blocks> {
        let mut input = encoding::open(&self.source, self.encoding, progress)?;
        std::io::copy(&mut (&mut input).take(self.layout.start as u64), &mut std::io::sink())?;
        Ok(Blocks::new(input, self.layout.syntax, self.first_line, self.footer_lines))
    }

    fn survey(mut self, settings: &Settings, progress: &Progress, warn: &dyn Fn(String)) -> Result<Surveyed> {
        let (layout, vocabulary) = (self.layout.clone(), Vocabulary::of(settings));
        let (width, looks_for_total) = (layout.header.len(), settings.given.skip_footer.is_none());
        let doubts_quotes = settings.given.quote.is_none() && !layout.syntax.is_sheet;
        let look = move |block: Block| {
            let mut hiding_line = None;
            let (mut rows, mut seen) = (Rows::new(&block, &layout)?, vec![Evidence::default(); width]);
            while rows.advance()? {
                for (column, evidence) in seen.iter_mut().enumerate() {
                    for (row, cell) in rows.column(column).enumerate() {
                        evidence.see(cell, &vocabulary, || rows.line(row));
                    }
                    if layout.syntax.is_sheet {
                        for (row, cell) in rows.column(column).enumerate().filter(|(_, cell)| cell.is_quoted)
                        {
                            evidence.see_text_cell(cell, &vocabulary, || rows.line(row));
                        }
                    }
                }
                if doubts_quotes && hiding_line.is_none() {
                    hiding_line = rows.line_that_may_hide_rows();
                }
                if looks_for_total {
                    refuse_total(&rows)?;
                }
            }
            Ok((seen, rows.empty_rows(), hiding_line))
        };
        let (mut all, mut empty_rows, mut hiding_line) = (vec![Evidence::default(); width], 0, None);
        for part in parallel::map(self.blocks(progress)?, look) {
            let (seen, empty, line) = part?;
            all.iter_mut().zip(seen).for_each(|(all, seen)| all.merge(seen));
            empty_rows += empty;
            hiding_line = hiding_line.or(line);
        }
        self.layout.doubt.iter().cloned().for_each(warn);
        if let Some(line) = hiding_line {
            warn(format!(
                "a quote on line {line} joins lines that each look like a row; pass `--quote none` if they are rows, \
                 or `--quote '\"'` if they are one value"
            ));
        }

        // A field with no name and no values is only a stray separator, or a margin of the sheet.
        let header = &self.layout.header;
        let is_column = |at: &usize| {
            !header[*at].trim().is_empty() || !all[*at].is_blank() || width == 1 || settings.given.no_header
        };
        self.kept = (0..width).filter(is_column).collect();
        let given: Vec<String> = self.kept.iter().map(|at| header[*at].clone()).collect();
        let names = names::distinct(&given);
        let mut detected = self.describe();
        let renamed = names
            .iter()
            .zip(&given)
            .filter(|(name, given)| *name != given.trim() && !settings.given.no_header);
        detected.extend(renamed.take(3).map(|(name, _)| format!("a blank or repeated name as `{name}`")));
        detected
            .extend((empty_rows > 0).then(|| format!("{} skipped", text::count(empty_rows, "empty row"))));
        let figure = given.iter().find(|name| is_figure(name)).filter(|_| settings.given.skip_rows.is_none());
        if let Some(name) = figure {
            warn(format!(
                "a column is named `{}`; if the first line is a row, pass `--no-header`",
                excerpt(name)
            ));
        }
        Ok(Surveyed {
            first_line: self.first_line,
            columns: names
                .into_iter()
                .zip(&self.kept)
                .map(|(name, at)| (name, std::mem::take(&mut all[*at])))
                .collect(),
            habits: match self.layout.syntax.separator {
                _ if self.layout.syntax.is_sheet => Habits::Sheet,
                b',' => Habits::English,
                b';' => Habits::Continental,
                _ => Habits::Neutral,
            },
            detected,
            file: self,
        })
    }

    fn describe(&self) -> Vec<String> {
        let mut detected = Vec::new();
        if !self.layout.syntax.is_sheet {
            detected.push(match self.layout.syntax.separator {
                _ if self.layout.header.len() == 1 => "one column".to_owned(),
                b'\t' => "TSV".to_owned(),
                b',' => "CSV".to_owned(),
                other => format!("CSV separated by `{}`", char::from(other)),
            });
            detected.push(self.encoding.name().to_owned());
        }
        let title = self.layout.title.iter();
        detected.extend(
            title.map(|(lines, title)| {
                format!("{} above the header (`{title}`)", text::count(*lines, "line"))
            }),
        );
        detected
    }

    /// There is always a first frame, so that a file with no rows still has its columns.
    pub fn frames(
        self,
        plans: Vec<ColumnPlan>,
        progress: &Progress,
    ) -> Result<impl Iterator<Item = Result<DataFrame>> + Send + use<>> {
        Ok(parallel::map(self.blocks(progress)?, move |block: Block| {
            let mut rows = Rows::new(&block, &self.layout)?;
            let lines = self.layout.syntax.count_lines(&block.bytes) as usize + 1;
            let expected = lines.min(block.bytes.len() / plans.len().max(1) + 1);
            let mut columns: Vec<_> =
                plans.iter().map(|plan| ColumnBuilder::new(plan, expected)).collect::<Result<_>>()?;
            while rows.advance()? {
                for (builder, field) in columns.iter_mut().zip(&self.kept) {
                    builder
                        .extend(rows.column(*field))
                        .map_err(|(row, error)| error.within(format_args!("line {}", rows.line(row))))?;
                }
            }
            engine::guarded(|| {
                let columns = columns.into_iter().map(|builder| Ok(builder.finish()?.into_column()));
                Ok(DataFrame::new_infer_height(columns.collect::<Result<_>>()?)?)
            })
        }))
    }
}

/// Read as a row, a total would double every sum.
fn refuse_total(rows: &Rows) -> Result<()> {
    const LABELS: [&str; 9] =
        ["total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale", "total général"];
    let Some((cells, line)) = rows.last_of_file() else {
        return Ok(());
    };
    let mut filled = cells.iter().map(|cell| cell.trim()).filter(|cell| !cell.is_empty());
    let label = filled.next().unwrap_or_default();
    if LABELS.contains(&label.trim_end_matches(':').to_lowercase().as_str())
        && filled.all(is_figure)
        && cells.len() > 1
    {
        bail!(
            InvalidData,
            "line {line}, the last, starts with `{label}` and looks like a total; pass `--skip-footer 1` to leave it out, or `--skip-footer 0` to keep it"
        );
    }
    Ok(())
}
