//! Finds the separator and the header in the start of a file.

use super::records::{Records, Syntax};
use crate::error::{Result, bail};
use crate::formats::cells::{is_figure, is_missing_word};
use crate::formats::excerpt;
use crate::formats::options::Settings;

const SAMPLE_ROWS: usize = 300;
/// A header further down than this needs `--skip-rows`.
const MAX_TITLE_ROWS: usize = 40;

pub(super) struct Layout {
    pub syntax: Syntax,
    /// A name for each field of a row, which may be blank.
    pub header: Vec<String>,
    /// Where the rows start.
    pub start: usize,
    /// The lines above the header, and the first of them that has text.
    pub title: Option<(u64, String)>,
    /// Every field has quotes, so `""` is the only way that it has to say missing.
    pub quotes_all: bool,
    /// Why the header may be another line.
    pub doubt: Option<String>,
}

/// A record that has some text.
struct Row {
    cells: Vec<String>,
    start: usize,
    end: usize,
    is_all_quoted: bool,
    follows_gap: bool,
}

impl Row {
    fn filled(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.cells.len()).filter(|at| !self.cells[*at].trim().is_empty())
    }

    fn has_figure(&self) -> bool {
        self.cells.iter().any(|cell| is_figure(cell))
    }

    /// A name may start with `#` too, as in `#id`.
    fn is_spelt_as_comment(&self) -> bool {
        self.starts_with("# ") || self.starts_with("##")
    }

    fn starts_with(&self, mark: &str) -> bool {
        self.cells.first().is_some_and(|first| first.starts_with(mark))
    }
}

struct Reading {
    syntax: Syntax,
    rows: Vec<Row>,
    /// It stopped at a misplaced quote.
    failure: Option<crate::error::Error>,
}

impl Reading {
    fn of(text: &str, start: usize, syntax: Syntax) -> Self {
        let (mut records, mut rows, mut follows_gap) =
            (Records::new(&text[start..], syntax), Vec::new(), false);
        while !records.is_done() && rows.len() < SAMPLE_ROWS {
            let from = start + records.position();
            records.truncate(0);
            if let Err(error) = records.split() {
                let line = 1 + syntax.count_lines(&text.as_bytes()[..from]);
                return Self { syntax, rows, failure: Some(error.within(format_args!("line {line}"))) };
            }
            let row = Row {
                cells: records.cells(0, 1).map(|cell| cell.text.to_owned()).collect(),
                start: from,
                end: start + records.position(),
                is_all_quoted: records.cells(0, 1).all(|cell| cell.is_quoted),
                follows_gap,
            };
            follows_gap = row.filled().next().is_none()
                && !(row.is_all_quoted && rows.is_empty() && row.cells.len() == 1);
            if !follows_gap {
                rows.push(row);
            }
        }
        Self { syntax, rows, failure: None }
    }

    /// The commonest number of fields; the earliest, if several are as common.
    fn width(&self) -> usize {
        let widths = self.rows.iter().map(|row| row.cells.len());
        let share = |width: &usize| (widths.clone().filter(|other| other == width).count(), *width > 1);
        widths.clone().rev().max_by_key(share).unwrap_or(1)
    }

    /// Words over figures are what a header looks like.
    fn heads_figures(&self, at: usize) -> bool {
        let (row, below) = (&self.rows[at], &self.rows[at + 1..]);
        row.filled().any(|column| {
            let mut under =
                below.iter().take(5).filter_map(|row| row.cells.get(column)).filter(|cell| !cell.is_empty());
            !is_figure(&row.cells[column])
                && !is_missing_word(&row.cells[column])
                && under.clone().next().is_some()
                && under.all(|cell| is_figure(cell))
        })
    }

    /// Whether the rows above `header` may as well be the first of a single column.
    fn may_be_one_column(&self, header: usize) -> bool {
        header > 0
            && !self.syntax.is_sheet
            && self.rows[..header].iter().all(|title| title.cells.len() == 1 && !title.starts_with("#"))
            && !self.heads_figures(header)
    }

    /// The place of the header. Rows above it are passed over only if they cannot be the header.
    fn header(&self) -> usize {
        let width = self.width();
        let is_header = |at: usize| {
            let (above, row, below) = (&self.rows[..at], &self.rows[at], &self.rows[at + 1..]);
            let filled = row.filled().count();
            let heads_figures = self.heads_figures(at);
            let is_comment = |title: &Row| {
                (title.starts_with("#") && title.cells.len() != width)
                    || (title.is_spelt_as_comment() && heads_figures && !row.has_figure())
            };
            let is_title = |title: &Row| {
                is_comment(title)
                    || (title.filled().count() < filled
                        && (row.follows_gap || title.filled().count() * 3 <= filled * 2))
            };
            let stands_alone =
                |title: &Row| title.filled().count() == 1 && title.filled().next() <= row.filled().next();
            let is_prose = row.cells.iter().skip(1).all(|cell| cell.starts_with(' '));
            let is_plain_title =
                above.iter().all(|title| stands_alone(title) && (title.cells.len() == 1 || filled > 2));
            let is_sure = row.follows_gap && (above.iter().all(stands_alone) || !row.has_figure());
            (row.cells.len() == width || row.cells.len() + 1 == width)
                && (filled > 1 || (width == 1 && above.iter().all(is_comment)))
                && above.iter().all(is_title)
                && (heads_figures
                    || is_sure
                    || (is_plain_title && !is_prose && !row.has_figure() && !below.is_empty()))
                && !row.filled().all(|column| is_figure(&row.cells[column]))
        };
        (1..self.rows.len().min(MAX_TITLE_ROWS)).find(|at| is_header(*at)).unwrap_or(0)
    }

    /// Higher is likelier to be the file's own separator.
    fn score(&self, header: usize) -> (bool, usize, bool, bool) {
        let Some(names) = self.rows.get(header).map(|row| row.cells.len()) else {
            return Default::default();
        };
        let body = &self.rows[header..];
        let fitting = body.iter().filter(|row| {
            row.cells.len().abs_diff(names) <= usize::from(row.cells.last().is_some_and(String::is_empty))
        });
        (names > 1, fitting.count() * 10 / body.len(), self.failure.is_none(), header == 0)
    }
}

/// `text` is the start of the file. `named` is the separator that its extension suggests.
pub(super) fn detect(text: &str, named: Syntax, settings: &Settings) -> Result<Layout> {
    let line_end = |from: usize| match text[from..].find(['\n', '\r']) {
        Some(at) => from + at + 1 + usize::from(text[from + at..].starts_with("\r\n")),
        None => text.len(),
    };
    let (mut start, mut given) = (0, settings.separator);
    if let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', declared] =
        text[..line_end(0)].trim_end_matches(['\r', '\n']).trim_matches('"').as_bytes()
        && *declared != b'"'
        && !named.is_sheet
    {
        (start, given) = (line_end(0), given.or(Some(*declared)));
    }
    let top = start;
    for _ in 0..settings.given.skip_rows.unwrap_or(0) {
        if start == text.len() {
            bail!(InvalidArgument, "`--skip-rows` is more than the file has, or more than 1 MiB");
        }
        start = if named.is_sheet {
            text[start..].find('\r').map_or(text.len(), |at| start + at + 1)
        } else {
            line_end(start)
        };
    }
    let is_placed = settings.given.skip_rows.is_some() || settings.given.no_header;
    if !named.is_sheet && !is_placed {
        let lines = std::iter::successors(Some(start), |at| Some(line_end(*at)));
        let is_comment =
            |at: usize| ["# ", "#\t", "##", "#\n", "#\r"].iter().any(|mark| text[at..].starts_with(mark));
        // The last comment may be the header.
        let last = lines.take_while(|at| is_comment(*at)).last().filter(|at| line_end(*at) < text.len());
        start = last.unwrap_or(start);
    }
    // Of two that fit, the one that is rarer in values wins, so the last.
    let separators = match given {
        _ if named.is_sheet => vec![named.separator],
        Some(given) => vec![given],
        None if named.separator == b'\t' => vec![b',', b'|', b';', b'\t'],
        None => vec![b'|', b',', b';', b'\t'],
    };
    let mut readings: Vec<_> = separators
        .into_iter()
        .filter(|separator| given.is_some() || ![named.quote, named.escape].contains(&Some(*separator)))
        .map(|separator| {
            let plain = Reading::of(text, start, Syntax { separator, ..named });
            let padded = Reading::of(text, start, Syntax { separator, skips_spaces: true, ..named });
            let reading = if !named.is_sheet && is_padded(text, &padded) { padded } else { plain };
            let mut header = if is_placed { 0 } else { reading.header() };
            // A table has no row of one field below its header.
            if reading.may_be_one_column(header)
                && reading.rows[header..]
                    .iter()
                    .rev()
                    .skip(settings.given.skip_footer.unwrap_or(0))
                    .any(|row| row.cells.len() == 1)
            {
                header = 0;
            }
            let score = reading.score(header);
            ((score, !score.0 && separator == named.separator), header, reading)
        })
        .collect();
    // A first line that cannot be split must not pass for the name of a single column.
    if readings.iter().all(|(((is_wide, ..), _), ..)| !is_wide)
        && let Some(failure) = readings
            .iter_mut()
            .find(|(.., own)| own.rows.is_empty() && own.syntax.separator == named.separator)
            .and_then(|(.., own)| own.failure.take())
    {
        return Err(failure);
    }
    let Some((_, at, reading)) = readings.into_iter().max_by_key(|(score, ..)| *score) else {
        bail!(InvalidData, "it has no separator");
    };
    let may_be_one_column = reading.may_be_one_column(at);
    let may_be_comment = reading.rows.get(at).is_some_and(|header| {
        let is_above_names = || reading.rows.len() > at + 1 && reading.heads_figures(at + 1);
        header.is_spelt_as_comment() || (header.starts_with("#") && is_above_names())
    });
    let Reading { syntax, rows, failure } = reading;
    let Some((first, body)) = rows.get(at..).and_then(<[Row]>::split_first) else {
        return Err(failure.unwrap_or_else(|| {
            crate::error::error!(InvalidData, "it is empty; a table needs at least a header line")
        }));
    };
    if !is_placed
        && first.filled().all(|column| is_figure(&first.cells[column]))
        && first.filled().next().is_some()
    {
        bail!(
            InvalidData,
            "its first line has only numbers and dates; pass `--no-header` if that is a row, or `--skip-rows 0` if those are the names"
        );
    }
    let mut header =
        if settings.given.no_header { vec![String::new(); first.cells.len()] } else { first.cells.clone() };
    // Some programs end the header with a separator and not the rows, or the other way round.
    if let Some(width) = body.first().map(|row| row.cells.len())
        && body.iter().all(|row| row.cells.len() == width && row.filled().all(|column| column < header.len()))
        && first.filled().all(|column| column < width)
    {
        header.resize(width, String::new());
    }
    let above = syntax.count_lines(&text.as_bytes()[top..first.start]);
    let title = text[top..first.start]
        .split(['\r', '\n'])
        .map(|line| line.trim_matches([' ', '"', syntax.separator.into()]))
        .find(|line| !line.is_empty());
    let name = excerpt(&first.cells.join(&char::from(syntax.separator).to_string()));
    let doubt = if may_be_one_column {
        Some(format!(
            "`{name}` is read as the header, and the lines above it as titles; pass `--skip-rows {above}` if that is \
             right, or a `--separator` that the file lacks if it has one column"
        ))
    } else if may_be_comment && !is_placed && !syntax.is_sheet {
        Some(format!(
            "`{name}` is read as the header; pass `--skip-rows {above}` if that is right, or `--skip-rows {}` if it is a comment",
            above + 1
        ))
    } else {
        None
    };
    Ok(Layout {
        doubt,
        syntax,
        header,
        start: if settings.given.no_header { first.start } else { first.end },
        title: title.map(|title| (above, excerpt(title))),
        quotes_all: !syntax.is_sheet && rows[at..].iter().all(|row| row.is_all_quoted),
    })
}

/// Whether a space follows the separators, as in `id, name`.
fn is_padded(text: &str, reading: &Reading) -> bool {
    let padded = format!("{} ", char::from(reading.syntax.separator));
    let mut wide = reading.rows.iter().filter(|row| row.cells.len() > 1);
    reading.syntax.separator != b' '
        && reading.rows.first().is_some_and(|first| first.cells.len() > 1)
        && wide.all(|row| {
            let gaps = row.filled().filter(|column| *column > 0).count();
            text[row.start..row.end].matches(&padded).count() >= gaps
        })
}
