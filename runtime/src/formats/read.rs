//! Reads files of any format as the rows of one table.

use std::collections::HashSet;
use std::path::Path;

use lakeform_syntax::suggest::near_or_choices;
use polars::prelude::{DataFrame, DataType, IntoLazy, LazyFrame, Schema, TimeUnit};

use super::cells::{self, ColumnPlan, Findings, Habits, Leaf, Target, Vocabulary};
use super::destination::Destination;
use super::folder_columns::{self, FolderColumns};
use super::names::{Spellings, loosely};
use super::options::Settings;
use super::source::{Progress, SourceFile};
use super::{Format, ReadOptions, SheetText, csv, excel, json};
use crate::engine::ForeignParquet;
use crate::error::{About, Result, bail};
use crate::{engine, text};

pub(crate) type Frames = Box<dyn Iterator<Item = Result<LazyFrame>> + Send>;

pub(crate) struct Reader<'a> {
    pub options: &'a ReadOptions,
    pub destination: &'a Destination,
    /// It must last as long as the frames.
    pub scratch: &'a Path,
    pub progress: Progress,
    pub warn: &'a (dyn Fn(String) + Sync),
}

enum Opened {
    Delimited(csv::Delimited),
    Json(json::Nested),
    /// With the names that its columns get, and the size of its file.
    Parquet(ForeignParquet, Vec<String>, u64),
    Arrow(Box<LazyFrame>, u64),
}

struct Inspected {
    opened: Opened,
    findings: Findings,
    names: Vec<String>,
    detected: Vec<String>,
}

impl Reader<'_> {
    /// The rows of `sources`, in order and in bounded memory, and a line for each kind of file among them.
    /// A column of text has one type across all of them.
    pub fn read(&self, sources: &[SourceFile]) -> Result<(Frames, Vec<String>)> {
        let settings = self.options.checked()?;
        let mut spellings = Spellings::default();
        if self.destination.keeps_rows {
            spellings.adopt(self.destination.schema.iter_names().map(|name| name.as_str()));
        }
        for source in sources {
            self.progress.expect(2 * source.size().about(&source.name)?);
        }
        let (mut files, mut findings, mut names) = (Vec::new(), Vec::new(), Vec::new());
        let mut folders = FolderColumns::new(self.destination, &settings);
        for source in sources {
            let file =
                engine::guarded(|| self.inspect(source, &settings, &mut spellings)).about(&source.name)?;
            files.push((source.name.clone(), file.opened, file.detected));
            findings.push(file.findings);
            names.extend(folders.add(&source.name, &file.names, &mut spellings));
            names.extend(file.names);
        }
        self.settle_timestamps(files.iter_mut().map(|(name, opened, _)| (name.as_str(), opened)))?;
        if let Some((unknown, _)) =
            settings.types.iter().find(|(typed, _)| !names.iter().any(|name| loosely(name) == loosely(typed)))
        {
            let advice = near_or_choices(unknown, names.iter().map(String::as_str));
            bail!(InvalidArgument, "`--type` names `{unknown}`, which is not a column{advice}");
        }
        if names.is_empty() && self.destination.schema.is_empty() {
            bail!(
                InvalidData,
                "{} has no rows and no columns, so it makes no table",
                sources.first().map_or("it", |first| &first.name)
            );
        }

        let settled = cells::settle(&findings, &Vocabulary::of(&settings), self.warn)?;
        let folder_values = folders.settle(self.warn)?;
        let (mut kinds, mut ready) = (Vec::<(Vec<String>, String)>::new(), Vec::new());
        for (((name, opened, mut detected), settled), values) in
            files.into_iter().zip(settled).zip(folder_values)
        {
            detected.extend(values.iter().map(|value| format!("`{}` from its folder", value.name())));
            let kind = detected.into_iter().chain(settled.detected).collect::<Vec<_>>().join(", ");
            match kinds.iter_mut().find(|(_, known)| *known == kind) {
                Some((names, _)) => names.push(name.clone()),
                None => kinds.push((vec![name.clone()], kind)),
            }
            ready.push((name, opened, settled.plans, values));
        }
        let lines = kinds.into_iter().map(|(names, kind)| match &names[..] {
            [only] => format!("{only}: {kind}"),
            _ => format!("{}: {kind}", text::count(names.len() as u64, "file")),
        });
        let progress = self.progress.clone();
        let frames = ready.into_iter().flat_map(move |(name, opened, plans, values)| {
            let frames =
                opened.frames(plans, &progress).unwrap_or_else(|error| Box::new(std::iter::once(Err(error))));
            frames.map(move |frame| {
                frame.and_then(|rows| folder_columns::with_values(rows, &values)).about(&name)
            })
        });
        Ok((Box::new(frames), lines.collect()))
    }

    /// An INT96 column has one unit in all the files, and the table's if that is microseconds.
    fn settle_timestamps<'a>(&self, files: impl Iterator<Item = (&'a str, &'a mut Opened)>) -> Result<()> {
        let parquet = |(name, opened): (_, &'a mut Opened)| match opened {
            Opened::Parquet(file, ..) => Some((name, file)),
            _ => None,
        };
        let files: Vec<(&str, &mut ForeignParquet)> = files.filter_map(parquet).collect();
        let mut wanted: HashSet<String> = files
            .iter()
            .flat_map(|(_, file)| file.columns_with_far_years())
            .map(|name| loosely(&name))
            .collect();
        let is_coarser = |dtype: &DataType| {
            let mut found = false;
            dtype.clone().map_leaves(&mut |leaf| {
                found |= matches!(leaf, DataType::Datetime(unit, _) if unit != TimeUnit::Nanoseconds);
                leaf
            });
            found
        };
        let held = self
            .destination
            .schema
            .iter()
            .filter(|(_, dtype)| self.destination.keeps_rows && is_coarser(dtype));
        wanted.extend(held.map(|(name, _)| loosely(name)));
        files.into_iter().try_for_each(|(name, file)| {
            file.use_microseconds(|column| wanted.contains(&loosely(column))).about(name)
        })
    }

    fn warn_of<'s>(&'s self, source: &'s SourceFile) -> impl Fn(String) + 's {
        |warning| (self.warn)(format!("{}: {warning}", source.name))
    }

    fn inspect(
        &self,
        given: &SourceFile,
        settings: &Settings,
        spellings: &mut Spellings,
    ) -> Result<Inspected> {
        let format = given.format()?;
        let is_text = matches!(format, Format::Csv | Format::Tsv | Format::Json | Format::JsonLines);
        let unpacked = match given.compression()? {
            Some(_) if !is_text => {
                SourceFile::spool(given.name.clone(), &mut given.open(&Progress::default())?, self.scratch)?
            }
            _ => given.clone(),
        };
        if settings.given.sheet.is_some() && format != Format::Excel {
            bail!(InvalidArgument, "`--sheet` is for workbooks, and this is none");
        }
        match format {
            Format::Csv | Format::Tsv => Ok(self.delimited(&unpacked, format, settings, spellings)?.0),
            Format::Excel => {
                let warn = self.warn_of(given);
                let SheetText { text, name, merged } =
                    excel::as_text(&unpacked, settings, self.scratch, &warn)?;
                let (mut file, first_line) = self.delimited(&text, format, settings, spellings)?;
                // A title is often merged, and is no part of the table.
                if let Some((_, place)) = merged.iter().find(|(last_line, _)| last_line + 1 >= first_line) {
                    warn(format!("it has merged cells, as at {place}; {}", SheetText::ON_MERGED_CELLS));
                }
                file.detected.insert(0, format!("Excel, sheet `{name}`"));
                Ok(file)
            }
            Format::Json | Format::JsonLines => self.json(&unpacked, settings, spellings),
            Format::Parquet => {
                let file = ForeignParquet::open(&unpacked.path)?;
                let names = self.typed_names("Parquet", file.schema(), settings, spellings)?;
                Ok(Inspected::typed(
                    given,
                    "Parquet",
                    Opened::Parquet(file, names.clone(), given.size()?),
                    names,
                ))
            }
            Format::Arrow => {
                let plan = engine::scan_foreign_ipc(&unpacked.path, self.scratch)?;
                let schema = engine::schema_of(&plan)?;
                let names = self.typed_names("Arrow IPC", &schema, settings, spellings)?;
                let opened = Opened::Arrow(Box::new(renamed(plan, &schema, &names)), given.size()?);
                Ok(Inspected::typed(given, "Arrow IPC", opened, names))
            }
        }
    }

    /// With the line of its first row.
    fn delimited(
        &self,
        source: &SourceFile,
        format: Format,
        settings: &Settings,
        spellings: &mut Spellings,
    ) -> Result<(Inspected, u64)> {
        let csv::Surveyed { file, columns, habits, detected, first_line } =
            csv::survey(source, format, settings, &self.progress, &self.warn_of(source))?;
        let Destination { schema, keeps_rows } = self.destination;
        let names = if settings.given.no_header && *keeps_rows && schema.len() == columns.len() {
            schema.iter_names().map(ToString::to_string).collect()
        } else {
            spellings.adopt(columns.iter().map(|(name, _)| name.as_str()))
        };
        let leaf = |(name, (_, evidence)): (&String, _)| Leaf {
            name: name.clone(),
            evidence,
            target: self.destination.target(name, settings),
        };
        let findings = Findings {
            file: source.name.clone(),
            habits,
            leaves: names.iter().zip(columns).map(leaf).collect(),
        };
        Ok((Inspected { opened: Opened::Delimited(file), findings, names, detected }, first_line))
    }

    fn json(&self, source: &SourceFile, settings: &Settings, spellings: &mut Spellings) -> Result<Inspected> {
        let surveyed = json::survey(source, settings, &self.progress, &self.warn_of(source))?;
        let (names, rows) = (spellings.adopt(surveyed.keys()), surveyed.rows);
        if names.is_empty() && rows > 0 {
            bail!(InvalidData, "its objects have no keys, so they make no columns");
        }
        let detected = vec!["JSON".to_owned(), surveyed.encoding.name().to_owned()];
        let (file, leaves) = surveyed
            .name(names.iter().map(|name| (name.clone(), self.destination.target(name, settings))).collect());
        if let Some(inner) = leaves.iter().find(|leaf| rows == 1 && leaf.name.contains("[].")) {
            let list = inner.name.split("[]").next().unwrap_or_default();
            (self.warn)(format!(
                "{} is one object, so it makes one row; `explode` and `unnest` turn `{list}` into rows",
                source.name
            ));
        }
        let findings = Findings { file: source.name.clone(), habits: Habits::Json, leaves };
        Ok(Inspected { opened: Opened::Json(file), findings, names, detected })
    }

    /// The names that the columns of a file with its own types get.
    fn typed_names(
        &self,
        kind: &str,
        schema: &Schema,
        settings: &Settings,
        spellings: &mut Spellings,
    ) -> Result<Vec<String>> {
        let names = spellings.adopt(schema.iter_names().map(|name| name.as_str()));
        let differs = |name: &str, own: &DataType| matches!(self.destination.target(name, settings), Target::Given(given) if given != *own);
        if let Some((name, _)) = names.iter().zip(schema.iter_values()).find(|(name, own)| differs(name, own))
        {
            bail!(
                InvalidArgument,
                "{kind} has its own types, so `--type` cannot change `{name}`; cast it in a transform"
            );
        }
        Ok(names)
    }
}

fn renamed(plan: LazyFrame, schema: &Schema, names: &[String]) -> LazyFrame {
    plan.select(
        schema.iter_names().zip(names).map(|(old, new)| engine::column(old).alias(new)).collect::<Vec<_>>(),
    )
}

impl Inspected {
    fn typed(source: &SourceFile, kind: &str, opened: Opened, names: Vec<String>) -> Self {
        let findings = Findings { file: source.name.clone(), habits: Habits::English, leaves: Vec::new() };
        Self { opened, findings, names, detected: vec![kind.to_owned()] }
    }
}

impl Opened {
    fn frames(self, plans: Vec<ColumnPlan>, progress: &Progress) -> Result<Frames> {
        let lazy = |frame: Result<DataFrame>| frame.map(IntoLazy::lazy);
        Ok(match self {
            Self::Delimited(file) => Box::new(file.frames(plans, progress)?.map(lazy)),
            Self::Json(file) => Box::new(file.frames(plans, progress)?.map(lazy)),
            Self::Parquet(file, names, bytes) => {
                progress.advance(2 * bytes);
                // A file with no rows still has its columns.
                let mut batches = file.batches()?.peekable();
                let empty = batches.peek().is_none().then(|| Ok(DataFrame::empty_with_schema(file.schema())));
                Box::new(batches.chain(empty).map(move |batch| {
                    let mut batch = batch?;
                    batch.set_column_names(&names)?;
                    Ok(batch.lazy())
                }))
            }
            Self::Arrow(plan, bytes) => {
                progress.advance(2 * bytes);
                Box::new(std::iter::once(Ok(*plan)))
            }
        })
    }
}
