//! The grammar: `sqlparser`'s generic one, with lambdas and with DuckDB's precedence.

use std::any::TypeId;

use sqlparser::ast::{Expr, Statement};
use sqlparser::dialect::{Dialect, GenericDialect, Precedence};
use sqlparser::keywords::Keyword::{self, DISTINCT, FROM, IGNORE, IS, NOT, NULLS, RESPECT};
use sqlparser::parser::{Parser, ParserError, ParserOptions};
use sqlparser::tokenizer::{Token, TokenWithSpan, Tokenizer};

pub const TRANSFORMS: [&str; 3] = ["list_transform", "list_apply", "array_transform"];
pub const FILTERS: [&str; 2] = ["list_filter", "array_filter"];

pub fn parse(text: &str) -> Result<Vec<Statement>, ParserError> {
    let tokens = with_null_treatments_outside(lambdas_as_arguments(
        Tokenizer::new(&Grammar, text).tokenize_with_location()?,
    ));
    let parser = Parser::new(&Grammar).with_options(ParserOptions::new().with_trailing_commas(true));
    parser.with_tokens_with_locations(tokens).parse_statements()
}

#[derive(Debug)]
struct Grammar;

macro_rules! as_in_generic {
    ($($question:ident)*) => {$(
        fn $question(&self) -> bool {
            GenericDialect.$question()
        }
    )*};
}

impl Dialect for Grammar {
    fn dialect(&self) -> TypeId {
        GenericDialect.dialect()
    }

    fn is_delimited_identifier_start(&self, character: char) -> bool {
        GenericDialect.is_delimited_identifier_start(character)
    }

    fn supports_numeric_literal_underscores(&self) -> bool {
        true
    }

    fn get_next_precedence(&self, parser: &Parser) -> Option<Result<u8, ParserError>> {
        match parser.peek_token_ref().token {
            Token::Caret => Some(Ok(self.prec_value(Precedence::MulDivModOp) + 1)),
            Token::StringConcat
            | Token::Arrow
            | Token::LongArrow
            | Token::HashArrow
            | Token::HashLongArrow => Some(Ok(self.prec_value(Precedence::PlusMinus) - 1)),
            _ => None,
        }
    }

    fn is_identifier_start(&self, character: char) -> bool {
        GenericDialect.is_identifier_start(character)
    }

    fn is_identifier_part(&self, character: char) -> bool {
        GenericDialect.is_identifier_part(character)
    }

    /// The generic one reads `a IS DISTINCT FROM b AND c` as comparing `a` with `b AND c`.
    fn parse_infix(
        &self,
        parser: &mut Parser,
        left: &Expr,
        precedence: u8,
    ) -> Option<Result<Expr, ParserError>> {
        let build = match parser.parse_keywords(&[IS, DISTINCT, FROM]) {
            true => Expr::IsDistinctFrom,
            false => parser.parse_keywords(&[IS, NOT, DISTINCT, FROM]).then_some(Expr::IsNotDistinctFrom)?,
        };
        Some(parser.parse_subexpr(precedence).map(|right| build(Box::new(left.clone()), Box::new(right))))
    }

    as_in_generic! {
        supports_unicode_string_literal supports_partition_by_after_order_by supports_array_join_syntax
        supports_group_by_expr supports_group_by_with_modifier supports_left_associative_joins_without_parens
        supports_connect_by supports_match_recognize supports_pipe_operator
        supports_window_function_null_treatment_arg supports_dictionary_syntax
        supports_window_clause_named_window_reference supports_select_wildcard_except
        support_map_literal_syntax allow_extract_custom allow_extract_single_quotes
        supports_extract_comma_syntax supports_parens_around_table_factor supports_values_as_table_factor
        supports_limit_comma supports_from_first_select supports_projection_trailing_commas
        supports_asc_desc_in_column_definition supports_try_convert supports_bitwise_shift_operators
        supports_named_fn_args_with_assignment_operator supports_struct_literal supports_empty_projections
        supports_nested_comments supports_multiline_comment_hints supports_string_escape_constant
        supports_array_typedef_with_brackets supports_match_against supports_filter_during_aggregation
        supports_select_wildcard_exclude supports_data_type_signed_suffix supports_interval_options
        supports_quote_delimited_string supports_select_wildcard_replace supports_select_wildcard_ilike
        supports_select_wildcard_rename supports_prewhere supports_with_fill supports_limit_by
        supports_interpolate supports_settings supports_select_format supports_comment_optimizer_hint
        supports_comma_separated_trim supports_cte_without_as supports_select_item_multi_column_alias
        supports_xml_expressions
    }
}

/// `->` also reads a struct's field, so the parser cannot be told of lambdas. This makes `list_transform(list, x -> body)` and `list_transform(list, lambda x: body)` calls with three arguments.
fn lambdas_as_arguments(mut tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    tokens.retain(|token| !matches!(token.token, Token::Whitespace(_)));
    let word =
        |token: &Token| if let Token::Word(word) = token { word.value.to_lowercase() } else { String::new() };
    // For each open bracket, whether it is that of a function which takes a lambda.
    let (mut open, mut rewritten) = (Vec::new(), Vec::<TokenWithSpan>::new());
    for mut token in tokens {
        let back =
            |count: usize| rewritten.iter().rev().nth(count).map_or(&Token::EOF, |earlier| &earlier.token);
        let is_in_call = open.last() == Some(&true);
        match token.token {
            Token::LParen => open.push(TRANSFORMS.iter().chain(&FILTERS).any(|name| *name == word(back(0)))),
            Token::LBracket | Token::LBrace => open.push(false),
            Token::RParen | Token::RBracket | Token::RBrace => _ = open.pop(),
            Token::Arrow if is_in_call && *back(1) == Token::Comma => token.token = Token::Comma,
            Token::Colon if is_in_call && word(back(1)) == "lambda" => {
                rewritten.remove(rewritten.len() - 2);
                token.token = Token::Comma;
            }
            _ => {}
        }
        rewritten.push(token);
    }
    rewritten
}

/// The parser would give the words in `last_value(max(x) IGNORE NULLS)` to `max`. After the bracket they are clear.
fn with_null_treatments_outside(mut tokens: Vec<TokenWithSpan>) -> Vec<TokenWithSpan> {
    let is = |token: &Token, words: &[Keyword]| matches!(token, Token::Word(word) if words.contains(&word.keyword));
    for at in (0..tokens.len().saturating_sub(3)).rev() {
        let [before, verb, nulls, after] = [0, 1, 2, 3].map(|ahead| &tokens[at + ahead].token);
        if [before, after] == [&Token::RParen; 2] && is(verb, &[IGNORE, RESPECT]) && is(nulls, &[NULLS]) {
            tokens[at + 1..=at + 3].rotate_right(1);
        }
    }
    tokens
}
