//! Emits the function as it was, a module of its name, and the glue between them.

mod call;
mod descriptor;
mod module;

use proc_macro2::TokenStream;
use quote::quote;

use crate::errors::Errors;
use crate::incremental;
use crate::model::Transform;

/// A broken transform still gets its module and its type checks: its users keep compiling, and
/// wrong types are reported in the same compile as the rest.
pub fn transform(transform: &Transform, watched: &TokenStream, errors: Errors) -> TokenStream {
    let function = &transform.function;
    let is_valid = errors.is_empty();
    let errors = errors.into_tokens();
    if function.sig.receiver().is_some() {
        // An `impl` block can hold no module.
        return quote!(#errors #function);
    }

    let (name, runtime) = (&function.sig.ident, &transform.runtime);
    let module = module::beside(transform);
    let body = call::body(transform, is_valid);
    let import = transform.incremental.as_ref().and_then(incremental::keep_import_used);
    let (descriptor, registration) = if is_valid {
        let registration = quote! {
            #runtime::__private::inventory::submit! {
                #runtime::__private::Registration(<#name::__Transform as #runtime::__private::Declared>::descriptor)
            }
        };
        (descriptor::of(transform), registration)
    } else {
        (quote!(::core::unreachable!()), TokenStream::new())
    };
    quote! {
        #errors
        #function
        #module
        #[allow(deprecated)]
        const _: () = {
            #watched
            #import
            #body
            impl #runtime::__private::Declared for #name::__Transform {
                fn descriptor() -> &'static #runtime::__private::Descriptor {
                    #descriptor
                }
            }
            #registration
        };
    }
}
