//! `schema_transform!`: a column script that is checked as the crate compiles.

use std::path::PathBuf;

use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, LitStr};

use crate::errors::Errors;
use crate::options;

pub fn expand(input: TokenStream) -> TokenStream {
    let mut errors = Errors::default();
    let mut entries = options::split(input.clone());
    // The first is the path of the `lakeform` crate, from the macro that wraps this one.
    let (runtime, argument) = (entries.remove(0), entries.pop().filter(|_| entries.is_empty()));
    let text = match argument.and_then(source) {
        Some((literal, is_file)) => checked(&literal, is_file, &mut errors),
        None => {
            let usage = "write `schema_transform!(\"addrep,name,expression\")` or `schema_transform!(file = \"path\")`";
            errors.push(syn::Error::new(proc_macro2::Span::call_site(), usage));
            quote!("")
        }
    };
    let errors = errors.into_tokens();
    quote!({ #errors #runtime::__private::checked_script(#text) })
}

/// The literal, and whether it names a file.
fn source(argument: TokenStream) -> Option<(LitStr, bool)> {
    let (value, is_file) = match options::keyed(argument.clone()) {
        Some(option) => (Some(option.value).filter(|_| option.key == "file")?, true),
        None => (argument, false),
    };
    Some((options::string(&options::ungroup(syn::parse2::<Expr>(value).ok()?))?.clone(), is_file))
}

/// Tokens for the script's text.
fn checked(literal: &LitStr, is_file: bool, errors: &mut Errors) -> TokenStream {
    let (mut text, mut tokens, mut origin) = (literal.value(), quote!(#literal), String::new());
    if is_file {
        let path = PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()).join(&text);
        origin = format!("{text}: ");
        match (std::fs::read_to_string(&path), path.to_str()) {
            // Including it also makes an edit of the file recompile the crate.
            (Ok(content), Some(path)) => (text, tokens) = (content, quote!(::core::include_str!(#path))),
            _ => {
                errors.at(
                    literal,
                    format!(
                        "{origin}this cannot be read as UTF-8 text; the path starts at the crate's Cargo.toml"
                    ),
                );
                return tokens;
            }
        }
    }
    for mistake in lakeform_syntax::script::parse(&text).err().unwrap_or_default() {
        errors.at(literal, format!("{origin}{mistake}"));
    }
    tokens
}
