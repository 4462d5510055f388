//! Reads the function's signature: what it is called with, and whether it can be called at all.

use syn::{FnArg, Ident, Pat, Signature, Type};

use crate::errors::Errors;
use crate::model::Parameter;

pub fn is_callable(signature: &Signature, errors: &mut Errors) -> bool {
    let mut is_callable = true;
    let mut refuse = |tokens: &dyn quote::ToTokens, message: &str| {
        errors.at(tokens, message);
        is_callable = false;
    };
    if let Some(token) = &signature.asyncness {
        refuse(token, "a transform cannot be `async`; remove it, and block on any future inside the body");
    }
    if let Some(token) = &signature.unsafety {
        refuse(token, "a transform cannot be `unsafe`; use an `unsafe` block inside the body");
    }
    if !signature.generics.params.is_empty() {
        refuse(
            &signature.generics,
            "a transform cannot be generic; use concrete types, and call a generic helper from the body",
        );
    }
    for input in &signature.inputs {
        match input {
            FnArg::Receiver(receiver) => {
                refuse(
                    receiver,
                    "a transform cannot take `self`; make it a free function, outside the `impl`",
                );
            }
            FnArg::Typed(typed) if matches!(*typed.ty, Type::ImplTrait(_)) => {
                refuse(&typed.ty, "a transform cannot be generic; name the type, such as `LazyFrame`");
            }
            FnArg::Typed(_) => {}
        }
    }
    is_callable
}

pub fn parameters(signature: &Signature, errors: &mut Errors) -> Vec<Parameter> {
    let typed = signature.inputs.iter().filter_map(|input| match input {
        FnArg::Typed(typed) => Some(typed),
        FnArg::Receiver(_) => None,
    });
    typed
        .map(|typed| {
            let name = name_in(&typed.pat);
            if name.is_none() {
                errors.at(
                    &typed.pat,
                    "parameters are matched to bindings by name; write `name` or `Added(name)`",
                );
            }
            Parameter { name, ty: (*typed.ty).clone() }
        })
        .collect()
}

fn name_in(pattern: &Pat) -> Option<Ident> {
    match pattern {
        Pat::Ident(binding) => Some(binding.ident.clone()),
        Pat::Paren(inner) => name_in(&inner.pat),
        Pat::TupleStruct(wrapper) if wrapper.elems.len() == 1 => name_in(&wrapper.elems[0]),
        _ => None,
    }
}
