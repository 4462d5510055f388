//! `OVER (..)`.

use sqlparser::tokenizer::Token;

use super::tokens::{Parsed, Parser};
use super::{Kind, Mistake, Node, Place};

#[derive(Clone, Debug)]
pub struct Window {
    pub function: String,
    pub ignores_nulls: bool,
    /// How many of the node's children are arguments, and how many partition keys.
    pub arguments: usize,
    pub partitions: usize,
    pub order: Vec<SortKey>,
    pub frame: Option<Frame>,
}

#[derive(Clone, Copy, Debug)]
pub struct SortKey {
    pub is_descending: bool,
    pub has_nulls_last: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Frame {
    /// `RANGE`, whose offsets are in the sort key's values and not in rows.
    pub is_range: bool,
    pub start: Bound,
    pub end: Bound,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bound {
    First,
    /// Negative for `PRECEDING`, and zero for `CURRENT ROW`.
    Offset(i32),
    Last,
}

impl Parser {
    pub fn window(
        &mut self,
        at: Place,
        function: String,
        mut children: Vec<Node>,
        ignores_nulls: bool,
    ) -> Parsed<Node> {
        let mut window = Window {
            function,
            ignores_nulls,
            arguments: children.len(),
            partitions: 0,
            order: Vec::new(),
            frame: None,
        };
        self.expect(&Token::LParen)?;
        if self.eat_one_of(&["partition by", "distribute by"]).is_some() {
            children.extend(self.list(Self::expression)?);
            window.partitions = children.len() - window.arguments;
        }
        if self.eat_one_of(&["order by", "sort by"]).is_some() {
            window.order = self.list(|parser| {
                children.push(parser.expression()?);
                let is_descending = parser.eat_one_of(&["asc", "desc"]) == Some("desc");
                let has_nulls_last = parser
                    .eat_one_of(&["nulls first", "nulls last"])
                    .map_or(is_descending, |nulls| nulls == "nulls last");
                Ok(SortKey { is_descending, has_nulls_last })
            })?;
        }
        if let Some(unit) = self.eat_one_of(&["rows", "range"]) {
            let (frame_at, has_both) = (self.place(), self.eat_words("between"));
            let start = self.bound()?;
            let end = if has_both {
                self.expect_words("and").and_then(|()| self.bound())?
            } else {
                Bound::Offset(0)
            };
            if start > end || start == Bound::Last || end == Bound::First {
                return Err(Mistake::new(frame_at, "this frame ends before it starts"));
            }
            window.frame = Some(Frame { is_range: unit == "range", start, end });
        }
        self.expect(&Token::RParen)?;
        Node::new(at, Kind::Window(Box::new(window)), children)
    }

    fn bound(&mut self) -> Parsed<Bound> {
        Ok(match self.eat_one_of(&["unbounded preceding", "unbounded following", "current row"]) {
            Some("unbounded preceding") => Bound::First,
            Some("unbounded following") => Bound::Last,
            Some(_) => Bound::Offset(0),
            None => {
                let offset: i32 = self.whole_number()?;
                let side = self
                    .eat_one_of(&["preceding", "following"])
                    .ok_or_else(|| self.unexpected("PRECEDING or FOLLOWING"))?;
                Bound::Offset(if side == "preceding" { -offset } else { offset })
            }
        })
    }
}
