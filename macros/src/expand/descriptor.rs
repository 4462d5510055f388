//! The static description that the runtime plans with.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::Expr;
use syn::spanned::Spanned;

use crate::model::{Binding, BindingOptions, Handle, Kind, Mode, Names, Split, Transform, text};

pub fn of(transform: &Transform) -> TokenStream {
    let runtime = &transform.runtime;
    let function = &transform.function.sig.ident;
    let name = text(function);
    let line = quote_spanned!(function.span()=> ::core::line!());
    let kind = match transform.kind {
        Kind::Frames => quote!(Frames),
        Kind::Handles => quote!(Handles),
        Kind::Train => quote!(Train),
    };
    let bindings = transform.bindings.iter().filter_map(|one| binding(transform, one));
    let quarantines = transform.outputs().filter_map(|output| quarantine(transform, output));
    let description = crate::options::description(transform.description.as_ref(), &transform.function.attrs);
    let (tags, is_pure) = (&transform.tags, transform.is_pure);
    let incremental = optional(transform.by_hand().map(|incremental| {
        let (version, required) = (incremental.semantic_version, incremental.require_incremental);
        let on_rewrite = if incremental.rebuild_on_rewrite { quote!(Rebuild) } else { quote!(Fail) };
        let snapshot_inputs = incremental.snapshot_inputs.iter().map(text);
        quote! {
            #runtime::__private::IncrementalOptions {
                semantic_version: #version,
                on_rewrite: #runtime::__private::OnRewrite::#on_rewrite,
                require_incremental: #required,
                snapshot_inputs: &[#(#snapshot_inputs),*],
            }
        }
    }));
    let maintained = optional(transform.maintained().map(|options| {
        let (is_required, is_pure) = (options.require_incremental, options.is_pure);
        quote!(#runtime::__private::MaintainedOptions { is_required: #is_required, is_pure: #is_pure })
    }));
    let code_version = optional(transform.code_version.map(|version| quote!(#version)));
    let allows_fingerprint = transform.allows_fingerprint;
    quote! {
        static __LAKEFORM_DESCRIPTOR: #runtime::__private::Descriptor = #runtime::__private::Descriptor {
            name: #name,
            module: ::core::module_path!(),
            file: ::core::file!(),
            line: #line,
            kind: #runtime::__private::Kind::#kind,
            bindings: &[#(#bindings,)* #(#quarantines,)*],
            description: #description,
            tags: &[#(#tags),*],
            is_pure: #is_pure,
            incremental: #incremental,
            maintained: #maintained,
            code_version: #code_version,
            allows_fingerprint: #allows_fingerprint,
            body: __lakeform_body,
        };
        &__LAKEFORM_DESCRIPTOR
    }
}

fn binding(transform: &Transform, binding: &Binding) -> Option<TokenStream> {
    let runtime = &transform.runtime;
    let (name, options) = (text(&binding.name), &binding.options);
    let role = format_ident!("{}", binding.role?.name());
    let handle = handle(transform, binding.handle.as_ref()?);
    let [columns, order_by, keys] =
        [&options.columns, &options.order_by, &options.keys].map(Option::as_ref).map(names);
    let chunk_size = optional(options.chunk_size.as_ref().map(above_zero));
    let transaction_limit =
        optional(options.transaction_limit.as_ref().map(|limit| above_zero(&limit.value)));
    let mode = optional(options.mode.as_ref().map(|(mode, _)| match mode {
        Mode::Replace => quote!(#runtime::WriteMode::Replace),
        Mode::Append => quote!(#runtime::WriteMode::Append),
        Mode::Upsert | Mode::Merge | Mode::History => quote!(#runtime::WriteMode::Upsert),
    }));
    let merge = optional(merge(transform, options));
    let is_protected =
        options.protected.as_ref().is_some_and(|protected| protected.value) || options.is_history_of_states();
    let is_implied = binding.is_implied;
    let schema =
        optional(options.schema.as_ref().map(|row| quote!(#runtime::__private::DeclaredRow::of::<#row>())));
    let split = optional(options.split.as_ref().map(|split| match &split.value {
        Split::Rows => quote!(#runtime::__private::Split::Rows),
        Split::By(Names { tokens, .. }) => quote!(#runtime::__private::Split::By(#tokens)),
    }));
    let policy = optional(options.on_schema_change.map(|variant| {
        let variant = format_ident!("{variant}");
        quote!(#runtime::__private::SchemaPolicy::#variant)
    }));
    let description = crate::options::description(options.description.as_ref(), &[]);
    let checks = options.checks.as_ref().map_or_else(|| quote!([]), |checks| quote!(#checks));
    Some(quote! {
        #runtime::__private::Binding {
            name: #name,
            role: #runtime::__private::Role::#role,
            dataset: #handle,
            columns: #columns,
            order_by: #order_by,
            chunk_size: #chunk_size,
            transaction_limit: #transaction_limit,
            split: #split,
            mode: #mode,
            merge: #merge,
            is_protected: #is_protected,
            is_implied: #is_implied,
            keys: #keys,
            schema: #schema,
            checks: || #runtime::__private::checks(#checks),
            quarantine_of: ::core::option::Option::None,
            on_schema_change: #policy,
            description: #description,
        }
    })
}

/// An output of its own, after those that the body has.
fn quarantine(transform: &Transform, output: &Binding) -> Option<TokenStream> {
    let (runtime, guarded) = (&transform.runtime, text(&output.name));
    let (name, handle) =
        (format!("{guarded}.quarantine"), handle(transform, &output.options.quarantine.as_ref()?.value));
    Some(quote!(#runtime::__private::Binding::quarantine(#name, #handle, #guarded)))
}

fn handle(transform: &Transform, handle: &Handle) -> TokenStream {
    let runtime = &transform.runtime;
    match handle {
        Handle::Literal(literal) => quote!(#literal),
        Handle::Constant(constant) => {
            let check = quote!(#runtime::__private::validate_handle);
            quote_spanned! {constant.span()=>
                match #check(#constant) {
                    ::core::result::Result::Ok(()) => #constant,
                    ::core::result::Result::Err(malformed) => ::core::panic!("{}", malformed.advice()),
                }
            }
        }
    }
}

fn merge(transform: &Transform, options: &BindingOptions) -> Option<TokenStream> {
    let runtime = &transform.runtime;
    let mode = match options.mode.as_ref()?.0 {
        Mode::Merge => quote!(Merge),
        Mode::History => quote!(History),
        Mode::Replace | Mode::Append | Mode::Upsert => return None,
    };
    let [sequence_by, track] =
        [&options.sequence_by, &options.track].map(|option| names(option.as_ref().map(|names| &names.value)));
    let condition = options
        .delete_when
        .as_ref()
        .map(|when| &when.value)
        .filter(|when| crate::options::string(when).is_none());
    let delete_when = optional(condition.map(|condition| quote!(|| #condition)));
    Some(quote! {
        #runtime::__private::DeclaredMerge {
            mode: #runtime::__private::MergeMode::#mode,
            sequence_by: #sequence_by,
            track: #track,
            delete_when: #delete_when,
        }
    })
}

fn names(names: Option<&Names>) -> TokenStream {
    names.map_or_else(|| quote!(&[]), |names| names.tokens.clone())
}

fn above_zero(count: &Expr) -> TokenStream {
    quote!(::core::num::NonZeroUsize::new(#count).expect("this option is a whole number above zero"))
}

fn optional(value: Option<TokenStream>) -> TokenStream {
    match value {
        Some(value) => quote!(::core::option::Option::Some(#value)),
        None => quote!(::core::option::Option::None),
    }
}
