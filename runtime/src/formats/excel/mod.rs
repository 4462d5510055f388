//! Workbooks. A sheet is read as delimited text, so that its titles, gaps and totals are judged as in CSV.

mod archive;
mod grid;
mod write;

use std::fs::File;
use std::io::{BufReader, BufWriter};
use std::path::Path;

use calamine::{DataRef, Dimensions, Ods, Reader, Sheet, SheetType, SheetVisible, Sheets, Xls, Xlsb, Xlsx};
use lakeform_syntax::suggest::near_or_choices;

use self::archive::Packed;
use self::grid::Grid;
pub(super) use self::write::write_workbook;
use super::SheetText;
use super::cells::DecimalMark;
use super::options::Settings;
use super::source::SourceFile;
use crate::disk;
use crate::error::{Error, Result, bail, error};

const MAX_FILE_BYTES: u64 = 100 << 20;

pub(super) fn as_text(
    source: &SourceFile,
    settings: &Settings,
    scratch: &Path,
    warn: &dyn Fn(String),
) -> Result<SheetText> {
    if source.size()? > MAX_FILE_BYTES {
        bail!(InvalidData, "a workbook has at most {} MiB; save the sheet as CSV", MAX_FILE_BYTES >> 20);
    }
    let repacked = tempfile::NamedTempFile::new_in(scratch)?;
    let is_zip = source.first_bytes()?.starts_with(b"PK");
    let packed = is_zip.then(|| archive::repack(&source.path, repacked.path())).transpose()?;
    let file = BufReader::new(File::open(if is_zip { repacked.path() } else { &source.path })?);
    let mut book = match packed {
        Some(Packed::Xlsx { .. }) => Sheets::Xlsx(Xlsx::new(file).map_err(unreadable)?),
        Some(Packed::Xlsb) => Sheets::Xlsb(Xlsb::new(file).map_err(unreadable)?),
        Some(Packed::Ods { .. }) => Sheets::Ods(Ods::new(file).map_err(unreadable)?),
        None => Sheets::Xls(Xls::new(file).map_err(unreadable)?),
    };
    let name = choose(book.sheets_metadata(), settings.given.sheet.as_deref(), warn)?;

    let mut grid = Grid::new(settings.decimal.unwrap_or(DecimalMark::Point));
    if let (Sheets::Xlsx(book), Some(Packed::Xlsx { awaits_calculation })) = (&mut book, &packed) {
        add_calculated_cells(book, &name, *awaits_calculation, &mut grid, warn)?;
    } else {
        let range = book.worksheet_range(&name).map_err(unreadable)?;
        let (top, left) = range.start().unwrap_or_default();
        range
            .used_cells()
            .try_for_each(|(row, column, value)| grid.add((top + row as u32, left + column as u32), value))?;
    }
    if grid.is_empty() {
        bail!(InvalidData, "the sheet `{name}` is empty; name another with `--sheet`");
    }
    let merged = match &mut book {
        Sheets::Xlsx(book) => book.merge_cells_by_sheet_name(&name).map_err(unreadable)?,
        Sheets::Xlsb(book) => book.merge_cells_by_sheet_name(&name).map_err(unreadable)?,
        Sheets::Xls(book) => book.merge_cells_by_sheet_name(&name).map_err(unreadable)?,
        Sheets::Ods(_) => Vec::new(),
    };
    if let Some(Packed::Ods { has_merged_cells: true }) = packed {
        warn(format!("the workbook has merged cells; {}", SheetText::ON_MERGED_CELLS));
    }
    let path = scratch.join(disk::unique_name());
    grid.write(BufWriter::new(File::create(&path)?))?;
    let describe = |cells: &Dimensions| (u64::from(cells.end.0) + 1, place(cells.start));
    Ok(SheetText {
        text: SourceFile { name: source.name.clone(), path },
        name,
        merged: merged.iter().map(describe).collect(),
    })
}

fn place((row, column): (u32, u32)) -> String {
    format!("row {}, column {}", u64::from(row) + 1, u64::from(column) + 1)
}

fn add_calculated_cells(
    book: &mut Xlsx<BufReader<File>>,
    sheet: &str,
    awaits_calculation: bool,
    grid: &mut Grid,
    warn: &dyn Fn(String),
) -> Result<()> {
    const ADVICE: &str = "open the workbook in a spreadsheet, calculate it and save it";
    let never_calculated =
        |at| error!(InvalidData, "{} has a formula that was never calculated; {ADVICE}", place(at));
    let mut cells = book.worksheet_cells_reader(sheet).map_err(unreadable)?;
    let (mut first_zero, mut has_result) = (None, false);
    while let Some(cell) = cells.next_cell_with_formula().map_err(unreadable)? {
        match cell.value {
            _ if cell.formula.is_none() => {}
            DataRef::Empty => return Err(never_calculated(cell.pos)),
            DataRef::Float(0.0) | DataRef::Int(0) => first_zero = first_zero.or(Some(cell.pos)),
            DataRef::DateTime(moment) if moment.as_f64() == 0.0 => first_zero = first_zero.or(Some(cell.pos)),
            _ => has_result = true,
        }
        grid.add(cell.pos, &cell.value.into())?;
    }
    match first_zero.filter(|_| awaits_calculation) {
        Some(at) if has_result => warn(format!(
            "the formula at {} is saved as 0, and may not have been calculated; {ADVICE}",
            place(at)
        )),
        Some(at) => return Err(never_calculated(at)),
        None => {}
    }
    Ok(())
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    error!(
        InvalidData,
        "it cannot be read as an Excel workbook ({cause}); save it as .xlsx with no password, or unpack it if it is a zip archive"
    )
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
