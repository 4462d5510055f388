//! Gives each column one type across all files, and each file's column a way to be read.

use std::collections::{BTreeMap, BTreeSet};

use polars::prelude::DataType;

use super::evidence::{Evidence, FEW_STRAYS, Family};
use super::moments::DateOrder;
use super::{DecimalMark, Vocabulary, words};
use crate::error::{About, Result, bail};

/// A column of one file, or a field nested in one.
pub(in crate::formats) struct Leaf {
    /// The same in every file that has it.
    pub name: String,
    pub evidence: Evidence,
    pub target: Target,
}

/// What is known of a column's type before its values are seen.
#[derive(Clone)]
pub(in crate::formats) enum Target {
    Unknown,
    /// The replaced table's, which a column with no values keeps.
    Former(DataType),
    /// The table's own.
    Stored(DataType),
    /// The user's.
    Given(DataType),
}

impl Target {
    pub fn map(&self, inner: impl FnOnce(&DataType) -> Option<&DataType>) -> Self {
        let (dtype, make): (_, fn(DataType) -> Self) = match self {
            Self::Unknown => return Self::Unknown,
            Self::Former(dtype) => (dtype, Self::Former),
            Self::Stored(dtype) => (dtype, Self::Stored),
            Self::Given(dtype) => (dtype, Self::Given),
        };
        inner(dtype).filter(|dtype| !dtype.is_null()).cloned().map_or(Self::Unknown, make)
    }

    pub fn fixed(&self) -> Option<&DataType> {
        match self {
            Self::Stored(dtype) | Self::Given(dtype) => Some(dtype),
            Self::Unknown | Self::Former(_) => None,
        }
    }
}

/// What a kind of file leads one to expect.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::formats) enum Habits {
    /// Quotes make text, and numbers have points.
    Json,
    /// Quotes mark the text cells, which stay text unless an option says how to read them.
    Sheet,
    /// Separated by commas: `1.234` and `1,234` are read as in English.
    English,
    /// `1.234` has a fraction, and `1,234` could be either.
    Neutral,
    /// Separated by semicolons, as where the comma is the decimal mark: both could be either.
    Continental,
}

pub(in crate::formats) struct Findings {
    pub file: String,
    pub habits: Habits,
    pub leaves: Vec<Leaf>,
}

#[derive(Clone)]
pub(in crate::formats) struct ColumnPlan {
    pub name: String,
    pub dtype: DataType,
    pub(super) is_given: bool,
    pub(super) mark: DecimalMark,
    pub(super) order: DateOrder,
    pub(super) vocabulary: Vocabulary,
}

/// For one file.
#[derive(Default)]
pub(in crate::formats) struct Settled {
    pub plans: Vec<ColumnPlan>,
    pub detected: BTreeSet<String>,
}

pub(in crate::formats) fn settle(
    files: &[Findings],
    vocabulary: &Vocabulary,
    warn: &dyn Fn(String),
) -> Result<Vec<Settled>> {
    let mut columns: BTreeMap<&str, Vec<(usize, &Leaf)>> = BTreeMap::new();
    for (at, file) in files.iter().enumerate() {
        file.leaves.iter().for_each(|leaf| columns.entry(&leaf.name).or_default().push((at, leaf)));
    }
    let votes: Vec<Votes> = files.iter().map(|file| Votes::of(&file.leaves)).collect();
    let all_votes = Votes::of(files.iter().flat_map(|file| &file.leaves));
    let choose = |at: usize, leaf: &Leaf| {
        reading(leaf, files[at].habits, [votes[at], all_votes]).about(&files[at].file)
    };

    let mut types = BTreeMap::new();
    for (name, leaves) in &columns {
        let dtype = match leaves[0].1.target.fixed() {
            Some(fixed) => fixed.clone(),
            None if leaves
                .iter()
                .any(|(at, leaf)| is_text(leaf, files[*at].habits, votes[*at], vocabulary)) =>
            {
                DataType::String
            }
            None => {
                let mut family = Some(Family::Nothing);
                for (at, leaf) in leaves {
                    let own = leaf.evidence.family.read_as(choose(*at, leaf)?);
                    family = family.and_then(|family| family.with(own));
                }
                family.map_or(DataType::String, Family::dtype)
            }
        };
        let has_missing_words = leaves.iter().any(|(_, leaf)| leaf.evidence.missing_words != 0);
        let dtype = match (dtype, &leaves[0].1.target) {
            (DataType::Null, Target::Former(former)) if !former.is_nested() && !former.is_binary() => {
                former.clone()
            }
            // With nothing beside it, `NA` may as well be Namibia.
            (DataType::Null, _) if has_missing_words => DataType::String,
            (dtype, _) => dtype,
        };
        if dtype.is_string() && leaves[0].1.target.fixed().is_none() {
            explain_text(name, leaves, files).into_iter().for_each(warn);
        }
        types.insert(*name, dtype);
    }

    let mut all = Vec::new();
    for (at, file) in files.iter().enumerate() {
        let mut settled = Settled::default();
        for leaf in &file.leaves {
            let dtype = types.get(leaf.name.as_str()).cloned().unwrap_or(DataType::String);
            let mut chosen = 0;
            if dtype.is_numeric() || dtype.is_temporal() || dtype.is_bool() {
                chosen = choose(at, leaf)?;
                settled.detected.extend(describe(&leaf.evidence, chosen));
            }
            if matches!(leaf.evidence.family, Family::Moments(_, seen) if seen.any_short_year && dtype.is_temporal())
            {
                warn(format!(
                    "column `{0}` has two-digit years, which are read as 1969 to 2068; `--type {0}=str` keeps the text",
                    leaf.name
                ));
            }
            let has_number_cells = file.habits == Habits::Sheet && leaf.evidence.has_bare_value;
            settled.plans.push(ColumnPlan {
                name: leaf.name.clone(),
                dtype,
                is_given: matches!(leaf.target, Target::Given(_)),
                mark: vocabulary.mark.unwrap_or(if has_number_cells {
                    DecimalMark::Point
                } else {
                    DecimalMark::BOTH[chosen]
                }),
                order: vocabulary.order().unwrap_or(DateOrder::BOTH[chosen]),
                vocabulary: vocabulary.clone(),
            });
        }
        all.push(settled);
    }
    Ok(all)
}

/// The decimal marks and date orders that some column leaves no doubt about.
#[derive(Clone, Copy, Default)]
struct Votes {
    marks: [bool; 2],
    orders: [bool; 2],
}

impl Votes {
    fn of<'a>(leaves: impl IntoIterator<Item = &'a Leaf>) -> Self {
        let mut votes = Self::default();
        for evidence in leaves.into_iter().map(|leaf| &leaf.evidence) {
            let tally =
                if let Family::Numbers(_) = evidence.family { &mut votes.marks } else { &mut votes.orders };
            if let (Some(only), 0, Some(_)) =
                (only(evidence.family.readings()), evidence.strays, &evidence.two_faced)
            {
                tally[only] = true;
            }
        }
        votes
    }
}

fn only(possible: [bool; 2]) -> Option<usize> {
    (possible[0] != possible[1]).then_some(usize::from(possible[1]))
}

fn is_text(leaf: &Leaf, habits: Habits, votes: Votes, vocabulary: &Vocabulary) -> bool {
    let evidence = &leaf.evidence;
    evidence.strays > 0
        || match evidence.family {
            Family::Nothing => false,
            Family::Numbers(_) if habits == Habits::Sheet && vocabulary.mark.is_some() => false,
            Family::Moments(..) if vocabulary.pattern.is_some() => false,
            // A spreadsheet of another country leaves `1,5` as text.
            Family::Numbers([None, _]) if habits == Habits::Sheet => {
                evidence.has_bare_value || evidence.has_padded_comma
            }
            Family::Moments(_, seen) if habits == Habits::Sheet => seen.any_short_year,
            _ if habits == Habits::Sheet => !evidence.has_bare_value || evidence.first_text_cell.is_some(),
            Family::Moments(..) | Family::Times => false,
            _ if habits == Habits::Json && !evidence.has_bare_value => true,
            // Beside numbers with points, `1,2` is a list.
            Family::Numbers([None, _]) => votes.marks[0],
            _ => false,
        }
}

/// The place of the decimal mark or the date order to read a column with.
fn reading(leaf: &Leaf, habits: Habits, votes: [Votes; 2]) -> Result<usize> {
    let Leaf { name, evidence, .. } = leaf;
    // A number cell is spelt with a point, unless the options name the comma.
    if habits == Habits::Sheet
        && evidence.has_bare_value
        && matches!(evidence.family, Family::Numbers([Some(_), _]))
    {
        return Ok(0);
    }
    let (None, Some(example)) = (only(evidence.family.readings()), &evidence.two_faced) else {
        return Ok(only(evidence.family.readings()).unwrap_or(0));
    };
    let is_number = matches!(evidence.family, Family::Numbers(_));
    let tally = votes
        .map(|votes| if is_number { votes.marks } else { votes.orders })
        .into_iter()
        .find(|tally| tally.contains(&true));
    let (value, line) = (&example.text, example.line);
    match (tally.and_then(only), habits) {
        (_, Habits::Json) if is_number => Ok(0),
        (Some(voted), _) => Ok(voted),
        (None, _) if !is_number => bail!(
            InvalidData,
            "column `{name}` could have the day or the month first, as `{value}` on line {line}; say which with \
             `--date-format %d/%m/%Y` or `--date-format %m/%d/%Y`"
        ),
        (None, Habits::English | Habits::Sheet) => Ok(0),
        (None, Habits::Neutral) if value.contains('.') => Ok(0),
        (None, _) => bail!(
            InvalidData,
            "column `{name}` could have fractions or thousands, as `{value}` on line {line}; name the decimal mark \
             with `--decimal .` or `--decimal ,`"
        ),
    }
}

fn describe(evidence: &Evidence, reading: usize) -> Vec<String> {
    let mut traits = Vec::new();
    match evidence.family {
        Family::Numbers(readings) => {
            traits.extend((reading == 1 && evidence.two_faced.is_some()).then_some("decimal commas"));
            traits.extend(
                readings[reading].filter(|numbers| numbers.has_groups).map(|_| "thousands separators"),
            );
        }
        Family::Moments(_, seen) if seen.any_needs_order => {
            traits.push(["day before month", "month before day"][reading])
        }
        _ => {}
    }
    let missing = missing_words(evidence.missing_words, words::MISSING.len())
        .map(|word| format!("`{word}` as missing"));
    traits.into_iter().map(str::to_owned).chain(missing).collect()
}

fn missing_words(bits: u32, among_first: usize) -> impl Iterator<Item = &'static str> {
    words::MISSING
        .into_iter()
        .take(among_first)
        .zip(0..)
        .filter(move |(_, bit)| bits >> bit & 1 == 1)
        .map(|(word, _)| word)
}

/// Why a column is text, where that may surprise.
fn explain_text(name: &str, leaves: &[(usize, &Leaf)], files: &[Findings]) -> Option<String> {
    let sum = |count: fn(&Evidence) -> u64| leaves.iter().map(|(_, leaf)| count(&leaf.evidence)).sum::<u64>();
    let (members, strays) = (sum(|evidence| evidence.members), sum(|evidence| evidence.strays));
    let stray =
        leaves.iter().find_map(|(at, leaf)| Some((&files[*at].file, leaf.evidence.first_stray.as_ref()?)));
    let is_figures = leaves
        .iter()
        .any(|(_, leaf)| matches!(leaf.evidence.family, Family::Numbers(_) | Family::Moments(..)));
    // A code such as `00501` is meant as it stands.
    let stray = stray.filter(|(_, stray)| !stray.text.bytes().all(|byte| byte.is_ascii_digit()));
    if let Some((file, stray)) = stray.filter(|_| is_figures && strays <= FEW_STRAYS && members >= 2 * strays)
    {
        return Some(format!(
            "column `{name}` is text because of `{}` on line {} of {file}; if that means missing, pass it to `--null`",
            stray.text, stray.line
        ));
    }
    let text_cell = leaves.iter().find_map(|(at, leaf)| {
        let evidence = &leaf.evidence;
        Some((&files[*at].file, evidence.first_text_cell.as_ref().filter(|_| evidence.has_bare_value)?))
    });
    if let Some((file, cell)) = text_cell.filter(|_| is_figures) {
        return Some(format!(
            "column `{name}` is text because of the text cell `{}` on line {} of {file}; `--type` converts it",
            cell.text, cell.line
        ));
    }
    if is_figures
        && strays == 0
        && leaves.iter().all(|(at, leaf)| files[*at].habits == Habits::Sheet && !leaf.evidence.has_bare_value)
    {
        return Some(format!(
            "column `{name}` has figures in text cells, so it is text; name its type with `--type`"
        ));
    }
    let bits = leaves.iter().fold(0, |bits, (_, leaf)| bits | leaf.evidence.missing_words);
    let word =
        missing_words(bits, if members + strays == 0 { words::MISSING.len() } else { words::SURELY_MISSING })
            .next()?;
    Some(if members + strays == 0 {
        format!(
            "column `{name}` has only words such as `{word}`, so it is text, and later numbers will be too; if they mean missing, pass them to `--null`"
        )
    } else {
        format!(
            "column `{name}` is text, so `{word}` is kept as text; if it means missing, pass it to `--null` as it is spelt"
        )
    })
}
