//! Spark SQL expressions, as far as they can be judged without a schema.
//!
//! `sqlparser` splits the text into tokens. The grammar over them is Spark's own, because
//! `sqlparser`'s groups some operators differently: it reads `a div b + c` as `a div (b + c)`.
#![allow(missing_docs)]

pub mod functions;
mod interval;
mod operators;
mod primary;
mod tokens;
mod types;
mod window;

use std::fmt;

pub use self::interval::unit;
pub use self::types::Type;
pub use self::window::{Bound, Frame, SortKey, Window};

pub const MAX_BYTES: usize = 64 << 10;
pub const MAX_DEPTH: usize = 100;

/// A line and a column, counted in characters from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    pub line: u32,
    pub column: u32,
}

impl Place {
    pub const START: Self = Self { line: 1, column: 1 };

    /// This place of a text that itself starts at `origin`.
    pub fn within(self, origin: Self) -> Self {
        let column = if self.line == 1 { origin.column + self.column - 1 } else { self.column };
        Self { line: origin.line + self.line - 1, column }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mistake {
    pub at: Place,
    pub message: String,
}

impl Mistake {
    pub fn new(at: Place, message: impl fmt::Display) -> Self {
        Self { at, message: message.to_string() }
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "line {}, column {}: {}", self.at.line, self.at.column, self.message)
    }
}

#[derive(Clone, Debug)]
pub struct Node {
    pub at: Place,
    pub kind: Kind,
    /// Operators are calls too, named as they are written.
    pub children: Vec<Node>,
    depth: usize,
}

#[derive(Clone, Debug)]
pub enum Kind {
    Null,
    Boolean(bool),
    /// With its sign, and its suffix in capitals.
    Number {
        digits: String,
        suffix: String,
    },
    Text(String),
    Bytes(Vec<u8>),
    /// `has_time` tells `INTERVAL 24 HOURS` from `INTERVAL 1 DAY`.
    Interval {
        months: i32,
        microseconds: i64,
        has_time: bool,
    },
    Name(String),
    /// Of the one child.
    Field(String),
    /// `child AS name`, inside `struct`.
    Alias(String),
    Cast {
        to: Type,
        is_try: bool,
    },
    /// Conditions and values in turn, then perhaps the value otherwise.
    Case,
    /// Over the one child.
    Lambda(Vec<String>),
    /// In lower case.
    Call(String),
    /// The arguments, then the partition keys, then the sort keys.
    Window(Box<Window>),
}

impl Node {
    fn new(at: Place, kind: Kind, children: Vec<Node>) -> Result<Self, Mistake> {
        let depth = 1 + children.iter().map(|child| child.depth).max().unwrap_or(0);
        if depth > MAX_DEPTH {
            return Err(too_deep(at));
        }
        Ok(Self { at, kind, children, depth })
    }

    fn call(at: Place, name: &str, children: Vec<Node>) -> Result<Self, Mistake> {
        Self::new(at, Kind::Call(name.to_owned()), children)
    }
}

fn too_deep(at: Place) -> Mistake {
    Mistake::new(
        at,
        format_args!("an expression nests at most {MAX_DEPTH} deep; split it into several steps"),
    )
}

/// The tree, or every unknown function and wrong argument count up to the first syntax error.
pub fn parse(text: &str) -> Result<Node, Vec<Mistake>> {
    if text.len() > MAX_BYTES {
        return Err(vec![Mistake::new(
            Place::START,
            "an expression has at most 64 KiB; split it into several steps",
        )]);
    }
    // Spark replaces these with settings before it parses, even inside quotes.
    if let Some((before, _)) = text.split_once("${").filter(|(_, after)| after.contains('}')) {
        let line = before.rsplit('\n').next().unwrap_or_default();
        let at =
            Place { line: 1 + before.matches('\n').count() as u32, column: 1 + line.chars().count() as u32 };
        return Err(vec![Mistake::new(
            at,
            "a `${...}` variable is not supported; write its value, or `$1` for a group",
        )]);
    }
    let mut parser = tokens::Parser::new(text).map_err(|mistake| vec![mistake])?;
    let parsed = parser.expression().and_then(|node| {
        // The step names the column, as `withColumn` does.
        if parser.eat_words("as") {
            parser.name()?;
        }
        parser.end().map(|()| node)
    });
    match parsed {
        Ok(node) if parser.mistakes.is_empty() => Ok(node),
        parsed => {
            parser.mistakes.extend(parsed.err());
            parser.mistakes.sort_by_key(|mistake| mistake.at);
            Err(parser.mistakes)
        }
    }
}
