//! Random recipes for `fixtures/editable`, and what each gives, worked out without Polars.

#[path = "../../../fixtures/editable/recipe.rs"]
mod recipe;

use std::collections::BTreeMap;

use proptest::prelude::RngExt;
use proptest::test_runner::TestRng;

pub use self::recipe::{RECIPES_FILE, Recipe};
use self::recipe::{Source, Step};

/// Pairs of `id` and `v`.
pub type Rows = Vec<(i64, i64)>;
pub const PARAMETERS: [&str; 2] = ["p", "q"];

pub fn choose<T: Clone>(dice: &mut TestRng, among: &[T]) -> T {
    among[dice.random_range(0..among.len())].clone()
}

impl Recipe {
    pub fn random(dice: &mut TestRng) -> Self {
        let count = dice.random_range(0..3);
        let mut step = |_| match (dice.random_range(0..12), dice.random_range(1..4)) {
            (0, number) => Step::AtLeast(number),
            (1, number) => Step::Add(number),
            (2..5, _) => Step::AddParameter(choose(dice, &PARAMETERS).to_owned()),
            (5, number) => Step::AddInClosure(number),
            (6, _) => Step::AddCount,
            (7..9, _) => Step::Rank,
            (9, _) => Step::Reverse,
            (_, number) => Step::Head(number as u32),
        };
        Self {
            steps: (0..count).map(&mut step).collect(),
            source: choose(dice, &[Source::Left, Source::Right, Source::Both, Source::LeftOnly]),
            is_grouped: dice.random_bool(0.15),
        }
    }

    pub fn has_fingerprint(&self) -> bool {
        !self.steps.iter().any(|step| matches!(step, Step::AddInClosure(_) | Step::AddCount))
    }

    pub fn reads(&self, parameter: &str) -> bool {
        self.steps.contains(&Step::AddParameter(parameter.to_owned()))
    }

    pub fn result(&self, left: &Rows, right: &Rows, parameters: &BTreeMap<&str, i64>) -> Rows {
        let mut rows: Rows = match self.source {
            Source::Left => left.clone(),
            Source::Right => right.clone(),
            Source::Both => [&left[..], right].concat(),
            Source::LeftOnly => {
                left.iter().filter(|row| right.iter().all(|other| other.0 != row.0)).copied().collect()
            }
        };
        for step in &self.steps {
            let (count, add) = (rows.len() as i64, |rows: &mut Rows, amount| {
                rows.iter_mut().for_each(|row| row.1 += amount)
            });
            match *step {
                Step::AtLeast(least) => rows.retain(|row| row.1 >= least),
                Step::Add(amount) | Step::AddInClosure(amount) => add(&mut rows, amount),
                Step::AddParameter(ref name) => {
                    add(&mut rows, parameters.get(name.as_str()).copied().unwrap_or(0))
                }
                Step::AddCount => add(&mut rows, count),
                Step::Rank => {
                    rows.sort_by_key(|&(id, v)| (v, id));
                    rows.iter_mut().for_each(|row| row.1 = 0);
                }
                Step::Reverse => rows.reverse(),
                Step::Head(count) => rows.truncate(count as usize),
            }
        }
        if !self.is_grouped {
            return rows;
        }
        let mut sums = BTreeMap::new();
        rows.into_iter().for_each(|(id, v)| *sums.entry(id).or_default() += v);
        sums.into_iter().collect()
    }
}
