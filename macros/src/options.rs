//! Reads `key = value` lists one entry at a time, so that a bad entry does not hide the next.

use lakeform_syntax::suggest::near_or_choices;
use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::ext::IdentExt;
use syn::parse::{ParseStream, Parser};
use syn::{Expr, ExprLit, Ident, Lit, LitStr, Token};

use crate::errors::Errors;
use crate::model::{Keyed, Names, text};

/// Splits at the commas that are outside any bracket.
pub fn split(tokens: TokenStream) -> Vec<TokenStream> {
    let tokens: Vec<TokenTree> = tokens.into_iter().collect();
    tokens
        .split(|token| matches!(token, TokenTree::Punct(punct) if punct.as_char() == ','))
        .filter(|entry| !entry.is_empty())
        .map(|entry| entry.iter().cloned().collect())
        .collect()
}

/// Reads `key = rest`.
pub fn keyed(entry: TokenStream) -> Option<Keyed<TokenStream>> {
    let parser = |input: ParseStream| {
        let key = Ident::parse_any(input)?;
        input.parse::<Token![=]>()?;
        Ok(Keyed { key, value: input.parse::<TokenStream>()? })
    };
    parser.parse2(entry).ok().filter(|entry| !entry.value.is_empty())
}

/// The entries whose keys are `known`, each once. `owner` is how messages name their place.
pub fn known(
    entries: impl IntoIterator<Item = TokenStream>,
    owner: &str,
    known: &[&str],
    errors: &mut Errors,
) -> Vec<Keyed<Expr>> {
    let mut options: Vec<Keyed<Expr>> = Vec::new();
    for entry in entries {
        let Some(first) = known.first() else {
            errors.at(entry, format!("{owner} takes no options; remove this"));
            continue;
        };
        let Some(Keyed { key, value }) = keyed(entry.clone()) else {
            errors.at(entry, format!("write an option of {owner} as `name = value`, such as `{first} = ..`"));
            continue;
        };
        let name = text(&key);
        if !known.contains(&name.as_str()) {
            let advice = near_or_choices(&name, known.iter().copied());
            errors.at(key, format!("{owner} has no option `{name}`{advice}"));
        } else if options.iter().any(|earlier| earlier.key == key) {
            errors.at(key, format!("`{name}` is given twice; keep one"));
        } else {
            match syn::parse2(value) {
                Ok(value) => options.push(Keyed { key, value: ungroup(value) }),
                Err(error) => errors.push(error),
            }
        }
    }
    options
}

/// Removes the invisible brackets that `macro_rules!` puts around a fragment.
pub fn ungroup(expr: Expr) -> Expr {
    match expr {
        Expr::Group(group) => ungroup(*group.expr),
        other => other,
    }
}

pub fn string(expr: &Expr) -> Option<&LitStr> {
    match expr {
        Expr::Lit(ExprLit { lit: Lit::Str(literal), .. }) => Some(literal),
        _ => None,
    }
}

pub fn integer<N: std::str::FromStr<Err: std::fmt::Display>>(expr: &Expr) -> Option<N> {
    match expr {
        Expr::Lit(ExprLit { lit: Lit::Int(literal), .. }) => literal.base10_parse().ok(),
        _ => None,
    }
}

/// The text of `word` or `"word"`.
pub fn word(expr: &Expr) -> Option<String> {
    match expr {
        Expr::Path(path) => path.path.get_ident().map(text),
        other => string(other).map(LitStr::value),
    }
}

/// The elements of `[a, b]`; a lone value is a list of one.
pub fn elements(expr: &Expr) -> Vec<Expr> {
    match expr {
        Expr::Array(array) => array.elems.iter().cloned().map(ungroup).collect(),
        other => vec![other.clone()],
    }
}

/// One of `choices`, written bare or as a string.
pub fn choice<T: Copy>(option: &Keyed<Expr>, choices: &[(&str, T)], errors: &mut Errors) -> Option<T> {
    let given = word(&option.value).unwrap_or_else(|| option.value.to_token_stream().to_string());
    let found = choices.iter().find(|(name, _)| *name == given);
    if found.is_none() {
        let advice = near_or_choices(&given, choices.iter().map(|(name, _)| *name));
        errors.at(&option.value, format!("`{}` cannot be `{given}`{advice}", option.key));
    }
    found.map(|(_, value)| *value)
}

pub fn boolean(option: &Keyed<Expr>, errors: &mut Errors) -> bool {
    if let Expr::Lit(ExprLit { lit: Lit::Bool(literal), .. }) = &option.value {
        return literal.value;
    }
    errors.at(&option.value, format!("`{}` is `true` or `false`", option.key));
    false
}

/// A number above zero, or a constant for the compiler to check.
pub fn count(option: &Keyed<Expr>, errors: &mut Errors) -> Option<Expr> {
    let is_literal = matches!(option.value, Expr::Lit(_) | Expr::Unary(_));
    if is_literal && integer::<std::num::NonZeroUsize>(&option.value).is_none() {
        errors.at(&option.value, format!("`{}` is a whole number above zero", option.key));
        return None;
    }
    Some(option.value.clone())
}

/// `["a", "b"]`, `"a"`, or a constant list.
pub fn names(option: &Keyed<Expr>, errors: &mut Errors) -> Names {
    let Keyed { key, value } = option;
    if matches!(value, Expr::Path(_) | Expr::Reference(_) | Expr::Macro(_)) {
        return Names { tokens: quote!(&#value), literals: Vec::new() };
    }
    let elements = elements(value);
    if elements.is_empty() {
        errors.at(value, format!("`{key}` is empty; name a column or remove the option"));
    }
    let mut seen = Vec::new();
    for element in &elements {
        match string(element).map(LitStr::value) {
            Some(name) if seen.contains(&name) => {
                errors.at(element, format!("`{name}` is in `{key}` twice; keep one"));
            }
            Some(name) => seen.push(name),
            None if matches!(element, Expr::Lit(_)) => {
                errors.at(element, format!("`{key}` lists column names, such as `[\"id\"]`"));
            }
            None => {}
        }
    }
    Names {
        tokens: quote!(&[#(#elements),*]),
        literals: elements.iter().filter_map(string).cloned().collect(),
    }
}

pub fn quoted(option: &Keyed<Expr>, errors: &mut Errors) -> Option<LitStr> {
    let literal = string(&option.value).cloned();
    if literal.is_none() {
        errors.at(&option.value, format!("`{}` is a text in quotes", option.key));
    }
    literal
}

/// Each must be a word that a command line can name.
pub fn tags(option: &Keyed<Expr>, errors: &mut Errors) -> Vec<LitStr> {
    let is_word = |tag: String| {
        !tag.is_empty() && tag.chars().all(|next| next.is_alphanumeric() || "_-".contains(next))
    };
    let tag = |element: Expr| {
        let tag = string(&element).filter(|tag| is_word(tag.value())).cloned();
        if tag.is_none() {
            errors.at(element, "a tag is letters, digits, `_` and `-` in quotes, as in `tags = [\"daily\"]`");
        }
        tag
    };
    elements(&option.value).into_iter().filter_map(tag).collect()
}

/// A `&'static str`: the description that was given, or else the doc comments.
pub fn description(given: Option<&LitStr>, attributes: &[syn::Attribute]) -> TokenStream {
    let comments = attributes.iter().filter(|attribute| attribute.path().is_ident("doc"));
    let lines = comments.filter_map(|comment| Some(&comment.meta.require_name_value().ok()?.value));
    given.map_or_else(|| quote!(::core::concat!(#(#lines, "\n"),*)), ToTokens::to_token_stream)
}
