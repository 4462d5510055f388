//! The types that a cast can name.

use sqlparser::tokenizer::Token;

use super::Mistake;
use super::tokens::{Parsed, Parser};
use crate::suggest::did_you_mean;

#[derive(Clone, Debug, PartialEq)]
pub enum Type {
    Boolean,
    Byte,
    Short,
    Int,
    Long,
    Float,
    Double,
    Decimal(usize, usize),
    String,
    Binary,
    Date,
    Timestamp,
    TimestampNtz,
    Array(Box<Type>),
    Struct(Vec<(String, Type)>),
}

const PLAIN: [(&str, Type); 18] = [
    ("boolean", Type::Boolean),
    ("tinyint", Type::Byte),
    ("byte", Type::Byte),
    ("smallint", Type::Short),
    ("short", Type::Short),
    ("int", Type::Int),
    ("integer", Type::Int),
    ("bigint", Type::Long),
    ("long", Type::Long),
    ("float", Type::Float),
    ("real", Type::Float),
    ("double", Type::Double),
    ("string", Type::String),
    ("binary", Type::Binary),
    ("date", Type::Date),
    ("timestamp", Type::Timestamp),
    ("timestamp_ltz", Type::Timestamp),
    ("timestamp_ntz", Type::TimestampNtz),
];

impl Type {
    /// A type that has no parameters.
    pub fn plain(name: &str) -> Option<Self> {
        PLAIN.into_iter().find(|(known, _)| *known == name).map(|(_, plain)| plain)
    }
}

impl Parser {
    pub fn data_type(&mut self) -> Parsed<Type> {
        let at = self.place();
        let name = self.name()?.to_lowercase();
        let mut numbers = Vec::new();
        if self.eat(&Token::LParen) {
            numbers = self.list(Self::whole_number::<usize>)?;
            self.expect(&Token::RParen)?;
        }
        match (name.as_str(), numbers.as_slice(), Type::plain(&name)) {
            (_, [], Some(plain)) => Ok(plain),
            // A cast pays no heed to the length.
            ("varchar" | "char", [_], _) => Ok(Type::String),
            ("decimal" | "dec" | "numeric", ..) => match *numbers {
                [] => Ok(Type::Decimal(10, 0)),
                [precision @ 1..=38] => Ok(Type::Decimal(precision, 0)),
                [precision @ 1..=38, scale] if scale <= precision => Ok(Type::Decimal(precision, scale)),
                _ => {
                    Err(Mistake::new(at, "a decimal has 1 to 38 digits, and no more of them after its point"))
                }
            },
            ("array" | "struct", [], _) => {
                self.expect(&Token::Lt)?;
                let nested = self.nested(|parser| match name.as_str() {
                    "array" => Ok(Type::Array(Box::new(parser.data_type()?))),
                    _ => parser.list(Self::field).map(Type::Struct),
                })?;
                self.expect(&Token::Gt).map(|()| nested)
            }
            _ => {
                let near = did_you_mean(&name, PLAIN.map(|(known, _)| known).into_iter().chain(["decimal"]));
                Err(Mistake::new(at, format_args!("the type `{name}` is not supported{near}")))
            }
        }
    }

    fn field(&mut self) -> Parsed<(String, Type)> {
        let name = self.name()?;
        self.eat(&Token::Colon);
        Ok((name, self.data_type()?))
    }
}
