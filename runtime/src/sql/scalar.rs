//! A row-wise expression whose names are resolved and whose type is known.

use std::cell::OnceCell;
use std::collections::BTreeSet;
use std::fmt;
use std::rc::Rc;

use polars::prelude::{DataType, Expr, NamedFrom, PlSmallStr, Series};

use super::functions;
use crate::disk::Digest;
use crate::error::{Result, bail};
use crate::expression::{Op, Typed};

/// Counting a part each time that it is used. A chain of aliases can double that at each step.
const MAX_PARTS: usize = 200_000;

/// A column's name in the plan, which no other column of the query has.
pub type ColumnId = PlSmallStr;
pub type ColumnIds = BTreeSet<ColumnId>;

/// It has two types. It is computed in one wide enough for what follows, such as `BIGINT` for a count, or a decimal
/// for `0.1`. It is *shown*, if it becomes an output column, in the one that the first release gave it.
#[derive(Clone)]
pub struct Scalar(Rc<Parts>);

struct Parts {
    form: Form,
    typed: Typed,
    shown: DataType,
    /// Equal only for scalars that compute the same.
    identity: Digest,
    reads: ColumnIds,
    size: usize,
    /// Kept, since Polars shares work only between closures that are the very same.
    expr: OnceCell<Expr>,
}

enum Form {
    Column(ColumnId),
    /// A constant, or a lambda's parameter.
    Leaf,
    Call(String, Vec<Scalar>),
}

impl Scalar {
    fn new(form: Form, typed: Typed, shown: DataType, origin: fmt::Arguments) -> Self {
        let (reads, size) = match &form {
            Form::Column(id) => ([id.clone()].into(), 1),
            Form::Leaf => (ColumnIds::new(), 1),
            Form::Call(_, parts) => {
                (reads_of(parts), 1 + parts.iter().map(|part| part.0.size).sum::<usize>())
            }
        };
        let identity = Digest::of_bytes(format!("{origin} {:?} {shown:?}", typed.dtype).as_bytes());
        Self(Rc::new(Parts { form, typed, shown, identity, reads, size, expr: OnceCell::new() }))
    }

    pub fn column(id: &ColumnId, dtype: &DataType) -> Self {
        let typed = Typed::input(dtype.clone(), id.clone(), Expr::Column(id.clone()));
        Self::new(Form::Column(id.clone()), typed, dtype.clone(), format_args!("column {id:?}"))
    }

    /// The column `id`, which holds this value.
    pub fn held_in(&self, id: &ColumnId) -> Self {
        Self::column(id, self.dtype()).shown_as(self.shown().clone())
    }

    pub fn constant(value: Series) -> Self {
        Self::leaf(Typed::literal(value))
    }

    /// A literal as it was written, which takes the type of what stands beside it.
    pub fn adaptable(value: Series) -> Self {
        Self::leaf(Typed { is_adaptable: true, ..Typed::literal(value) })
    }

    pub fn whole(number: i64) -> Self {
        Self::constant(Series::new(PlSmallStr::EMPTY, [number]))
    }

    pub fn text(text: &str) -> Self {
        Self::adaptable(Series::new(PlSmallStr::EMPTY, [text]))
    }

    pub fn truth(truth: bool) -> Self {
        Self::constant(Series::new(PlSmallStr::EMPTY, [truth]))
    }

    pub fn null(dtype: &DataType) -> Self {
        Self::leaf(Typed::null(dtype))
    }

    pub fn variable(name: PlSmallStr, dtype: DataType) -> Self {
        let typed = Typed::new(dtype.clone(), Op::Variable(name.clone()));
        Self::new(Form::Leaf, typed, dtype, format_args!("variable {name:?}"))
    }

    fn leaf(typed: Typed) -> Self {
        // No leaf is nested, so this prints all of it.
        let value = typed.as_literal().map(|value| format!("{:?}", value.first().value()));
        let (shown, is_adaptable) = (typed.dtype.clone(), typed.is_adaptable);
        Self::new(Form::Leaf, typed, shown, format_args!("constant {value:?} {is_adaptable}"))
    }

    pub fn shown_as(&self, shown: DataType) -> Self {
        let form = match &self.0.form {
            _ if shown == self.0.shown => return self.clone(),
            Form::Column(id) => Form::Column(id.clone()),
            Form::Leaf => Form::Leaf,
            Form::Call(..) => Form::Call("as shown".into(), vec![self.clone(), Self::null(&shown)]),
        };
        Self::new(form, self.typed(), shown, format_args!("{}", self.0.identity.0))
    }

    /// An operator or function of `functions`.
    pub fn call(name: &str, arguments: impl Into<Vec<Self>>) -> Result<Self> {
        let arguments: Vec<Self> = arguments.into();
        if let ("as shown", [value, like]) = (name, &arguments[..]) {
            return Ok(value.shown_as(like.dtype().clone()));
        }
        let in_shown_types =
            || functions::call(name, arguments.iter().map(Self::in_shown_type).collect::<Result<_>>()?);
        let has_two_types = arguments.iter().any(|argument| argument.shown() != argument.dtype());
        let (typed, shown) = match functions::call(name, arguments.iter().map(Self::typed).collect()) {
            // A difference of dates is a number of days, or an interval where that is needed.
            Err(error) if has_two_types => in_shown_types().map_err(|_| error)?,
            Ok((typed, shown)) if has_two_types && !typed.dtype.is_bool() => {
                let narrow = in_shown_types().map(|(_, shown)| shown).ok();
                (typed, narrow.filter(|narrow| can_hold(name, &arguments, narrow)).unwrap_or(shown))
            }
            result => result?,
        };
        let fits = |shown: &DataType| {
            functions::displayed(typed.clone(), shown).is_ok_and(|value| value.as_literal().is_some())
        };
        let shown = if shown != typed.dtype && typed.as_literal().is_some() && !fits(&shown) {
            typed.dtype.clone()
        } else {
            shown
        };
        let typed = typed.clone().or_native(typed.native.filter(|_| !matches!(*typed.op, Op::Input(..))));
        let parts: Vec<&str> = arguments.iter().map(|argument| argument.0.identity.0.as_str()).collect();
        let origin = format!("{name} {parts:?}");
        let call = Self::new(Form::Call(name.to_owned(), arguments), typed, shown, format_args!("{origin}"));
        if call.0.size > MAX_PARTS {
            bail!(InvalidArgument, "an expression has over {MAX_PARTS} parts; compute some in a subquery");
        }
        Ok(call)
    }

    pub fn cast(&self, to: &DataType) -> Result<Self> {
        if self.dtype() == to && self.shown() == to && !self.0.typed.is_adaptable {
            return Ok(self.clone());
        }
        Self::call("cast as", [self.clone(), Self::null(to)])
    }

    pub fn negated(self) -> Result<Self> {
        Self::call("not of", [self])
    }

    fn in_shown_type(&self) -> Result<Typed> {
        let converted = functions::displayed(self.typed(), self.shown())?;
        Ok(Typed { is_adaptable: self.0.typed.is_adaptable, ..converted })
    }

    /// This value in the type that it is shown in.
    pub fn displayed(&self) -> Result<Self> {
        if self.shown() == self.dtype() {
            return Ok(self.clone());
        }
        Self::call("displayed as", [self.clone(), Self::null(self.shown())])
    }

    pub fn typed(&self) -> Typed {
        self.0.typed.clone()
    }

    pub fn dtype(&self) -> &DataType {
        &self.0.typed.dtype
    }

    pub fn shown(&self) -> &DataType {
        &self.0.shown
    }

    pub fn reads(&self) -> &ColumnIds {
        &self.0.reads
    }

    pub fn as_column(&self) -> Option<&ColumnId> {
        if let Form::Column(id) = &self.0.form { Some(id) } else { None }
    }

    pub fn as_constant(&self) -> Option<&Series> {
        self.0.typed.as_literal()
    }

    pub fn as_call(&self) -> Option<(&str, &[Self])> {
        if let Form::Call(name, arguments) = &self.0.form { Some((name, arguments)) } else { None }
    }

    /// Whether it is all Polars' own, and so cannot fail.
    pub fn is_native(&self) -> bool {
        self.0.typed.native.is_some()
    }

    /// With each outermost part that `replacement` knows replaced.
    pub fn replaced(&self, replacement: &impl Fn(&Self) -> Option<Self>) -> Result<Self> {
        match (replacement(self), &self.0.form) {
            (Some(new), _) => Ok(new),
            (None, Form::Call(name, old)) if !self.reads().is_empty() => {
                let new = old.iter().map(|part| part.replaced(replacement)).collect::<Result<Vec<_>>>()?;
                if new == *old { Ok(self.clone()) } else { Self::call(name, new) }
            }
            _ => Ok(self.clone()),
        }
    }

    pub fn expr(&self) -> Expr {
        let build = || {
            crate::plan::vouch_for_closures(
                self.typed().into_expr(format!("`{:.120}`", self.to_string())),
                &self.0.identity.0,
            )
        };
        self.0.expr.get_or_init(build).clone()
    }
}

/// Whether a narrow type suits an operation's results. Counts are unsigned, and months have 8 bits.
fn can_hold(name: &str, arguments: &[Scalar], narrow: &DataType) -> bool {
    match name {
        "-" | "negative of" => !narrow.is_unsigned_integer(),
        "*" | "pow" | "power" => !matches!(narrow, DataType::Int8 | DataType::Int16),
        "+" if *narrow == DataType::Int8 => arguments.iter().all(|part| match part.as_constant() {
            Some(constant) => {
                constant.first().value().extract::<i64>().is_some_and(|number| number.abs() <= 64)
            }
            None => !matches!(part.as_call(), Some(("+" | "-", _))),
        }),
        _ => true,
    }
}

pub fn reads_of<'a>(scalars: impl IntoIterator<Item = &'a Scalar>) -> ColumnIds {
    scalars.into_iter().flat_map(Scalar::reads).cloned().collect()
}

/// The name that a user knows a column by.
pub fn written_name(id: &str) -> &str {
    id.rsplit_once('#').map_or(id, |(name, _)| name)
}

/// Makes the names of one query's columns.
#[derive(Default)]
pub struct IdSource(std::cell::Cell<usize>);

impl IdSource {
    pub fn fresh(&self, name: &str) -> ColumnId {
        format!("{name}#{}", self.0.replace(self.0.get() + 1)).into()
    }
}

impl PartialEq for Scalar {
    fn eq(&self, other: &Self) -> bool {
        self.0.identity == other.0.identity
    }
}

/// Near enough to the query's text to be found there.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const MAX_SHOWN_PARTS: usize = 40;
        match (&self.0.form, self.as_constant()) {
            (Form::Column(id), _) => f.write_str(written_name(id)),
            (_, Some(value)) => write!(f, "{}", value.first().value()),
            (Form::Leaf, _) => f.write_str("x"),
            (Form::Call(name, _), _) if self.0.size > MAX_SHOWN_PARTS => write!(f, "{name}(..)"),
            (Form::Call(name, parts), _) => match &parts[..] {
                [value, _] if name.contains("shown") || name.contains("displayed") => value.fmt(f),
                [_, value] if name == "case when" => value.fmt(f),
                [value, ..] if name == "checked sum" => value.fmt(f),
                [value, like] if name.ends_with("cast as") => {
                    write!(f, "{value}::{}", functions::type_name(like.dtype()))
                }
                [left, right] if !name.contains(char::is_alphabetic) => write!(f, "({left} {name} {right})"),
                _ => {
                    write!(f, "{name}({})", parts.iter().map(Self::to_string).collect::<Vec<_>>().join(", "))
                }
            },
        }
    }
}
