//! `#[incremental]`, which the transform attribute reads whichever of the two stands first.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Expr, Ident, ItemFn, Meta, parse_quote};

use crate::errors::{self, Errors};
use crate::model::{Incremental, Keyed, text};
use crate::options;

const MISPLACED: &str = "`#[incremental]` goes with `#[transform(..)]` or `#[transform_df(..)]`; add one of them to this function";

/// Moves the attribute below all the others, where the transform attribute will find it.
pub fn move_below(arguments: TokenStream, item: TokenStream) -> TokenStream {
    let Ok(mut function) = syn::parse2::<ItemFn>(item.clone()) else {
        return errors::beside(item, MISPLACED);
    };
    function.attrs.push(parse_quote!(#[::lakeform::__private::incremental_marker(#arguments)]));
    function.into_token_stream()
}

/// No transform attribute took the marker. Ignoring it could turn appends into replaces.
pub fn unconsumed(item: TokenStream) -> TokenStream {
    errors::beside(item, MISPLACED)
}

/// Removes `#[incremental]` or its marker from the function, and reads it.
pub fn take(function: &mut ItemFn, errors: &mut Errors) -> Option<Incremental> {
    let is_ours = |attribute: &mut Attribute| {
        let last = attribute.path().segments.last();
        last.is_some_and(|last| last.ident == "incremental" || last.ident == "incremental_marker")
    };
    let mut found = function.attrs.extract_if(.., is_ours);
    let first = found.next()?;
    for repeated in found {
        errors.at(repeated, "`#[incremental]` is given twice; keep one");
    }
    Some(read(first, errors))
}

/// Names the attribute that was taken unexpanded, so that its import does not count as unused.
pub fn keep_import_used(incremental: &Incremental) -> Option<TokenStream> {
    let name = incremental.attribute.path().get_ident()?;
    Some(quote!(#[allow(unused_imports)] use #name as _;))
}

fn read(attribute: Attribute, errors: &mut Errors) -> Incremental {
    const KNOWN: [&str; 5] =
        ["semantic_version", "on_rewrite", "snapshot_inputs", "require_incremental", "allow_retention"];
    let arguments = match &attribute.meta {
        Meta::Path(_) => TokenStream::new(),
        Meta::List(list) => list.tokens.clone(),
        Meta::NameValue(pair) => pair.value.to_token_stream(),
    };
    let mut entries = options::split(arguments);
    let is_auto = entries.extract_if(.., |entry| entry.to_string() == "auto").count() > 0;
    let (owner, known) = match is_auto {
        true => ("`#[incremental(auto)]`", &["require_incremental", "pure"][..]),
        false => ("`#[incremental]`", &KNOWN[..]),
    };
    let mut incremental = Incremental {
        attribute,
        is_auto,
        is_pure: false,
        semantic_version: 1,
        rebuild_on_rewrite: false,
        require_incremental: false,
        snapshot_inputs: Vec::new(),
    };
    for option in options::known(entries, owner, known, errors) {
        match text(&option.key).as_str() {
            "semantic_version" => match options::integer(&option.value) {
                Some(version) => incremental.semantic_version = version,
                None => errors
                    .at(&option.value, "`semantic_version` is a whole number, as in `semantic_version = 2`"),
            },
            "on_rewrite" => {
                let rebuild = options::choice(&option, &[("fail", false), ("rebuild", true)], errors);
                incremental.rebuild_on_rewrite = rebuild.unwrap_or_default();
            }
            "snapshot_inputs" => incremental.snapshot_inputs = binding_names(&option, errors),
            "require_incremental" => incremental.require_incremental = options::boolean(&option, errors),
            "pure" => incremental.is_pure = options::boolean(&option, errors),
            // No store deletes rows by a retention policy, so there is nothing for it to allow.
            _ => _ = options::boolean(&option, errors),
        }
    }
    incremental
}

fn binding_names(option: &Keyed<Expr>, errors: &mut Errors) -> Vec<Ident> {
    let mut names = Vec::new();
    for element in options::elements(&option.value) {
        let name = match options::string(&element) {
            Some(literal) => literal.parse_with(syn::ext::IdentExt::parse_any),
            None => syn::parse2(element.to_token_stream()),
        };
        match name {
            Ok(name) => names.push(name),
            Err(_) => {
                errors.at(element, "`snapshot_inputs` lists the names of bindings, such as `[\"customers\"]`")
            }
        }
    }
    names
}
