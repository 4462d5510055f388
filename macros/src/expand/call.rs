//! The thin call: one trait call a parameter, the function, and one trait call for its result.
//!
//! Each names the user's own type tokens, so a wrong type is reported where it was written.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::{Ident, ReturnType};

use super::module::has_outputs_struct;
use crate::model::{Kind, Parameter, Role, Transform};

pub fn body(transform: &Transform, is_valid: bool) -> TokenStream {
    let (name, runtime) = (&transform.function.sig.ident, &transform.runtime);
    let call = Ident::new("call", Span::mixed_site());
    let statements = if transform.is_callable {
        let arguments = transform.parameters.iter().map(|parameter| argument(transform, parameter, &call));
        let values: Vec<Ident> = (0..transform.parameters.len())
            .map(|position| Ident::new(&format!("argument{position}"), Span::mixed_site()))
            .collect();
        let step = if transform.kind == Kind::Train { "Train" } else { "Compute" };
        let finish = finish(transform, quote!(#name(#(#values),*)));
        quote! {
            #(let #values = #arguments;)*
            #call.announce(#step);
            #finish
        }
    } else {
        quote!(let _ = #call; ::core::unreachable!())
    };
    let allow = (!is_valid).then(|| quote!(#[allow(unreachable_code, unused)]));
    quote! {
        #allow
        fn __lakeform_body(#call: &#runtime::__private::Call) -> #runtime::Result<#runtime::__private::Returned> {
            #statements
        }
    }
}

fn argument(transform: &Transform, parameter: &Parameter, call: &Ident) -> TokenStream {
    let (runtime, ty) = (&transform.runtime, &parameter.ty);
    let private = quote!(#runtime::__private);
    let style =
        if transform.incremental.is_some() { quote!(#private::Incremental) } else { quote!(#private::Whole) };
    let Some((position, binding)) = transform.binding_of(parameter) else {
        return if parameter.is_context() {
            quote!(<#ty as #private::ContextParameter>::bind(#call))
        } else {
            quote!(::core::unreachable!())
        };
    };
    let receiver = match (binding.role, transform.kind) {
        _ if binding.name == "ctx" => return quote!(::core::unreachable!()),
        (None, _) => return quote!(::core::unreachable!()),
        (Some(Role::Input), Kind::Handles) => quote!(ViewParameter<#style>),
        (Some(Role::Input), _) if transform.maintained().is_some() => quote!(MaintainedParameter),
        (Some(Role::Input), _) => quote!(FrameParameter<#style>),
        (Some(Role::Model), _) | (Some(Role::Output), Kind::Train) => quote!(ModelParameter),
        (Some(Role::Output), _) if transform.maintained().is_some() => return quote!(::core::unreachable!()),
        (Some(Role::Output), _) if transform.incremental.is_some() => quote!(IncrementalOutputParameter),
        (Some(Role::Output), _) => quote!(OutputParameter),
        (Some(Role::Connection), _) => quote!(ConnectionParameter),
    };
    quote!(<#ty as #private::#receiver>::bind(#call, #position)?)
}

fn finish(transform: &Transform, returned: TokenStream) -> TokenStream {
    let (signature, runtime) = (&transform.function.sig, &transform.runtime);
    let name = &signature.ident;
    let ty = match &signature.output {
        ReturnType::Default => quote_spanned!(name.span()=> ()),
        ReturnType::Type(_, ty) if mentions_impl(ty.to_token_stream()) => quote!(_),
        ReturnType::Type(_, ty) => ty.to_token_stream(),
    };
    // With a broken binding, the number of outputs, and so the right return type, is unknown.
    let outputs_are_known = !transform.has_unreadable_binding
        && transform.outputs().next().is_some()
        && transform.bindings.iter().all(|binding| binding.role.is_some());
    let private = quote!(#runtime::__private);
    match transform.kind {
        Kind::Handles => {
            quote!(<#ty as #private::Completion>::into_result(#returned).map(|()| #private::Returned::Nothing))
        }
        Kind::Train => {
            quote!(<#ty as #private::Metrics>::into_metrics(#returned).map(#private::Returned::Metrics))
        }
        Kind::Frames if !outputs_are_known => quote!(let _ = #returned; ::core::unreachable!()),
        Kind::Frames if has_outputs_struct(transform) => quote! {
            <#ty as #private::SeveralOutputs<#name::__Transform>>::into_frames(#returned).map(#private::Returned::Frames)
        },
        Kind::Frames => quote! {
            #private::frames([<#ty as #runtime::Writable>::into_payload(#returned)]).map(#private::Returned::Frames)
        },
    }
}

fn mentions_impl(tokens: TokenStream) -> bool {
    tokens.into_iter().any(|token| match token {
        TokenTree::Ident(ident) => ident == "impl",
        TokenTree::Group(group) => mentions_impl(group.stream()),
        _ => false,
    })
}
