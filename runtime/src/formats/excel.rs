//! A sheet of a workbook as delimited text, so that titles, gaps and types are judged as in CSV.

use std::fs::File;
use std::io::{BufReader, BufWriter, Write};
use std::path::Path;

use calamine::{Data, Reader, Sheet, SheetType, SheetVisible, Xls, Xlsx};
use lakeform_syntax::suggest::near_or_choices;

use super::source::SourceFile;
use crate::disk;
use crate::error::{Error, Result, bail, error};

const MAX_FILE_BYTES: u64 = 100 << 20;
const MAX_UNPACKED_BYTES: u64 = 1 << 30;
/// Counted over the rectangle that has values.
const MAX_CELLS: u64 = 200_000_000;

/// Returns the text, and the sheet's name.
pub(super) fn as_text(
    source: &SourceFile,
    wanted: Option<&str>,
    scratch: &Path,
    warn: &dyn Fn(String),
) -> Result<(SourceFile, String)> {
    if source.size()? > MAX_FILE_BYTES {
        bail!(InvalidData, "a workbook has at most {} MiB; save the sheet as CSV", MAX_FILE_BYTES >> 20);
    }
    let open = || File::open(&source.path).map(BufReader::new);
    let choose =
        |sheets: &[Sheet]| choose(sheets, wanted, &|warning| warn(format!("{}: {warning}", source.name)));
    let mut grid = Grid::default();
    let name = if source.first_bytes()?.starts_with(b"PK") {
        require_small(open()?)?;
        let mut book = Xlsx::new(open()?).map_err(unreadable)?;
        let name = choose(book.sheets_metadata())?;
        let mut cells = book.worksheet_cells_reader(&name).map_err(unreadable)?;
        while let Some(cell) = cells.next_cell_with_formula().map_err(unreadable)? {
            if cell.formula.is_some() && cell.value == calamine::DataRef::Empty {
                bail!(
                    InvalidData,
                    "row {}, column {} has a formula that was never calculated; open the workbook in a spreadsheet and save it",
                    u64::from(cell.pos.0) + 1,
                    u64::from(cell.pos.1) + 1
                );
            }
            grid.add(cell.pos, &cell.value.into())?;
        }
        name
    } else {
        let mut book = Xls::new(open()?).map_err(unreadable)?;
        let name = choose(book.sheets_metadata())?;
        let range = book.worksheet_range(&name).map_err(unreadable)?;
        let (top, left) = range.start().unwrap_or_default();
        range
            .used_cells()
            .try_for_each(|(row, column, value)| grid.add((top + row as u32, left + column as u32), value))?;
        name
    };
    if grid.cells.is_empty() {
        bail!(InvalidData, "the sheet `{name}` is empty; name another with `--sheet`");
    }
    let path = scratch.join(disk::unique_name());
    grid.write(BufWriter::new(File::create(&path)?))?;
    Ok((SourceFile { name: source.name.clone(), path }, name))
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    error!(
        InvalidData,
        "it cannot be read as an Excel workbook ({cause}); save it as .xlsx with no password, or unpack it if it is a zip archive"
    )
}

/// By what comes out, since an archive can lie about its sizes.
fn require_small(file: BufReader<File>) -> Result<()> {
    let (mut archive, mut room) = (zip::ZipArchive::new(file).map_err(unreadable)?, MAX_UNPACKED_BYTES);
    for at in 0..archive.len() {
        let entry = archive.by_index(at).map_err(unreadable)?;
        let size = match entry.size() {
            stated if stated > room => stated,
            _ => std::io::copy(&mut std::io::Read::take(entry, room + 1), &mut std::io::sink())
                .map_err(unreadable)?,
        };
        room = room.checked_sub(size).ok_or_else(|| {
            error!(InvalidData, "a workbook unpacks to at most 1 GiB; save the sheet as CSV")
        })?;
    }
    Ok(())
}

fn choose(sheets: &[Sheet], wanted: Option<&str>, warn: &dyn Fn(String)) -> Result<String> {
    let sheets = sheets.iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    if let Some(wanted) = wanted {
        let names = sheets.map(|sheet| sheet.name.as_str());
        let found = names.clone().find(|name| name.trim().to_lowercase() == wanted.trim().to_lowercase());
        return found.map(str::to_owned).ok_or_else(|| {
            error!(InvalidArgument, "it has no sheet `{wanted}`{}", near_or_choices(wanted, names))
        });
    }
    let mut visible =
        sheets.filter(|sheet| sheet.visible == SheetVisible::Visible).map(|sheet| sheet.name.clone());
    let first = visible
        .next()
        .ok_or_else(|| error!(InvalidData, "it has no visible sheet; name one with `--sheet`"))?;
    let others = lakeform_syntax::suggest::quoted(visible);
    if !others.is_empty() {
        warn(format!("only its first sheet, `{first}`, is read; `--sheet` chooses among {others}"));
    }
    Ok(first)
}

/// The cells that have values, as fields of CSV. It is sparse, since one far cell must not cost gigabytes.
#[derive(Default)]
struct Grid {
    text: String,
    /// Each cell's row and column, and where its field lies in `text`.
    cells: Vec<((u32, u32), std::ops::Range<u32>)>,
}

impl Grid {
    fn add(&mut self, place: (u32, u32), value: &Data) -> Result<()> {
        let quote = |text: &str| {
            format!("\"{}\"", text.replace("\r\n", "\n").replace('\r', "\n").replace('"', "\"\""))
        };
        let field = match value {
            Data::Empty => return Ok(()),
            Data::String(text) if text.is_empty() => return Ok(()),
            Data::String(text) => quote(text),
            Data::DateTime(moment) => {
                let milliseconds = (moment.as_f64() * 86_400_000.0).round() as i64;
                match moment.as_datetime() {
                    Some(at) if !moment.is_duration() && moment.as_f64() >= 1.0 => {
                        at.format(if milliseconds % 86_400_000 == 0 { "%F" } else { "%F %T%.3f" }).to_string()
                    }
                    _ => clock(milliseconds),
                }
            }
            other => other.to_string(),
        };
        if (self.text.len() + field.len()) as u64 > MAX_UNPACKED_BYTES {
            bail!(InvalidData, "a sheet has at most 1 GiB of text; save it as CSV");
        }
        let start = self.text.len() as u32;
        self.text.push_str(&field);
        self.cells.push((place, start..self.text.len() as u32));
        Ok(())
    }

    fn write(mut self, mut out: impl Write) -> Result<()> {
        self.cells.sort_by_key(|(place, _)| *place);
        self.cells.dedup_by_key(|(place, _)| *place);
        let columns = self.cells.iter().map(|((_, column), _)| *column);
        let (left, right) = (columns.clone().min().unwrap_or(0), columns.max().unwrap_or(0));
        let bottom = self.cells.last().map_or(0, |((row, _), _)| *row);
        if (u64::from(bottom) + 1).saturating_mul(u64::from(right - left) + 1) > MAX_CELLS {
            bail!(
                InvalidData,
                "the sheet's values span more than the limit of 200 million cells; delete those far from the table"
            );
        }
        let mut cells = self.cells.iter().peekable();
        for row in 0..=bottom {
            for column in left..=right {
                if let Some((_, field)) = cells.next_if(|(place, _)| *place == (row, column)) {
                    out.write_all(&self.text.as_bytes()[field.start as usize..field.end as usize])?;
                }
                out.write_all(if column == right { b"\r" } else { b"," })?;
            }
        }
        Ok(out.flush()?)
    }
}

/// A time of day or a duration, as a spreadsheet shows it.
fn clock(milliseconds: i64) -> String {
    let (sign, total) = (if milliseconds < 0 { "-" } else { "" }, milliseconds.unsigned_abs());
    let fraction = if total % 1000 == 0 { String::new() } else { format!(".{:03}", total % 1000) };
    format!("{sign}{:02}:{:02}:{:02}{fraction}", total / 3_600_000, total / 60_000 % 60, total / 1000 % 60)
}
