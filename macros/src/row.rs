//! `#[derive(Row)]`.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Attribute, Data, DataStruct, DeriveInput, Expr, Fields, Ident, Type};

use crate::errors::Errors;
use crate::model::{Keyed, text};
use crate::options;

struct Column<'a> {
    field: &'a Ident,
    ty: &'a Type,
    name: String,
    description: TokenStream,
}

pub fn derive(item: &DeriveInput) -> TokenStream {
    let mut errors = Errors::default();
    let runtime = (options_of(&item.attrs, "`#[row]` on a struct", &["crate"], &mut errors).pop())
        .map_or_else(|| quote!(::lakeform), |option| option.value.into_token_stream());
    let implementation = match &item.data {
        Data::Enum(choices) => crate::row_enum::expand(item, choices, &runtime, &mut errors),
        _ => expand(item, &columns(item, &mut errors), &runtime),
    };
    let errors = errors.into_tokens();
    quote!(#errors #implementation)
}

pub fn options_of(
    attributes: &[Attribute],
    owner: &str,
    known: &[&str],
    errors: &mut Errors,
) -> Vec<Keyed<Expr>> {
    let mut entries = Vec::new();
    for attribute in attributes.iter().filter(|attribute| attribute.path().is_ident("row")) {
        match attribute.meta.require_list() {
            Ok(list) => entries.extend(options::split(list.tokens.clone())),
            Err(_) => errors.at(attribute, format!("write `#[row({} = ..)]`", known[0])),
        }
    }
    options::known(entries, owner, known, errors)
}

/// Empty if the item cannot be a row. It then still gets the trait, so that its users compile.
fn columns<'a>(item: &'a DeriveInput, errors: &mut Errors) -> Vec<Column<'a>> {
    let fields = match &item.data {
        Data::Struct(DataStruct { fields: Fields::Named(fields), .. }) if !fields.named.is_empty() => {
            &fields.named
        }
        _ => {
            errors.at(&item.ident, "a `Row` is a struct with named fields, one for each column");
            return Vec::new();
        }
    };
    if !item.generics.params.is_empty() {
        errors
            .at(&item.generics, "a `Row` cannot be generic or borrow; use concrete types, such as `String`");
        return Vec::new();
    }
    let mut columns: Vec<Column> = Vec::new();
    for (field, ident) in fields.iter().filter_map(|field| Some((field, field.ident.as_ref()?))) {
        let given = options_of(&field.attrs, "`#[row]` on a field", &["rename", "description"], errors);
        let option = |name| given.iter().find(|option| option.key == name);
        let description = option("description").and_then(|option| options::quoted(option, errors));
        let description = options::description(description.as_ref(), &field.attrs);
        let renamed = option("rename").and_then(|option| {
            let name = options::string(&option.value).map(syn::LitStr::value);
            if name.is_none() {
                errors.at(&option.value, "`rename` is the column's name in quotes, such as \"Order ID\"");
            }
            name
        });
        let name = renamed.unwrap_or_else(|| text(ident));
        if let Some(earlier) = columns.iter().find(|earlier| earlier.name == name) {
            errors.at(ident, format!("`{}` is already the column `{name}`; rename one", earlier.field));
        }
        if mentions(field.ty.to_token_stream(), &item.ident) {
            errors.at(
                &field.ty,
                "a `Row` cannot contain itself, since a table nests to a fixed depth; refer to it by id",
            );
            return Vec::new();
        }
        columns.push(Column { field: ident, ty: &field.ty, name, description });
    }
    columns
}

/// Whether a type names `own` other than at the end of a path, where it is another type.
fn mentions(tokens: TokenStream, own: &Ident) -> bool {
    let mut is_qualified = false;
    tokens.into_iter().any(|token| {
        let found = match &token {
            TokenTree::Ident(ident) => !is_qualified && (ident == own || ident == "Self"),
            TokenTree::Group(group) => mentions(group.stream(), own),
            _ => false,
        };
        is_qualified = matches!(token, TokenTree::Punct(punct) if punct.as_char() == ':');
        found
    })
}

fn expand(item: &DeriveInput, columns: &[Column], runtime: &TokenStream) -> TokenStream {
    let (row, private, polars) =
        (&item.ident, quote!(#runtime::__private), quote!(#runtime::polars::prelude));
    let row_name = text(row);
    let fields: Vec<_> = columns.iter().map(|column| column.field).collect();
    let types: Vec<_> = columns.iter().map(|column| column.ty).collect();
    let names: Vec<_> = columns.iter().map(|column| &column.name).collect();
    let descriptions = columns.iter().map(|column| &column.description);
    let values: Vec<_> =
        (0..columns.len()).map(|at| Ident::new(&format!("value{at}"), Span::mixed_site())).collect();
    let [source, rows, one] = ["source", "rows", "one"].map(|name| Ident::new(name, Span::mixed_site()));
    let build = if columns.is_empty() {
        quote!(::core::option::Option::None)
    } else {
        // Every column moves on before any `?` can leave.
        quote!(#(let #values = #values.next();)* ::core::option::Option::Some(Self { #(#fields: #values??),* }))
    };
    let (generics, arguments, bounds) = item.generics.split_for_impl();
    let sendable =
        (!item.generics.params.is_empty()).then(|| quote!(where Self: ::core::marker::Send + 'static));
    let bounds = sendable.unwrap_or_else(|| bounds.to_token_stream());
    quote! {
        #[allow(unused, missing_docs, missing_debug_implementations, non_snake_case, unreachable_pub, clippy::all, clippy::pedantic)]
        const _: () = {
            #[derive(::core::clone::Clone, ::core::marker::Copy)]
            pub struct ColumnsOfRow;

            impl ColumnsOfRow {
                #(pub fn #fields(self) -> #polars::Expr {
                    #polars::Expr::Column(::core::convert::Into::into(#names))
                })*
            }

            #[automatically_derived]
            impl #generics #runtime::Row for #row #arguments #bounds {
                type Columns = ColumnsOfRow;
                const NAME: &'static str = #row_name;
                const DESCRIPTIONS: &'static [&'static str] = &[#(#descriptions),*];

                fn col() -> ColumnsOfRow {
                    ColumnsOfRow
                }

                fn slots() -> ::std::vec::Vec<#private::Slot> {
                    ::std::vec![#(#private::Slot::new(#names, <#types as #private::FieldValue>::shape(), <#types as #private::FieldValue>::IS_OPTIONAL)),*]
                }

                fn read_fields(#source: &#private::Fields) -> #runtime::Result<::std::vec::Vec<::core::option::Option<Self>>> {
                    #(let mut #values = #source.read(#names, <#types as #private::FieldValue>::read_any)?;)*
                    ::core::result::Result::Ok(::core::iter::Iterator::collect(
                        ::core::iter::Iterator::map(0..#source.height(), |_| { #build }),
                    ))
                }

                fn write_fields(#rows: &[::core::option::Option<&Self>]) -> #runtime::Result<::std::vec::Vec<#polars::Series>> {
                    ::core::result::Result::Ok(::std::vec![
                        #(#private::write_field(#rows, #names, |#one| &#one.#fields, <#types as #private::FieldValue>::write)?),*
                    ])
                }
            }
        };
    }
}
