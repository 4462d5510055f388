//! The datasets that a statement in the platform's dialect names.

use sqlparser::dialect::DuckDbDialect;
use sqlparser::keywords::Keyword;
use sqlparser::tokenizer::{Token, Tokenizer};

use crate::error::{Result, bail, error};
use crate::handle::Reference;

/// A user's statement, with each dataset that it reads passed through `resolve`.
pub(crate) fn with_handles(statement: &str, resolve: impl Fn(Reference) -> Result<String>) -> Result<String> {
    let tokens = Tokenizer::new(&DuckDbDialect, statement)
        .tokenize_with_location()
        .map_err(|cause| error!(InvalidArgument, "{cause}"))?;
    let mut lines: Vec<Vec<char>> = statement.split('\n').map(|line| line.chars().collect()).collect();
    let tokens: Vec<_> = tokens.iter().filter(|token| !matches!(token.token, Token::Whitespace(_))).collect();
    let mut edits = Vec::new();
    for pair in tokens.windows(2) {
        let Token::SingleQuotedString(text) = &pair[1].token else { continue };
        let Ok(reference) = text.parse::<Reference>() else { continue };
        match &pair[0].token {
            Token::Word(word) if matches!(word.keyword, Keyword::FROM | Keyword::JOIN) => {
                edits.push((pair[1].span, resolve(reference)?))
            }
            // Left as it is, it would be read from the trunk or from production.
            Token::Comma if resolve(reference).is_ok_and(|resolved| resolved != *text) => {
                bail!(
                    InvalidArgument,
                    "with `--env` or `--branch`, put '{text}' after FROM or JOIN, not after a comma"
                )
            }
            _ => {}
        }
    }
    for (span, name) in edits.into_iter().rev() {
        // Lines and columns count from 1, and a handle has no line break or quote.
        let columns = span.start.column as usize - 1..span.end.column as usize - 1;
        if let Some(line) =
            lines.get_mut(span.start.line as usize - 1).filter(|line| columns.end <= line.len())
        {
            line.splice(columns, format!("'{name}'").chars());
        }
    }
    Ok(lines.into_iter().map(String::from_iter).collect::<Vec<_>>().join("\n"))
}
