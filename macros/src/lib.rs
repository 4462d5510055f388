//! The attributes of Lakeform. Use them through the `lakeform` crate, which documents them.
//!
//! Each goes through the same stages: [`parse`] builds the [`model`], [`validate`] judges it as a
//! whole, and [`expand`] emits a descriptor and a thin call. Mistakes gather in [`errors`], so one
//! compile reports them all.
#![allow(rustdoc::private_intra_doc_links)]

mod errors;
mod expand;
mod incremental;
mod merge;
mod model;
mod options;
mod parse;
mod references;
mod row;
mod row_enum;
mod schemas;
#[cfg(feature = "scripts")]
mod script;
mod signature;
mod validate;

use proc_macro::TokenStream;

use crate::errors::Errors;
use crate::model::Kind;

#[allow(missing_docs)]
#[proc_macro_attribute]
pub fn transform_df(arguments: TokenStream, item: TokenStream) -> TokenStream {
    declare(Kind::Frames, arguments.into(), item.into()).into()
}

#[allow(missing_docs)]
#[proc_macro_attribute]
pub fn transform(arguments: TokenStream, item: TokenStream) -> TokenStream {
    declare(Kind::Handles, arguments.into(), item.into()).into()
}

#[allow(missing_docs)]
#[proc_macro_attribute]
pub fn train(arguments: TokenStream, item: TokenStream) -> TokenStream {
    declare(Kind::Train, arguments.into(), item.into()).into()
}

#[allow(missing_docs)]
#[proc_macro_attribute]
pub fn incremental(arguments: TokenStream, item: TokenStream) -> TokenStream {
    incremental::move_below(arguments.into(), item.into()).into()
}

#[allow(missing_docs)]
#[proc_macro_derive(Row, attributes(row))]
pub fn derive_row(item: TokenStream) -> TokenStream {
    row::derive(&syn::parse_macro_input!(item)).into()
}

/// What `#[incremental]` leaves for the transform attribute. It only expands when there is none.
#[doc(hidden)]
#[proc_macro_attribute]
pub fn incremental_marker(_: TokenStream, item: TokenStream) -> TokenStream {
    incremental::unconsumed(item.into()).into()
}

/// What `lakeform::schema_transform!` calls, with the crate's path first.
#[doc(hidden)]
#[proc_macro]
pub fn checked_script(input: TokenStream) -> TokenStream {
    #[cfg(feature = "scripts")]
    return script::expand(input.into()).into();
    #[cfg(not(feature = "scripts"))]
    {
        let message = "`schema_transform!` is switched off; in Cargo.toml, add \"scripts\" to the `features` of `lakeform`";
        syn::Error::new_spanned(proc_macro2::TokenStream::from(input), message).to_compile_error().into()
    }
}

fn declare(
    kind: Kind,
    arguments: proc_macro2::TokenStream,
    item: proc_macro2::TokenStream,
) -> proc_macro2::TokenStream {
    let Ok(function) = syn::parse2(item.clone()) else {
        let message = format!("`#[{}]` goes on a function with a body", kind.attribute());
        return errors::beside(item, message);
    };
    let mut errors = Errors::default();
    let transform = parse::transform(kind, arguments, function, &mut errors);
    validate::transform(&transform, &mut errors);
    let watched = schemas::validate(&transform, &mut errors);
    expand::transform(&transform, &watched, errors)
}
