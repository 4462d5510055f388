//! Turns an attribute and its function into the model.

use lakeform_syntax::handle;
use lakeform_syntax::suggest::near_or_choices;
use proc_macro2::TokenStream;
use quote::ToTokens;
use syn::parse::{ParseStream, Parser};
use syn::{Expr, Ident, ItemFn, parse_quote};

use crate::errors::Errors;
use crate::model::{Binding, BindingOptions, Handle, Keyed, Kind, Mode, Role, Split, Transform, text};
use crate::{incremental, options, references, signature};

/// What may stand among the bindings, beside `crate`.
const SETTINGS: [&str; 5] = ["code_version", "fingerprint", "pure", "description", "tags"];

pub fn transform(kind: Kind, arguments: TokenStream, mut function: ItemFn, errors: &mut Errors) -> Transform {
    let mut runtime = parse_quote!(::lakeform);
    let mut bindings: Vec<Binding> = Vec::new();
    let mut has_unreadable_binding = false;
    let mut settings = Vec::new();
    for entry in options::split(arguments) {
        match options::keyed(entry.clone()) {
            // A binding may have one of these names too.
            Some(Keyed { key, value })
                if SETTINGS.iter().any(|name| key == name)
                    && syn::parse2::<syn::ExprCall>(value.clone()).is_err() =>
            {
                settings.push(entry)
            }
            Some(Keyed { key, value }) if key == "crate" => match syn::parse2(value) {
                Ok(path) => runtime = path,
                Err(error) => errors.push(error),
            },
            Some(Keyed { key, .. }) if syn::parse2::<Ident>(quote::quote!(#key)).is_err() => {
                has_unreadable_binding = true;
                errors.at(&key, format!("`{key}` is a keyword; write `r#{key}` or choose another name"));
            }
            Some(Keyed { key, .. }) if bindings.iter().any(|earlier| text(&earlier.name) == text(&key)) => {
                errors.at(&key, format!("`{key}` is bound twice; give each binding its own name"));
            }
            Some(entry) => bindings.push(binding(entry, errors)),
            None => {
                has_unreadable_binding = true;
                errors.at(
                    entry,
                    "a binding is named after its parameter, as in `orders = Input(\"sales.orders\")`",
                );
            }
        }
    }
    let (mut code_version, mut allows_fingerprint, mut is_pure) = (None, true, false);
    let (mut description, mut tags) = (None, Vec::new());
    for setting in options::known(settings, "a transform", &SETTINGS, errors) {
        match text(&setting.key).as_str() {
            "fingerprint" => allows_fingerprint = options::boolean(&setting, errors),
            "pure" if kind != Kind::Handles => errors.at(
                &setting.key,
                "here `pure` is only for a `#[transform]`; to vouch for a closure, write `#[incremental(auto, pure = true)]`",
            ),
            "pure" => is_pure = options::boolean(&setting, errors),
            "description" => description = options::quoted(&setting, errors),
            "tags" => tags = options::tags(&setting, errors),
            _ => {
                code_version = options::integer(&setting.value);
                if code_version.is_none() {
                    errors.at(&setting.value, "`code_version` is a whole number, as in `code_version = 2`");
                }
            }
        }
    }
    references::bind(&mut bindings);
    remove_second_declaration(&mut function, errors);
    let incremental = incremental::take(&mut function, errors);
    let is_callable = signature::is_callable(&function.sig, errors);
    let parameters = signature::parameters(&function.sig, errors);
    Transform {
        kind,
        function,
        runtime,
        bindings,
        has_unreadable_binding,
        incremental,
        code_version,
        allows_fingerprint,
        is_pure,
        description,
        tags,
        parameters,
        is_callable,
    }
}

fn remove_second_declaration(function: &mut ItemFn, errors: &mut Errors) {
    function.attrs.retain(|attribute| {
        let last = attribute.path().segments.last();
        let declares = last.is_some_and(|last| Kind::ALL.iter().any(|kind| last.ident == kind.attribute()));
        if declares {
            errors.at(attribute.path(), "a function is one transform; put all its bindings in one attribute");
        }
        !declares
    });
}

fn binding(Keyed { key: name, value }: Keyed<TokenStream>, errors: &mut Errors) -> Binding {
    let mut binding = Binding {
        name,
        role: None,
        handle: None,
        options: BindingOptions::default(),
        is_referenced: false,
        is_implied: false,
    };
    let call = |input: ParseStream| {
        let role: Ident = input.parse()?;
        let arguments;
        syn::parenthesized!(arguments in input);
        Ok((role, arguments.parse::<TokenStream>()?))
    };
    let Ok((role_name, arguments)) = call.parse2(value.clone()) else {
        let name = &binding.name;
        errors.at(
            value,
            format!("write `{name} = Input(\"project.dataset\")` or `{name} = Output(\"project.dataset\")`"),
        );
        return binding;
    };
    let Some(role) = Role::ALL.into_iter().find(|role| role_name == role.name()) else {
        let advice = near_or_choices(&text(&role_name), Role::ALL.map(Role::name));
        errors.at(&role_name, format!("`{role_name}` is not a kind of binding{advice}"));
        return binding;
    };
    binding.role = Some(role);

    let mut entries = options::split(arguments).into_iter().peekable();
    match entries.next_if(|first| options::keyed(first.clone()).is_none()) {
        Some(first) => binding.handle = dataset(first, errors),
        None => errors.at(&role_name, format!("name the dataset first: `{role_name}(\"project.dataset\")`")),
    }
    binding.options = binding_options(role, entries, errors);
    binding
}

fn dataset(tokens: TokenStream, errors: &mut Errors) -> Option<Handle> {
    let expr = syn::parse2(tokens.clone()).map(options::ungroup).ok();
    if let Some(literal) = expr.as_ref().and_then(options::string) {
        return match handle::validate(&literal.value()) {
            Ok(()) => Some(Handle::Literal(literal.clone())),
            Err(malformed) => {
                errors.at(literal, format!("malformed handle: {}", malformed.advice()));
                None
            }
        };
    }
    if let Some(constant @ (Expr::Path(_) | Expr::Macro(_))) = expr {
        return Some(Handle::Constant(constant));
    }
    errors.at(tokens, "a handle is a string in quotes, such as \"sales.orders\"");
    None
}

fn binding_options(
    role: Role,
    entries: impl Iterator<Item = TokenStream>,
    errors: &mut Errors,
) -> BindingOptions {
    const MODES: [(&str, Mode); 5] = [
        ("replace", Mode::Replace),
        ("append", Mode::Append),
        ("upsert", Mode::Upsert),
        ("merge", Mode::Merge),
        ("history", Mode::History),
    ];
    const POLICIES: [(&str, &str); 3] = [("fail", "Fail"), ("add_columns", "AddColumns"), ("allow", "Allow")];
    let known: &[&str] = match role {
        Role::Input => &["columns", "chunk_size", "order_by", "transaction_limit", "split", "checks"],
        Role::Output => &[
            "mode",
            "keys",
            "schema",
            "checks",
            "sequence_by",
            "delete_when",
            "track",
            "protected",
            "quarantine",
            "on_schema_change",
            "description",
        ],
        Role::Model | Role::Connection => &[],
    };
    let mut set = BindingOptions::default();
    for option in options::known(entries, &format!("`{}`", role.name()), known, errors) {
        match text(&option.key).as_str() {
            "columns" => set.columns = Some(options::names(&option, errors)),
            "order_by" => set.order_by = Some(options::names(&option, errors)),
            "keys" => set.keys = Some(options::names(&option, errors)),
            "sequence_by" => {
                set.sequence_by = Some(Keyed { value: options::names(&option, errors), key: option.key })
            }
            "track" => set.track = Some(Keyed { value: options::names(&option, errors), key: option.key }),
            "protected" => {
                set.protected = Some(Keyed { value: options::boolean(&option, errors), key: option.key })
            }
            "delete_when" => set.delete_when = Some(option),
            "split" => set.split = split(&option, errors).map(|value| Keyed { key: option.key, value }),
            "quarantine" => {
                set.quarantine = dataset(option.value.to_token_stream(), errors)
                    .map(|value| Keyed { key: option.key, value })
            }
            "on_schema_change" => set.on_schema_change = options::choice(&option, &POLICIES, errors),
            "description" => set.description = options::quoted(&option, errors),
            "checks" => set.checks = Some(option.value),
            "schema" => match option.value {
                Expr::Path(row) => set.schema = Some(row),
                other => errors.at(other, "`schema` names a `#[derive(Row)]` struct, as in `schema = Order`"),
            },
            "chunk_size" => set.chunk_size = options::count(&option, errors),
            "transaction_limit" => {
                set.transaction_limit =
                    options::count(&option, errors).map(|value| Keyed { key: option.key, value });
            }
            _ => {
                set.mode = options::choice(&option, &MODES, errors).map(|mode| (mode, option.value));
                set.has_unreadable_mode = set.mode.is_none();
            }
        }
    }
    set
}

/// `rows`, `by("a", "b")` or `by(CONSTANT)`.
fn split(option: &Keyed<Expr>, errors: &mut Errors) -> Option<Split> {
    match &option.value {
        Expr::Call(call)
            if options::word(&call.func).is_some_and(|word| word == "by") && !call.args.is_empty() =>
        {
            let arguments = &call.args;
            let value = match arguments.first().filter(|_| arguments.len() == 1) {
                Some(only) => options::ungroup(only.clone()),
                None => syn::parse_quote!([#arguments]),
            };
            Some(Split::By(options::names(&Keyed { key: option.key.clone(), value }, errors)))
        }
        other if options::word(other).is_some_and(|word| word == "rows") => Some(Split::Rows),
        other => {
            errors.at(
                other,
                "write `split = rows` if rows are independent, or `split = by(\"column\")` if groups are",
            );
            None
        }
    }
}
