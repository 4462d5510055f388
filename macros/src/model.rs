//! A declared transform, with the user's tokens kept so that errors can underline them.

use proc_macro2::TokenStream;
use syn::ext::IdentExt;
use syn::{Expr, Ident, ItemFn, LitStr, Path, Type};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Frames,
    Handles,
    Train,
}

impl Kind {
    pub const ALL: [Self; 3] = [Self::Frames, Self::Handles, Self::Train];

    pub fn attribute(self) -> &'static str {
        match self {
            Self::Frames => "transform_df",
            Self::Handles => "transform",
            Self::Train => "train",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Input,
    Output,
    Model,
    Connection,
}

impl Role {
    pub const ALL: [Self; 4] = [Self::Input, Self::Output, Self::Model, Self::Connection];

    pub fn name(self) -> &'static str {
        match self {
            Self::Input => "Input",
            Self::Output => "Output",
            Self::Model => "Model",
            Self::Connection => "Connection",
        }
    }
}

pub struct Transform {
    pub kind: Kind,
    pub function: ItemFn,
    /// The path of the `lakeform` crate.
    pub runtime: Path,
    pub bindings: Vec<Binding>,
    /// Whether some entry could not even be named, so that nothing is known to be missing.
    pub has_unreadable_binding: bool,
    pub incremental: Option<Incremental>,
    pub code_version: Option<u32>,
    pub allows_fingerprint: bool,
    pub is_pure: bool,
    pub description: Option<LitStr>,
    pub tags: Vec<LitStr>,
    pub parameters: Vec<Parameter>,
    /// False for `async`, generic and `self` functions, which generated code cannot call.
    pub is_callable: bool,
}

impl Transform {
    /// `#[incremental]` without `auto`.
    pub fn by_hand(&self) -> Option<&Incremental> {
        self.incremental.as_ref().filter(|incremental| !incremental.is_auto)
    }

    pub fn maintained(&self) -> Option<&Incremental> {
        self.incremental.as_ref().filter(|incremental| incremental.is_auto)
    }

    pub fn outputs(&self) -> impl Iterator<Item = &Binding> {
        self.bindings.iter().filter(|binding| binding.role == Some(Role::Output))
    }

    /// The binding that feeds a parameter, with its position.
    pub fn binding_of(&self, parameter: &Parameter) -> Option<(usize, &Binding)> {
        let name = text(parameter.name.as_ref()?);
        let named =
            |name: &str| self.bindings.iter().enumerate().find(|(_, binding)| text(&binding.name) == name);
        named(&name).or_else(|| named(name.strip_prefix('_')?))
    }
}

pub struct Binding {
    pub name: Ident,
    /// `None` after a mistake that has been reported.
    pub role: Option<Role>,
    pub handle: Option<Handle>,
    pub options: BindingOptions,
    /// Whether a `references` check reads it, so that it needs no parameter.
    pub is_referenced: bool,
    /// Whether only such a check names it.
    pub is_implied: bool,
}

pub enum Handle {
    Literal(LitStr),
    /// A constant or a `concat!`, which the compiler checks in our place.
    Constant(Expr),
}

#[derive(Default)]
pub struct BindingOptions {
    pub columns: Option<Names>,
    pub order_by: Option<Names>,
    pub chunk_size: Option<Expr>,
    pub transaction_limit: Option<Keyed<Expr>>,
    pub split: Option<Keyed<Split>>,
    pub keys: Option<Names>,
    pub mode: Option<(Mode, Expr)>,
    pub sequence_by: Option<Keyed<Names>>,
    pub delete_when: Option<Keyed<Expr>>,
    pub track: Option<Keyed<Names>>,
    pub protected: Option<Keyed<bool>>,
    /// Whether a `mode` was given, and could not be read.
    pub has_unreadable_mode: bool,
    pub schema: Option<syn::ExprPath>,
    pub checks: Option<Expr>,
    pub quarantine: Option<Keyed<Handle>>,
    /// The name of a variant of the runtime's `SchemaPolicy`.
    pub on_schema_change: Option<&'static str>,
    pub description: Option<LitStr>,
}

impl BindingOptions {
    /// Whether it is a history without a sequence, which nothing could compute again.
    pub fn is_history_of_states(&self) -> bool {
        matches!(self.mode, Some((Mode::History, _))) && self.sequence_by.is_none()
    }
}

/// An option's value, with the key that the user wrote.
pub struct Keyed<T> {
    pub key: Ident,
    pub value: T,
}

pub enum Split {
    Rows,
    By(Names),
}

/// Column names.
pub struct Names {
    /// Of type `&'static [&'static str]`.
    pub tokens: TokenStream,
    /// Those that are written out.
    pub literals: Vec<LitStr>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    Replace,
    Append,
    Upsert,
    Merge,
    History,
}

pub struct Incremental {
    pub attribute: syn::Attribute,
    /// Whether Lakeform works out the changes, which leaves only `require_incremental` and `pure`.
    pub is_auto: bool,
    pub is_pure: bool,
    pub semantic_version: u32,
    pub rebuild_on_rewrite: bool,
    pub require_incremental: bool,
    pub snapshot_inputs: Vec<Ident>,
}

pub struct Parameter {
    /// `None` after a mistake that has been reported.
    pub name: Option<Ident>,
    pub ty: Type,
}

impl Parameter {
    pub fn is_context(&self) -> bool {
        self.name.as_ref().is_some_and(|name| name == "ctx" || name == "_ctx")
    }
}

/// An identifier without its `r#`.
pub fn text(ident: &Ident) -> String {
    ident.unraw().to_string()
}
