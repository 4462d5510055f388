//! Why a plan cannot be maintained, and what to write instead.

use std::fmt;

use polars::prelude::{Expr, FunctionExpr, StringFunction};

use super::PartitionWork;
use crate::error::Error;
use crate::plan::Opacity;
use crate::plan::identity::VOUCHED;

#[derive(Clone, Debug)]
pub(crate) enum Obstacle {
    Opaque(Opacity),
    /// A step that no rule covers, and what would do in its place.
    Step {
        name: &'static str,
        instead: &'static str,
    },
    /// A step that needs every row of an input, as it is written.
    WholeInput(String),
    /// Ties that two steps, whose results are stored apart, would have to break alike.
    OpenTies,
    /// The tree could not be made to give what the plan gives.
    Unfaithful(String),
}

impl Obstacle {
    /// For work that has no keys, on all the rows of an input.
    pub fn of_whole_input(work: &PartitionWork) -> Self {
        let values = match work {
            PartitionWork::Window(values) | PartitionWork::Select(values) => values,
            PartitionWork::Number(..) => {
                let step = "numbering rows, as `with_row_index` and a SQL `LIMIT` of over 100,000 do,";
                return Self::WholeInput(step.to_owned());
            }
            _ => return Self::WholeInput("a limit that is not the first rows of a sort".to_owned()),
        };
        let has = |holds: fn(&Expr) -> bool| values.iter().any(|(_, value)| value.into_iter().any(holds));
        if has(guesses_a_format) {
            return Self::Step {
                name: "a date or a time whose format is guessed",
                instead: "give the format",
            };
        }
        if has(is_our_own) {
            return Self::WholeInput("a window with no partition".to_owned());
        }
        let written = Vec::from_iter(values.iter().map(|(_, value)| value.to_string())).join(", ");
        Self::WholeInput(format!("`{written:.100}`"))
    }
}

fn guesses_a_format(part: &Expr) -> bool {
    matches!(part, Expr::Function { function: FunctionExpr::StringExpr(StringFunction::Strptime(_, options)), .. }
        if options.format.is_none())
}

/// Whether its author would not know it, if it were shown.
fn is_our_own(part: &Expr) -> bool {
    match part {
        Expr::Column(name) => name.starts_with('\0'),
        Expr::AnonymousFunction { fmt_str, .. } => fmt_str.starts_with(VOUCHED),
        _ => false,
    }
}

impl From<Opacity> for Obstacle {
    fn from(opacity: Opacity) -> Self {
        Self::Opaque(opacity)
    }
}

impl From<Error> for Obstacle {
    fn from(error: Error) -> Self {
        Self::Unfaithful(error.to_string().lines().next().unwrap_or_default().to_owned())
    }
}

impl From<polars::prelude::PolarsError> for Obstacle {
    fn from(error: polars::prelude::PolarsError) -> Self {
        Error::from(error).into()
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const APART: &str = "move that step to a transform of its own";
        match self {
            Self::Opaque(opacity) => {
                let instead = match opacity {
                    Opacity::Closure => {
                        "use Polars' own expressions, or add `pure = true` if its result follows from its arguments alone"
                    }
                    Opacity::ReadsRows => {
                        "keep the plan lazy, and join an aggregate in place of collecting it"
                    }
                    Opacity::Random => "choose rows by the `hash` of a key",
                    Opacity::Scan | Opacity::LargeConstant => {
                        "import those rows, and bind them as an `Input`"
                    }
                    Opacity::NoPlan => "if it has a mistake, `check` names it",
                    _ => APART,
                };
                write!(f, "{opacity}; {instead}")
            }
            Self::Step { name, instead } => write!(f, "its plan has {name}; {instead}"),
            Self::WholeInput(step) => write!(
                f,
                "{step} needs every row of an input; partition it with `over`, apply it after an aggregate, or {APART}"
            ),
            Self::OpenTies => write!(
                f,
                "two steps in a row rest on an order that may have ties; give the later one an `order_by` of its own and drop the sort; in SQL, pick the row with `QUALIFY` and join it; or {APART}"
            ),
            Self::Unfaithful(what) => write!(f, "its plan could not be taken apart ({what}); {APART}"),
        }
    }
}
