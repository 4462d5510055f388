//! Edits a user's query where its tokens are, so that nothing in a string or a comment is touched.

use sqlparser::dialect::Dialect;
use sqlparser::tokenizer::{Location, Token, Tokenizer};

use crate::error::{Result, error};

/// `text` with `replace` applied to each placeholder, and without a semicolon at its end.
pub(super) fn rewrite(text: &str, dialect: &dyn Dialect, replace: impl Fn(&str) -> String) -> Result<String> {
    let tokens = Tokenizer::new(dialect, text).tokenize_with_location();
    let tokens = tokens.map_err(|cause| error!(Query, "it is not SQL: {cause}"))?;
    let (mut characters, mut at, mut edited) = (text.chars(), Location::new(1, 1), String::new());
    let mut is_ended = false;
    for token in tokens {
        let mut spelling = String::new();
        while at < token.span.end
            && let Some(next) = characters.next()
        {
            spelling.push(next);
            at = if next == '\n' {
                Location::new(at.line + 1, 1)
            } else {
                Location::new(at.line, at.column + 1)
            };
        }
        match token.token {
            Token::SemiColon => is_ended = true,
            Token::Whitespace(_) => edited.push_str(&spelling),
            _ if is_ended => return Err(error!(Query, "it has several statements; give one `SELECT`")),
            Token::Placeholder(_) => edited.push_str(&replace(&spelling)),
            _ => edited.push_str(&spelling),
        }
    }
    Ok(edited)
}
