//! The datasets that `Check::references` names, which a transform reads though its body may not.

use lakeform_syntax::handle;
use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, format_ident};
use syn::LitStr;

use crate::model::{Binding, BindingOptions, Handle, Role, text};
use crate::options;

/// A handle that no binding has becomes an input.
pub fn bind(bindings: &mut Vec<Binding>) {
    let checks = bindings.iter().filter_map(|binding| binding.options.checks.as_ref());
    for named in Vec::from_iter(checks.flat_map(|checks| named_in(checks.to_token_stream()))) {
        let name = named.value();
        let is_it = |binding: &&mut Binding| {
            text(&binding.name) == name
                || matches!(&binding.handle, Some(Handle::Literal(own)) if own.value() == name)
        };
        match bindings.iter_mut().find(is_it) {
            Some(binding) => binding.is_referenced = binding.role == Some(Role::Input),
            None if handle::validate(&name).is_ok() => {
                // A checkpoint keeps the binding's name, so it must not depend on the order of the checks.
                let spelling: String = name.bytes().map(|byte| format!("{byte:02x}")).collect();
                bindings.push(Binding {
                    name: format_ident!("referenced_{spelling}"),
                    role: Some(Role::Input),
                    handle: Some(Handle::Literal(named)),
                    options: BindingOptions::default(),
                    is_referenced: true,
                    is_implied: true,
                });
            }
            None => {}
        }
    }
}

fn named_in(tokens: TokenStream) -> Vec<LitStr> {
    let (mut found, mut is_call) = (Vec::new(), false);
    for token in tokens {
        if let TokenTree::Group(group) = &token {
            let second = options::split(group.stream()).into_iter().nth(1).filter(|_| is_call);
            found.extend(second.and_then(|argument| syn::parse2(argument).ok()));
            found.extend(named_in(group.stream()));
        }
        is_call = matches!(token, TokenTree::Ident(name) if name == "references");
    }
    found
}
