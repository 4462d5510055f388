//! The module beside the function: `run`, `verify`, and `Outputs` when there are several.
//!
//! It holds no user types and no `super::` paths, so it also works inside a function's body.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use crate::model::{Kind, Transform, text};

pub fn beside(transform: &Transform) -> TokenStream {
    let (function, runtime) = (&transform.function, &transform.runtime);
    let (visibility, name) = (&function.vis, &function.sig.ident);
    let module_doc = format!("Runs the transform `{}`.", text(name));
    let outputs = has_outputs_struct(transform).then(|| outputs(transform));
    let is_split = transform.bindings.iter().any(|binding| binding.options.split.is_some());
    let verify = (transform.incremental.is_some() || is_split).then(|| verify(transform));
    quote! {
        #[doc = #module_doc]
        #[allow(dead_code, non_snake_case, unreachable_pub)]
        #visibility mod #name {
            #[doc(hidden)]
            pub struct __Transform;

            /// Runs this one transform, fresh or not, and commits what it wrote.
            ///
            /// # Errors
            /// When an input is missing, the body fails or panics, or the commit is refused.
            pub fn run(client: &#runtime::Client) -> #runtime::Result<#runtime::RunReport> {
                #runtime::__private::run(client, <__Transform as #runtime::__private::Declared>::descriptor())
            }

            #verify
            #outputs
        }
    }
}

fn verify(transform: &Transform) -> TokenStream {
    let runtime = &transform.runtime;
    quote! {
        /// Replays the client's inputs in slices, in a scratch lake, and compares the result with one full run.
        ///
        /// # Errors
        /// When an output differs, with the rows and the slices; or when a run fails.
        pub fn verify(client: &#runtime::Client) -> #runtime::Result<()> {
            verify_with(client, &#runtime::VerifyOptions::new())
        }

        /// As [`verify`], with a seed or with outputs to ignore.
        ///
        /// # Errors
        /// As for [`verify`].
        pub fn verify_with(client: &#runtime::Client, options: &#runtime::VerifyOptions) -> #runtime::Result<()> {
            #runtime::__private::verify(client, <__Transform as #runtime::__private::Declared>::descriptor(), options)
        }
    }
}

pub fn has_outputs_struct(transform: &Transform) -> bool {
    transform.kind == Kind::Frames && transform.outputs().count() > 1
}

fn outputs(transform: &Transform) -> TokenStream {
    let runtime = &transform.runtime;
    let fields: Vec<_> = transform.outputs().map(|output| &output.name).collect();
    let docs = fields.iter().map(|field| format!("What is written to the output `{}`.", text(field)));
    let types: Vec<_> = (0..fields.len()).map(|position| format_ident!("T{position}")).collect();
    let (first, rest) = (&types[0], &types[1..]);
    quote! {
        /// What the transform returns: one value for each of its outputs.
        #[derive(::core::clone::Clone, ::core::fmt::Debug)]
        pub struct Outputs<#first, #(#rest = #first),*> {
            #(#[doc = #docs] pub #fields: #types,)*
        }

        #[diagnostic::do_not_recommend]
        impl<#(#types: #runtime::Writable),*> #runtime::__private::SeveralOutputs<__Transform> for Outputs<#(#types),*> {
            fn into_frames(self) -> #runtime::Result<#runtime::__private::Frames> {
                #runtime::__private::frames([#(#runtime::Writable::into_payload(self.#fields)),*])
            }
        }
    }
}
