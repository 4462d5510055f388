//! Operators, from the loosest to the tightest.

use sqlparser::tokenizer::Token;

use super::tokens::{Parsed, Parser};
use super::{Kind, Node, Place};

impl Parser {
    pub fn expression(&mut self) -> Parsed<Node> {
        self.nested(|parser| parser.joined("or", |parser| parser.joined("and", Self::negation)))
    }

    /// A chain is one node, so that a long one is not a deep one.
    fn joined(&mut self, word: &str, mut operand: impl FnMut(&mut Self) -> Parsed<Node>) -> Parsed<Node> {
        let mut operands = vec![operand(self)?];
        let at = self.place();
        while self.eat_words(word) {
            operands.push(operand(self)?);
        }
        if operands.len() == 1 { Ok(operands.remove(0)) } else { Node::call(at, word, operands) }
    }

    fn negation(&mut self) -> Parsed<Node> {
        let at = self.place();
        if self.eat_words("not") || self.eat(&Token::ExclamationMark) {
            return Node::call(at, "not", vec![self.nested(Self::negation)?]);
        }
        self.predicate()
    }

    fn predicate(&mut self) -> Parsed<Node> {
        let value = self.binary(0)?;
        let at = self.place();
        let is_test = self.eat_words("is");
        let is_negated = self.eat_words("not");
        let node = match (
            is_test,
            self.eat_one_of(if is_test {
                &["null", "unknown", "true", "false", "distinct from"]
            } else {
                &["between", "in", "like", "ilike", "rlike", "regexp"]
            }),
        ) {
            (false, None) if !is_negated => return Ok(value),
            (_, Some("null")) => Node::call(at, "isnull", vec![value])?,
            (_, Some("unknown")) => Node::call(at, "isnull", vec![Node::call(at, "not", vec![value])?])?,
            (_, Some(truth @ ("true" | "false"))) => Node::call(
                at,
                "<=>",
                vec![value, Node::new(at, Kind::Boolean(truth == "true"), Vec::new())?],
            )?,
            (_, Some("distinct from")) => {
                Node::call(at, "not", vec![Node::call(at, "<=>", vec![value, self.binary(0)?])?])?
            }
            (_, Some("between")) => {
                let low = self.binary(0)?;
                self.expect_words("and")?;
                Node::call(at, "between", vec![value, low, self.binary(0)?])?
            }
            (_, Some("in")) => Node::call(at, "in", [vec![value], self.parenthesised()?].concat())?,
            (_, Some(like @ ("like" | "ilike"))) => return self.like(at, like, value, is_negated),
            (_, Some(_)) => Node::call(at, "rlike", vec![value, self.binary(0)?])?,
            (true, None) => return Err(self.unexpected("NULL, TRUE, FALSE, UNKNOWN or DISTINCT FROM")),
            (false, None) => return Err(self.unexpected("BETWEEN, IN, LIKE, ILIKE or RLIKE")),
        };
        negated(at, node, is_negated)
    }

    fn parenthesised(&mut self) -> Parsed<Vec<Node>> {
        self.expect(&Token::LParen)?;
        let items = self.list(Self::expression)?;
        self.expect(&Token::RParen).map(|()| items)
    }

    fn like(&mut self, at: Place, name: &str, value: Node, is_negated: bool) -> Parsed<Node> {
        if let Some(quantifier) = self.eat_one_of(&["any", "some", "all"]) {
            let patterns = self.parenthesised()?;
            let name = format!(
                "{}{name} {}",
                if is_negated { "not " } else { "" },
                if quantifier == "all" { "all" } else { "any" }
            );
            return Node::call(at, &name, [vec![value], patterns].concat());
        }
        let mut operands = vec![value, self.binary(0)?];
        if self.eat_words("escape") {
            operands.push(self.primary()?);
        }
        negated(at, Node::call(at, name, operands)?, is_negated)
    }

    fn operator(&self) -> Option<(&'static str, u8)> {
        Some(match self.peek() {
            Token::Eq | Token::DoubleEq => ("=", 1),
            Token::Neq => ("!=", 1),
            Token::Spaceship => ("<=>", 1),
            Token::Lt => ("<", 1),
            Token::LtEq => ("<=", 1),
            Token::Gt => (">", 1),
            Token::GtEq => (">=", 1),
            Token::Plus => ("+", 2),
            Token::Minus => ("-", 2),
            Token::StringConcat => ("concat", 2),
            Token::Mul => ("*", 3),
            Token::Div => ("/", 3),
            Token::Mod => ("%", 3),
            _ if self.word_at(0).as_deref() == Some("div") => ("div", 3),
            _ => return None,
        })
    }

    /// Operators that bind tighter than `floor`, from left to right.
    pub fn binary(&mut self, floor: u8) -> Parsed<Node> {
        let mut left = self.signed()?;
        while let Some((name, strength)) = self.operator().filter(|(_, strength)| *strength > floor) {
            let at = self.place();
            self.take();
            left = Node::call(at, name, vec![left, self.binary(strength)?])?;
        }
        Ok(left)
    }

    fn signed(&mut self) -> Parsed<Node> {
        let at = self.place();
        // The sign belongs to a number, so that the least integer is one.
        let name = match (self.peek(), self.peek_at(1)) {
            (Token::Minus, Token::Number(..)) => return self.accessed(),
            (Token::Minus, _) => "negative",
            (Token::Plus, _) => "positive",
            _ => return self.accessed(),
        };
        self.take();
        Node::call(at, name, vec![self.nested(Self::signed)?])
    }

    fn accessed(&mut self) -> Parsed<Node> {
        let mut node = self.primary()?;
        loop {
            let at = self.place();
            node = if self.eat(&Token::Period) {
                Node::new(self.place(), Kind::Field(self.name()?), vec![node])?
            } else if self.eat(&Token::DoubleColon) {
                Node::new(at, Kind::Cast { to: self.data_type()?, is_try: false }, vec![node])?
            } else if self.eat(&Token::LBracket) {
                let index = self.expression()?;
                self.expect(&Token::RBracket)?;
                Node::call(at, "[]", vec![node, index])?
            } else {
                return Ok(node);
            };
        }
    }
}

fn negated(at: Place, node: Node, is_negated: bool) -> Parsed<Node> {
    if is_negated { Node::call(at, "not", vec![node]) } else { Ok(node) }
}
