//! `#[derive(Row)]` on an enum, which makes it a field that is stored as its variant's name.

use proc_macro2::TokenStream;
use quote::quote;
use syn::{DataEnum, DeriveInput, Fields};

use crate::errors::Errors;
use crate::model::text;
use crate::options;
use crate::row::options_of;

pub fn expand(
    item: &DeriveInput,
    choices: &DataEnum,
    runtime: &TokenStream,
    errors: &mut Errors,
) -> TokenStream {
    let has_data = choices.variants.iter().any(|variant| !matches!(variant.fields, Fields::Unit));
    if has_data || choices.variants.is_empty() || !item.generics.params.is_empty() {
        errors.at(
            &item.ident,
            "an enum in a `Row` is one column of text, so it needs variants that hold no data",
        );
        return TokenStream::new();
    }
    let mut names: Vec<String> = Vec::new();
    for variant in &choices.variants {
        let renamed = options_of(&variant.attrs, "`#[row]` on a variant", &["rename"], errors).pop();
        let renamed = renamed.and_then(|option| options::quoted(&option, errors));
        let name = renamed.map_or_else(|| text(&variant.ident), |name| name.value());
        if names.contains(&name) {
            errors.at(&variant.ident, format!("another variant is already stored as `{name}`; rename one"));
        }
        names.push(name);
    }
    let (own, private, polars) =
        (&item.ident, quote!(#runtime::__private), quote!(#runtime::polars::prelude));
    let variants = Vec::from_iter(choices.variants.iter().map(|variant| &variant.ident));
    quote! {
        #[automatically_derived]
        impl #private::FieldValue for #own {
            fn shape() -> #private::Shape {
                #private::Shape::Choice(&[#(#names),*])
            }

            fn read(values: &#polars::Series) -> #runtime::Result<::std::vec::Vec<::core::option::Option<Self>>> {
                #private::read_choices(values, |name| match name {
                    #(#names => ::core::option::Option::Some(Self::#variants),)*
                    _ => ::core::option::Option::None,
                })
            }

            fn write(values: &[::core::option::Option<&Self>]) -> #runtime::Result<#polars::Series> {
                ::core::result::Result::Ok(#private::write_choices(values, |value| match value {
                    #(Self::#variants => #names,)*
                }))
            }
        }
    }
}
