//! A cursor over an expression's tokens.

use sqlparser::dialect::Dialect;
use sqlparser::tokenizer::{Location, Token, TokenWithSpan, Tokenizer};

use super::{MAX_DEPTH, Mistake, Place, too_deep};

pub type Parsed<T> = Result<T, Mistake>;

/// `sqlparser`'s own Spark dialect has no backslash escapes.
#[derive(Debug)]
struct Spark;

impl Dialect for Spark {
    fn is_delimited_identifier_start(&self, character: char) -> bool {
        character == '`'
    }

    fn is_identifier_start(&self, character: char) -> bool {
        character.is_alphabetic() || character == '_'
    }

    fn is_identifier_part(&self, character: char) -> bool {
        character.is_alphanumeric() || character == '_'
    }

    fn supports_string_literal_backslash_escape(&self) -> bool {
        true
    }

    fn supports_nested_comments(&self) -> bool {
        true
    }
}

pub struct Parser {
    /// In reverse, so that the next one is last.
    tokens: Vec<TokenWithSpan>,
    /// Where the last token taken ended.
    end: Location,
    nesting: usize,
    /// Those that parsing can go on after.
    pub mistakes: Vec<Mistake>,
}

fn place(location: Location) -> Place {
    let [line, column] =
        [location.line, location.column].map(|number| u32::try_from(number).unwrap_or(u32::MAX).max(1));
    Place { line, column }
}

impl Parser {
    pub fn new(text: &str) -> Parsed<Self> {
        let tokens = Tokenizer::new(&Spark, text).with_unescape(false).tokenize_with_location();
        let mut tokens =
            tokens.map_err(|cause| Mistake::new(place(cause.location), cause.message.to_lowercase()))?;
        tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
        tokens.reverse();
        Ok(Self { tokens, end: Location::new(1, 1), nesting: 0, mistakes: Vec::new() })
    }

    pub fn peek_at(&self, ahead: usize) -> &Token {
        self.tokens.iter().rev().nth(ahead).map_or(&Token::EOF, |token| &token.token)
    }

    pub fn peek(&self) -> &Token {
        self.peek_at(0)
    }

    pub fn place(&self) -> Place {
        place(self.tokens.last().map_or(self.end, |token| token.span.start))
    }

    /// Whether no space comes before the next token.
    pub fn is_adjacent(&self) -> bool {
        self.tokens.last().is_some_and(|token| token.span.start == self.end)
    }

    pub fn take(&mut self) -> Token {
        self.tokens.pop().map_or(Token::EOF, |token| {
            self.end = token.span.end;
            token.token
        })
    }

    pub fn eat(&mut self, token: &Token) -> bool {
        self.peek() == token && self.take() == *token
    }

    pub fn expect(&mut self, token: &Token) -> Parsed<()> {
        // The end of `array<array<int>>`.
        if let (Token::Gt, Some(next @ TokenWithSpan { token: Token::ShiftRight, .. })) =
            (token, self.tokens.last_mut())
        {
            next.token = Token::Gt;
            return Ok(());
        }
        if self.eat(token) { Ok(()) } else { Err(self.unexpected(&format!("`{token}`"))) }
    }

    /// The unquoted word that is `ahead`, in lower case.
    pub fn word_at(&self, ahead: usize) -> Option<String> {
        match self.peek_at(ahead) {
            Token::Word(word) if word.quote_style.is_none() => Some(word.value.to_lowercase()),
            _ => None,
        }
    }

    /// Takes all of these words, separated by spaces, or none.
    pub fn eat_words(&mut self, words: &str) -> bool {
        let is_next =
            words.split(' ').enumerate().all(|(ahead, word)| self.word_at(ahead).as_deref() == Some(word));
        words.split(' ').filter(|_| is_next).for_each(|_| drop(self.take()));
        is_next
    }

    pub fn expect_words(&mut self, words: &str) -> Parsed<()> {
        if self.eat_words(words) { Ok(()) } else { Err(self.unexpected(&words.to_uppercase())) }
    }

    /// Takes the first of `choices` that comes next.
    pub fn eat_one_of(&mut self, choices: &[&'static str]) -> Option<&'static str> {
        choices.iter().copied().find(|words| self.eat_words(words))
    }

    pub fn name(&mut self) -> Parsed<String> {
        let Token::Word(word) = self.peek() else {
            return Err(self.unexpected("a name"));
        };
        let name =
            if word.quote_style.is_some() { word.value.replace("``", "`") } else { word.value.clone() };
        self.take();
        Ok(name)
    }

    pub fn whole_number<N: std::str::FromStr>(&mut self) -> Parsed<N> {
        match self.peek() {
            Token::Number(digits, false) => digits.parse().ok(),
            _ => None,
        }
        .ok_or_else(|| self.unexpected("a whole number"))
        .inspect(|_| drop(self.take()))
    }

    /// One or more, separated by commas.
    pub fn list<T>(&mut self, mut item: impl FnMut(&mut Self) -> Parsed<T>) -> Parsed<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(&Token::Comma) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// Every recursion goes through this, so that none can overflow the stack.
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.nesting > MAX_DEPTH {
            return Err(too_deep(self.place()));
        }
        self.nesting += 1;
        let parsed = parse(self);
        self.nesting -= 1;
        parsed
    }

    pub fn end(&self) -> Parsed<()> {
        if self.tokens.is_empty() {
            Ok(())
        } else {
            Err(self.unexpected("an operator that is supported, or the end"))
        }
    }

    pub fn unexpected(&self, wanted: &str) -> Mistake {
        let found = if self.tokens.is_empty() { "the end".to_owned() } else { format!("`{}`", self.peek()) };
        Mistake::new(self.place(), format_args!("expected {wanted}, found {found}"))
    }

    /// Strings that stand side by side are one.
    pub fn text(&mut self) -> Parsed<Option<String>> {
        let mut joined: Option<String> = None;
        loop {
            let is_raw = self.word_at(0).as_deref() == Some("r")
                && matches!(self.peek_at(1), Token::SingleQuotedString(_) | Token::DoubleQuotedString(_));
            if is_raw {
                self.take();
            }
            let (raw, quote) = match self.peek() {
                Token::SingleQuotedString(raw) => (raw, '\''),
                Token::DoubleQuotedString(raw) => (raw, '"'),
                _ => return Ok(joined),
            };
            let text = if is_raw { Some(raw.clone()) } else { unescape(raw, quote) };
            let text =
                text.ok_or_else(|| Mistake::new(self.place(), "this string has half of a surrogate pair"))?;
            joined.get_or_insert_default().push_str(&text);
            self.take();
        }
    }
}

fn unescape(raw: &str, quote: char) -> Option<String> {
    let (mut units, mut rest) = (Vec::new(), raw);
    while let Some(character) = rest.chars().next() {
        rest = &rest[character.len_utf8()..];
        let code = |skip: usize, length: usize, radix: u32| {
            let digits = rest
                .get(skip..skip + length)
                .filter(|digits| digits.chars().all(|digit| digit.is_digit(radix)))?;
            Some((u32::from_str_radix(digits, radix).ok()?, skip + length))
        };
        let (code, taken) = match (character, rest.chars().next()) {
            ('\\', Some(next)) => match next {
                'u' => code(1, 4, 16),
                'U' => code(1, 8, 16),
                '0' | '1' => code(0, 3, 8),
                _ => None,
            }
            .unwrap_or_else(|| match next {
                // These keep their backslash, for LIKE.
                '%' | '_' => ('\\'.into(), 0),
                _ => {
                    let known = "0bnrtZ".find(next).and_then(|at| "\0\x08\n\r\t\x1a".chars().nth(at));
                    (known.unwrap_or(next).into(), next.len_utf8())
                }
            }),
            (_, next) => (character.into(), usize::from(character == quote && next == Some(quote))),
        };
        rest = &rest[taken..];
        match u16::try_from(code) {
            Ok(unit) => units.push(unit),
            Err(_) => units.extend_from_slice(char::from_u32(code)?.encode_utf16(&mut [0; 2])),
        }
    }
    String::from_utf16(&units).ok()
}
