//! Chooses how the inputs arrive. Slices keep the stored order, so no row is made to come late.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::ReplayedInput;
use crate::error::Result;
use crate::text::{self, Table};

/// An input of at most this many rows is also fed one row at a time.
const SMALL: u64 = 12;
const RANDOM_CUTS: usize = 3;

/// The same numbers for the same seed, on any machine.
pub(super) struct Dice {
    seed: u64,
    throws: u64,
}

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { seed, throws: 0 }
    }

    pub fn below(&mut self, limit: u64) -> u64 {
        self.throws += 1;
        xxh3_64_with_seed(&self.throws.to_le_bytes(), self.seed) % limit.max(1)
    }
}

pub(super) struct Schedule {
    pub steps: Vec<ReplayStep>,
}

/// What each input gains, and then a run.
pub(super) struct ReplayStep {
    pub slices: Vec<Range<u64>>,
    pub fails: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Pace {
    /// From empty inputs, one of which grows at each step: rows that belong together never come together.
    OneByOne,
    /// Every input grows at each step.
    Together,
}

impl Schedule {
    pub fn rounds(sources: &[&ReplayedInput], dice: &mut Dice) -> Result<[Self; 2]> {
        let telling = |source: &&ReplayedInput| match source.length {
            ..=SMALL => Ok((1..source.length).collect()),
            _ => source.rare_repeats(),
        };
        let telling = sources.iter().map(telling).collect::<Result<_>>()?;
        Ok([
            Self::new(sources, telling, Pace::OneByOne, dice),
            Self::new(sources, vec![Vec::new(); sources.len()], Pace::Together, dice),
        ])
    }

    fn new(sources: &[&ReplayedInput], mut cuts: Vec<Vec<u64>>, pace: Pace, dice: &mut Dice) -> Self {
        for (source, cuts) in sources.iter().zip(&mut cuts) {
            cuts.extend((0..RANDOM_CUTS).map(|_| dice.below(source.length)).chain([source.length]));
            cuts.retain(|&cut| cut > 0);
            cuts.sort_unstable_by(|a, b| b.cmp(a));
            cuts.dedup();
        }
        let (mut steps, mut ends) = (Vec::<ReplayStep>::new(), vec![0; sources.len()]);
        while steps.is_empty() || cuts.iter().any(|cuts| !cuts.is_empty()) {
            let waiting: Vec<usize> = (0..cuts.len()).filter(|&at| !cuts[at].is_empty()).collect();
            let chosen = waiting.get(dice.below(waiting.len() as u64) as usize);
            let slice = |at: usize| {
                let grows = match pace {
                    Pace::Together => true,
                    Pace::OneByOne if steps.is_empty() => !sources[at].may_start_empty(),
                    Pace::OneByOne => chosen == Some(&at),
                };
                let start = ends[at];
                ends[at] = cuts[at].pop_if(|_| grows).unwrap_or(start);
                start..ends[at]
            };
            let slices = (0..sources.len()).map(slice).collect();
            steps.push(ReplayStep { slices, fails: false });
        }
        // One run fails and is tried again, and another has nothing new.
        for fails in [true, false] {
            let at = dice.below(steps.len() as u64) as usize;
            let nothing = steps[at].slices.iter().map(|slice| slice.end..slice.end).collect();
            let retry = ReplayStep { slices: nothing, fails: steps[at].fails && !fails };
            steps[at].fails |= fails;
            steps.insert(at + 1, retry);
        }
        Self { steps }
    }

    /// The first `steps` steps, with rows numbered from 1.
    pub fn table(&self, sources: &[&ReplayedInput], steps: usize) -> Table {
        let names = sources.iter().map(|source| source.handle.to_string());
        let mut table = Table::new(["RUN".to_owned()].into_iter().chain(names)).align_right([0]);
        for (at, step) in self.steps.iter().take(steps).enumerate() {
            let slice = |(source, slice): (&&ReplayedInput, &Range<u64>)| match slice.is_empty() {
                true => "nothing".to_owned(),
                false => format!(
                    "{} {} to {}",
                    source.noun(),
                    text::number(slice.start + 1),
                    text::number(slice.end)
                ),
            };
            let note = step.fails.then(|| "(made to fail)".to_owned());
            table.row(
                [(at + 1).to_string()]
                    .into_iter()
                    .chain(sources.iter().zip(&step.slices).map(slice))
                    .chain(note),
            );
        }
        table
    }
}
