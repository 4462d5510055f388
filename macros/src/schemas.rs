//! Holds a transform's handles and column names to the crate's schema file, if it has one.

use std::path::PathBuf;

use lakeform_syntax::schemas::{self, Datasets, FILE_NAME, VARIABLE};
use lakeform_syntax::suggest::{did_you_mean, near_or_choices};
use proc_macro2::TokenStream;
use quote::quote;

use crate::errors::Errors;
use crate::model::{Binding, Handle, Role, Split, Transform};

/// Returns what makes Cargo compile the crate again when the file or the variable changes.
pub fn validate(transform: &Transform, errors: &mut Errors) -> TokenStream {
    let mut watched = quote!(
        const _: ::core::option::Option<&str> = ::core::option_env!(#VARIABLE);
    );
    if std::env::var_os(VARIABLE).is_some_and(|value| value == "off") {
        return watched;
    }
    let path = schemas::path(&PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()));
    match schemas::read(&path) {
        Ok(None) => return watched,
        Ok(Some(datasets)) => transform.bindings.iter().for_each(|one| binding(one, &datasets, errors)),
        Err(problem) => errors.at(
            &transform.function.sig.ident,
            format!("{FILE_NAME}: {problem}; correct it, or write it anew with `{VARIABLE}=off cargo run -- schema`"),
        ),
    }
    watched.extend(path.to_str().map(|path| {
        quote!(
            const _: &[u8] = ::core::include_bytes!(#path);
        )
    }));
    watched
}

fn binding(binding: &Binding, datasets: &Datasets, errors: &mut Errors) {
    let Some(Handle::Literal(literal)) = &binding.handle else {
        return;
    };
    let handle = literal.value();
    let Some(columns) = datasets.get(&handle) else {
        if matches!(binding.role, Some(Role::Input | Role::Model)) {
            let near = did_you_mean(&handle, datasets.keys().map(String::as_str));
            errors.at(literal, format!("`{handle}` is not in {FILE_NAME}{near}\nif it is new, add the line `{handle}` to that file"));
        }
        return;
    };
    let known = || columns.iter().map(|(name, _)| name.as_str());
    let options = &binding.options;
    let groups = options.split.as_ref().and_then(|split| match &split.value {
        Split::By(names) => Some(names),
        Split::Rows => None,
    });
    for names in [options.columns.as_ref(), options.order_by.as_ref(), options.keys.as_ref(), groups]
        .into_iter()
        .flatten()
        .filter(|_| !columns.is_empty())
    {
        for literal in names.literals.iter().filter(|literal| known().all(|name| name != literal.value())) {
            let name = literal.value();
            let advice = near_or_choices(&name, known());
            errors.at(
                literal,
                format!("`{handle}` has no column `{name}` in {FILE_NAME}{advice}\nif it is new, add the line `  {}: TYPE` below `{handle}` in that file", schemas::quote(&name)),
            );
        }
    }
}
