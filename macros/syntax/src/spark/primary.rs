//! Literals, names, calls, and the forms that have keywords of their own.

use sqlparser::tokenizer::Token;

use super::tokens::{Parsed, Parser};
use super::{Kind, Mistake, Node, Place, Type, functions};

impl Parser {
    pub fn primary(&mut self) -> Parsed<Node> {
        let at = self.place();
        let leaf = |kind| Node::new(at, kind, Vec::new());
        if let Some(text) = self.text()? {
            return leaf(Kind::Text(text));
        }
        match self.peek().clone() {
            Token::Minus | Token::Number(..) => return leaf(self.number()?),
            Token::HexStringLiteral(digits) => {
                self.take();
                return leaf(Kind::Bytes(
                    bytes(&digits).ok_or_else(|| Mistake::new(at, "this is not hexadecimal"))?,
                ));
            }
            Token::LParen => {
                self.take();
                let mut inner = self.list(Self::expression)?;
                self.expect(&Token::RParen)?;
                return if inner.len() == 1 { Ok(inner.remove(0)) } else { Node::call(at, "struct", inner) };
            }
            Token::Word(_) => {}
            _ => return Err(self.unexpected("a value")),
        }
        let word = self.word_at(0).unwrap_or_default();
        if word == "select" && !matches!(self.peek_at(1), Token::EOF | Token::RParen | Token::Comma) {
            return Err(Mistake::new(
                at,
                "a subquery is not supported; put a column named `select` in backticks",
            ));
        }
        let name = self.name()?;
        let is_text_next = matches!(self.peek(), Token::SingleQuotedString(_) | Token::DoubleQuotedString(_));
        match word.as_str() {
            "null" => leaf(Kind::Null),
            "true" | "false" => leaf(Kind::Boolean(word == "true")),
            "case" => self.case(at),
            "interval" if is_text_next || matches!(self.peek(), Token::Number(..) | Token::Minus) => {
                leaf(self.interval()?)
            }
            "date" | "timestamp" | "timestamp_ltz" | "timestamp_ntz" if is_text_next => {
                let to = Type::plain(&word).unwrap_or(Type::Timestamp);
                Node::new(
                    at,
                    Kind::Cast { to, is_try: false },
                    vec![leaf(Kind::Text(self.text()?.unwrap_or_default()))?],
                )
            }
            _ if self.eat(&Token::LParen) => self.call(at, name.to_lowercase()),
            _ => leaf(Kind::Name(name)),
        }
    }

    pub(super) fn number(&mut self) -> Parsed<Kind> {
        let sign = if self.eat(&Token::Minus) { "-" } else { "" };
        let Token::Number(digits, is_long) = self.peek().clone() else {
            return Err(self.unexpected("a number"));
        };
        self.take();
        let mut suffix = if is_long { "L".to_owned() } else { String::new() };
        if let Some(word) = self.word_at(0).filter(|_| self.is_adjacent()) {
            if is_long || !["y", "s", "l", "f", "d", "bd"].contains(&word.as_str()) {
                return Err(self
                    .unexpected("a space or an operator; a name that starts with a digit needs backticks"));
            }
            suffix = word.to_uppercase();
            self.take();
        }
        Ok(Kind::Number { digits: format!("{sign}{digits}"), suffix })
    }

    fn case(&mut self, at: Place) -> Parsed<Node> {
        let mut children = Vec::new();
        let has_subject = self.word_at(0).as_deref() != Some("when");
        if has_subject {
            children.push(self.expression()?);
        }
        self.expect_words("when")?;
        loop {
            children.push(self.expression()?);
            self.expect_words("then")?;
            children.push(self.expression()?);
            if !self.eat_words("when") {
                break;
            }
        }
        if self.eat_words("else") {
            children.push(self.expression()?);
        }
        self.expect_words("end")?;
        Node::new(at, if has_subject { Kind::Call("case of".to_owned()) } else { Kind::Case }, children)
    }

    /// After the opening parenthesis.
    fn call(&mut self, at: Place, mut name: String) -> Parsed<Node> {
        let arguments = match name.as_str() {
            "cast" | "try_cast" => {
                let value = self.expression()?;
                self.expect_words("as")?;
                let cast = Kind::Cast { to: self.data_type()?, is_try: name == "try_cast" };
                return self.expect(&Token::RParen).and_then(|()| Node::new(at, cast, vec![value]));
            }
            _ if *self.peek() == Token::RParen => Vec::new(),
            "count" if self.eat(&Token::Mul) => vec![Node::new(at, Kind::Boolean(true), Vec::new())?],
            "extract" | "timestampdiff" | "timestampadd" | "datediff" | "date_diff" | "dateadd"
            | "date_add" => self.unit_first(&mut name)?,
            "trim" => self.trim_arguments(&mut name)?,
            // In `position(part IN text)`, the `IN` is no operator.
            "position" if self.word_at(1).as_deref() == Some("in") && *self.peek_at(2) != Token::LParen => {
                let part = self.primary()?;
                self.expect_words("in")?;
                vec![part, self.expression()?]
            }
            _ => {
                let mut arguments = self.list(Self::argument)?;
                for word in ["from", "for"].into_iter().filter(|_| name.starts_with("substr")) {
                    if self.eat_words(word) {
                        arguments.push(self.expression()?);
                    }
                }
                arguments
            }
        };
        self.expect(&Token::RParen)?;
        let ignores_nulls = self.eat_one_of(&["ignore nulls", "respect nulls"]) == Some("ignore nulls");
        let has_window = self.eat_words("over");
        self.mistakes.extend(
            functions::check(&name, arguments.len(), has_window).map(|problem| Mistake::new(at, problem)),
        );
        match (has_window, ignores_nulls) {
            (true, _) => self.window(at, name, arguments, ignores_nulls),
            (false, true) => Err(self.unexpected("OVER")),
            (false, false) => match (functions::family(&name), Type::plain(&name)) {
                (functions::Family::Casts, to) => Node::new(
                    at,
                    Kind::Cast { to: to.unwrap_or(Type::Decimal(10, 0)), is_try: false },
                    arguments,
                ),
                _ => Node::call(at, &name, arguments),
            },
        }
    }

    /// A unit such as `HOUR` is a bare word, which is no column.
    fn unit_first(&mut self, name: &mut String) -> Parsed<Vec<Node>> {
        let (at, first) = (self.place(), self.word_at(0));
        let mut arguments = self.list(Self::expression)?;
        if name == "extract" {
            self.expect_words("from")?;
            arguments.push(self.expression()?);
        } else if arguments.len() == 3 {
            *name = if name.ends_with("diff") { "timestampdiff" } else { "timestampadd" }.to_owned();
        } else {
            return Ok(arguments);
        }
        if let (Kind::Name(_), Some(unit)) = (&arguments[0].kind, first) {
            arguments[0] = Node::new(at, Kind::Text(unit), Vec::new())?;
        }
        Ok(arguments)
    }

    /// Gives the characters first, as `trim(characters, text)` does.
    fn trim_arguments(&mut self, name: &mut String) -> Parsed<Vec<Node>> {
        match self.eat_one_of(&["both", "leading", "trailing"]) {
            Some("leading") => "ltrim".clone_into(name),
            Some("trailing") => "rtrim".clone_into(name),
            _ => {}
        }
        let mut arguments = if self.word_at(0).as_deref() == Some("from") {
            Vec::new()
        } else {
            self.list(Self::expression)?
        };
        if self.eat_words("from") {
            arguments.push(self.expression()?);
        }
        Ok(arguments)
    }

    fn argument(&mut self) -> Parsed<Node> {
        let at = self.place();
        if self.word_at(0).as_deref() == Some("distinct") && matches!(self.peek_at(1), Token::Word(_)) {
            return Err(Mistake::new(at, "DISTINCT is not supported"));
        }
        let parameters = match (self.peek(), self.peek_at(1), self.peek_at(3), self.peek_at(5)) {
            (Token::Word(_), Token::Arrow, ..) => vec![self.name()?],
            (Token::LParen, _, Token::Arrow, _) | (Token::LParen, _, Token::Word(_), Token::Arrow) => {
                self.take();
                let names = self.list(Self::name)?;
                self.expect(&Token::RParen).map(|()| names)?
            }
            _ => {
                let value = self.expression()?;
                return if self.eat_words("as") {
                    Node::new(at, Kind::Alias(self.name()?), vec![value])
                } else {
                    Ok(value)
                };
            }
        };
        self.expect(&Token::Arrow)?;
        Node::new(at, Kind::Lambda(parameters), vec![self.expression()?])
    }
}

fn bytes(digits: &str) -> Option<Vec<u8>> {
    let nibbles: Vec<u32> = "0"
        .repeat(digits.len() % 2)
        .chars()
        .chain(digits.chars())
        .map(|digit| digit.to_digit(16))
        .collect::<Option<_>>()?;
    nibbles.chunks(2).map(|pair| u8::try_from(pair[0] * 16 + pair.get(1)?).ok()).collect()
}
