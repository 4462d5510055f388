//! The rules that span several bindings, or the bindings and the signature.

use lakeform_syntax::suggest::{near_or_choices, nearest};
use syn::Ident;

use crate::errors::Errors;
use crate::model::{Binding, Handle, Kind, Mode, Role, Transform, text};

pub fn transform(transform: &Transform, errors: &mut Errors) {
    outputs(transform, errors);
    distinct_datasets(&transform.bindings, errors);
    parameters(transform, errors);
    incremental(transform, errors);
    maintained(transform, errors);
    splits(transform, errors);
    quarantines(transform, errors);
}

fn quarantines(transform: &Transform, errors: &mut Errors) {
    let is_split = transform.bindings.iter().any(|binding| binding.options.split.is_some());
    for Binding { options, .. } in transform.outputs() {
        let Some(quarantine) = &options.quarantine else { continue };
        let problem = match () {
            () if options.checks.is_none() => {
                "no check sends rows here; add `checks = [Check::not_null(\"id\").quarantine()]`"
            }
            () if options.is_history_of_states() => {
                "a history without `sequence_by` would end the key of a quarantined row; quarantine in an earlier transform"
            }
            () if transform.maintained().is_some() => {
                "under `auto` an output holds the query's whole result; quarantine in an earlier transform"
            }
            () if is_split => "a transform with `split` cannot quarantine; do that in another transform",
            () => continue,
        };
        errors.at(&quarantine.key, problem);
    }
}

fn maintained(transform: &Transform, errors: &mut Errors) {
    let Some(attribute) = transform.maintained().map(|options| &options.attribute) else { return };
    if transform.kind == Kind::Handles {
        errors.at(
            attribute,
            "`auto` reads the plans that a `#[transform_df]` returns; use that attribute, or remove `auto`",
        );
    } else if !transform.allows_fingerprint {
        errors.at(
            attribute,
            "`auto` calls the body to see its plans, which `fingerprint = false` forbids; remove one of them",
        );
    }
    for parameter in transform.parameters.iter().filter(|_| transform.kind == Kind::Frames) {
        if transform.binding_of(parameter).is_some_and(|(_, binding)| binding.role == Some(Role::Output)) {
            errors.at(
                &parameter.ty,
                "under `auto` an output is only what the body returns; remove this parameter",
            );
        }
    }
    for Binding { name, role, options, .. } in &transform.bindings {
        if matches!(role, Some(Role::Model | Role::Connection)) {
            errors.at(name, "`auto` follows the changes of datasets only; use this in a transform of its own, or remove `auto`");
        }
        if let Some((_, mode)) = &options.mode {
            errors.at(mode, "under `auto` an output always holds the query's whole result; remove `mode`");
        }
        let keys = [
            options.protected.as_ref().filter(|protected| protected.value).map(|option| &option.key),
            options.transaction_limit.as_ref().map(|option| &option.key),
            options.split.as_ref().map(|option| &option.key),
        ];
        for key in keys.into_iter().flatten() {
            errors.at(
                key,
                format!("under `auto` any run may be one full run over whole inputs; remove `{key}`"),
            );
        }
    }
}

fn splits(transform: &Transform, errors: &mut Errors) {
    let mut first: Option<&Ident> = None;
    for (binding, split) in
        transform.bindings.iter().filter_map(|binding| Some((binding, binding.options.split.as_ref()?)))
    {
        if transform.kind == Kind::Train {
            errors.at(
                &split.key,
                "training makes one model from all the rows, so it cannot be split; remove `split`",
            );
        } else if let Some(first) = first {
            errors.at(
                &split.key,
                format!(
                    "`{first}` is split already, and other inputs go whole to every task; keep one `split`"
                ),
            );
        }
        first.get_or_insert(&binding.name);
    }
}

fn outputs(transform: &Transform, errors: &mut Errors) {
    let roles_are_known =
        !transform.has_unreadable_binding && transform.bindings.iter().all(|binding| binding.role.is_some());
    if roles_are_known && transform.outputs().next().is_none() {
        let name = &transform.function.sig.ident;
        errors.at(
            name,
            format!("`{name}` has no output; add a binding such as `result = Output(\"project.dataset\")`"),
        );
    }
    for (position, output) in transform.outputs().enumerate() {
        let options = &output.options;
        if transform.kind == Kind::Train {
            if position > 0 {
                errors.at(
                    &output.name,
                    "`#[train]` has one output, its model; write this one from another transform",
                );
            } else if options.mode.is_some()
                || options.keys.is_some()
                || options.schema.is_some()
                || options.checks.is_some()
                || options.protected.is_some()
                || options.sequence_by.is_some()
                || options.delete_when.is_some()
                || options.track.is_some()
                || options.on_schema_change.is_some()
            {
                errors.at(
                    &output.name,
                    "a model has no rows and training replaces it, so its `Output` takes no options; remove them",
                );
            }
        } else if let (Some((Mode::Upsert, tokens)), None) = (&options.mode, &options.keys) {
            errors.at(tokens, "an upsert matches rows by key; add `keys = [\"id\"]`");
        } else if !options.has_unreadable_mode {
            let replaces =
                transform.incremental.is_none() && matches!(options.mode, None | Some((Mode::Replace, _)));
            if let Some(protected) =
                options.protected.as_ref().filter(|protected| protected.value && replaces)
            {
                errors.at(&protected.key, "every run replaces this output, so it cannot be protected; add `#[incremental]`, or a `mode` that keeps its rows");
            }
            crate::merge::validate(options, errors);
        }
    }
}

fn distinct_datasets(bindings: &[Binding], errors: &mut Errors) {
    let literals: Vec<_> = bindings
        .iter()
        .filter(|binding| binding.role != Some(Role::Connection))
        .filter_map(|binding| match &binding.handle {
            Some(Handle::Literal(literal)) => Some((binding, literal)),
            _ => None,
        })
        .collect();
    let is_output = |binding: &Binding| binding.role == Some(Role::Output);
    for (position, (binding, literal)) in literals.iter().enumerate() {
        let dataset = literal.value();
        let clash = literals[..position]
            .iter()
            .find(|(earlier, other)| other.value() == dataset && (is_output(earlier) || is_output(binding)));
        match clash {
            Some((earlier, _)) if is_output(earlier) && is_output(binding) => errors.at(
                literal,
                format!(
                    "`{dataset}` is already the output `{}`; give each output its own dataset",
                    earlier.name
                ),
            ),
            Some(_) => errors.at(
                literal,
                format!(
                    "`{dataset}` is both an input and an output; write to another dataset, \
                     or read the output's `previous()` under `#[incremental]`"
                ),
            ),
            None => {}
        }
    }
}

fn parameters(transform: &Transform, errors: &mut Errors) {
    let mut unused: Vec<&Binding> = transform.bindings.iter().collect();
    let mut unbound: Vec<&Ident> = Vec::new();
    for parameter in &transform.parameters {
        match transform.binding_of(parameter) {
            Some((_, bound)) => unused.retain(|binding| binding.name != bound.name),
            None if parameter.is_context() => {}
            None => unbound.extend(&parameter.name),
        }
    }
    let is_required = |binding: &Binding| match binding.role {
        Some(Role::Output) => transform.kind != Kind::Frames,
        role => role.is_some() && !binding.is_referenced,
    };

    if transform.has_unreadable_binding {
        unbound.clear();
    }
    let is_only_stray = unbound.len() == 1;
    for parameter in unbound {
        let names: Vec<String> = unused.iter().map(|binding| text(&binding.name)).collect();
        let near = nearest(&text(parameter), names.iter().map(String::as_str))
            .and_then(|near| names.iter().position(|name| name == near));
        // One stray parameter and one stray binding are a pair, however they are spelt.
        let required: Vec<usize> = (0..unused.len()).filter(|&at| is_required(unused[at])).collect();
        let only = (is_only_stray && required.len() == 1).then(|| required[0]);
        let advice = match near.or(only) {
            Some(at) => format!("did you mean `{}`?", unused.remove(at).name),
            None => format!(
                "add `{parameter} = Input(\"project.dataset\")` to the attribute, or remove the parameter"
            ),
        };
        errors.at(parameter, format!("the parameter `{parameter}` has no binding; {advice}"));
    }

    if transform.parameters.iter().all(|parameter| parameter.name.is_some()) {
        for binding in unused.into_iter().filter(|binding| is_required(binding) && binding.name != "ctx") {
            let (name, ty) = (&binding.name, usual_type(transform, binding));
            errors.at(name, format!("the binding `{name}` has no parameter; add `{name}: {ty}` to the function, or remove the binding"));
        }
    }
    for binding in transform.bindings.iter().filter(|binding| binding.name == "ctx") {
        errors.at(
            &binding.name,
            "`ctx` is reserved for the `TransformContext`; give this binding another name",
        );
    }
}

fn usual_type(transform: &Transform, binding: &Binding) -> &'static str {
    match (binding.role, transform.kind, transform.incremental.is_some()) {
        (Some(Role::Connection), ..) => "TransformConnection",
        (Some(Role::Model), ..) | (Some(Role::Output), Kind::Train, _) => "TransformModel",
        (Some(Role::Output), _, true) => "IncrementalOutput",
        (Some(Role::Output), _, false) => "TransformOutput",
        (_, Kind::Handles, true) => "IncrementalInput",
        (_, Kind::Handles, false) => "TransformInput",
        _ => "LazyFrame",
    }
}

fn incremental(transform: &Transform, errors: &mut Errors) {
    let Some(incremental) = &transform.incremental else {
        for limit in
            transform.bindings.iter().filter_map(|binding| binding.options.transaction_limit.as_ref())
        {
            errors.at(&limit.key, "`transaction_limit` needs `#[incremental]` on the function");
        }
        return;
    };
    if transform.kind == Kind::Train {
        errors.at(
            &incremental.attribute,
            "`#[train]` cannot be incremental, since training replaces its model; remove `#[incremental]`",
        );
    }
    let readable: Vec<&Binding> =
        transform.bindings.iter().filter(|binding| binding.role != Some(Role::Output)).collect();
    let names: Vec<String> = readable.iter().map(|binding| text(&binding.name)).collect();
    for name in &incremental.snapshot_inputs {
        match readable.iter().find(|binding| text(&binding.name) == text(name)) {
            Some(binding) => {
                if let Some(limit) = &binding.options.transaction_limit {
                    errors.at(&limit.key, format!("`{name}` is in `snapshot_inputs`, so it is read whole; remove `transaction_limit`"));
                }
            }
            None if transform.has_unreadable_binding => {}
            None => {
                let advice = near_or_choices(&text(name), names.iter().map(String::as_str));
                errors.at(name, format!("`{name}` is not an input of this transform{advice}"));
            }
        }
    }
}
