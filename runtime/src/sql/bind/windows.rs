//! `OVER (..)`.

use std::rc::Rc;

use lakeform_syntax::spark::{Bound, Frame, SortKey, Window};
use polars::prelude::{DataType, Expr, IDX_DTYPE, element};
use sqlparser::ast::{self, NamedWindowExpr, WindowFrameBound, WindowFrameUnits, WindowSpec, WindowType};

use super::aggregates::Primitive;
use super::attachments::Attachment;
use super::calls::{Call, constant_count};
use super::expressions::Clause;
use super::scope::is_same_name;
use crate::error::Result;
use crate::expression::Dialect;
use crate::expression::functions::{FrameOffsets, WindowPlan};
use crate::expression::kinds::TIMESTAMP_NTZ;
use crate::sql::functions::{common_type, require_count};
use crate::sql::relation::{Reduction, WindowCall, WindowFunction};
use crate::sql::scalar::{ColumnId, Scalar};

/// Those that are not aggregates.
pub const NAMES: &str =
    "cume_dist dense_rank first_value lag last_value lead nth_value ntile percent_rank rank row_number";

/// A window, with its values held in columns.
struct Over {
    partition: Vec<ColumnId>,
    order: Vec<SortKey>,
    /// The sort keys, and what `FrameOffsets::Computed` adds.
    keys: Vec<ColumnId>,
    frame: Option<Frame>,
    offsets: FrameOffsets,
}

impl Clause<'_> {
    pub fn window(&mut self, call: &Call, is_positional: bool) -> Result<Scalar> {
        if !self.variables.is_empty() {
            fail!("a window function cannot be used in a lambda");
        }
        let spec = match (call.over, call.name.as_str(), &call.arguments[..]) {
            (Some(WindowType::WindowSpec(spec)), ..) => self.completed(spec, self.windows.len())?,
            (Some(WindowType::NamedWindow(name)), ..) => self.named_window(name, self.windows.len())?,
            (None, "last_value", [value]) => return self.scalar(value),
            (None, "row_number", _) => {
                WindowSpec { window_name: None, partition_by: vec![], order_by: vec![], window_frame: None }
            }
            (None, name, _) => fail!("`{name}` looks at other rows, so it needs `OVER (..)`"),
        };
        let over = self.over(&spec)?;
        // These need no list of each frame.
        if matches!(call.name.as_str(), "first" | "last" | "any_value")
            && call.refuse_aggregate_clauses().is_ok()
        {
            let name = if call.name == "last" { "last_value" } else { "first_value" }.to_owned();
            let ignores_nulls = call.ignores_nulls || call.name == "any_value";
            return self.positional(&Call { name, ignores_nulls, ..call.clone() }, &over);
        }
        if is_positional {
            call.refuse_aggregate_clauses()?;
            return self
                .positional(call, &over)
                .map_err(|error| error.prefixed(format_args!("`{}`", call.name)));
        }
        let is_whole = over
            .frame
            .map_or(over.order.is_empty(), |frame| (frame.start, frame.end) == (Bound::First, Bound::Last));
        let value = self.aggregate(call)?.value(&mut |primitive| match is_whole
            && (over.order.is_empty() || !primitive.reduction.follows_order)
        {
            true => {
                let inputs = primitive.reduction.inputs.iter().map(|input| self.hold(input).1).collect();
                Ok(self.windowed(&over, WindowFunction::Reduced(Reduction { inputs, ..primitive.reduction })))
            }
            false => self.framed(primitive, &over),
        })?;
        // The first release gave this one count another type.
        let counts_rows = call.name == "count" && matches!(call.arguments[..], [] | [ast::Expr::Value(_)]);
        Ok(if counts_rows && !over.order.is_empty() { value.shown_as(DataType::Int64) } else { value })
    }

    /// Among the first `known` windows of the `WINDOW` clause.
    fn named_window(&self, name: &ast::Ident, known: usize) -> Result<WindowSpec> {
        let Some(at) =
            self.windows[..known].iter().rposition(|window| is_same_name(&window.0.value, &name.value))
        else {
            fail!("there is no window `{name}`")
        };
        match &self.windows[at].1 {
            NamedWindowExpr::NamedWindow(other) => self.named_window(other, at),
            NamedWindowExpr::WindowSpec(spec) => self.completed(spec, at),
        }
    }

    fn completed(&self, spec: &WindowSpec, known: usize) -> Result<WindowSpec> {
        let Some(name) = &spec.window_name else { return Ok(spec.clone()) };
        let mut base = self.named_window(name, known)?;
        let clashes = !spec.partition_by.is_empty()
            || (!spec.order_by.is_empty() && !base.order_by.is_empty())
            || (spec.window_frame.is_some() && base.window_frame.is_some());
        if clashes {
            fail!("a window that builds on `{name}` may only add an order or a frame that it lacks");
        }
        base.order_by.extend(spec.order_by.iter().cloned());
        Ok(WindowSpec { window_frame: base.window_frame.or_else(|| spec.window_frame.clone()), ..base })
    }

    fn over(&mut self, spec: &WindowSpec) -> Result<Over> {
        let partition = self.scalars(&spec.partition_by)?;
        let mut keys = self.scalars(spec.order_by.iter().map(|key| &key.expr))?;
        let sort_key = |key: &ast::OrderByExpr| SortKey {
            is_descending: key.options.asc == Some(false),
            // As in the first release: first, except for a descending key that is one of several.
            has_nulls_last: key
                .options
                .nulls_first
                .map_or(key.options.asc == Some(false) && spec.order_by.len() > 1, |first| !first),
        };
        let order: Vec<SortKey> = spec.order_by.iter().map(sort_key).collect();
        let (mut frame, mut offsets) = (None, FrameOffsets::AsWritten);
        if let Some(written) = &spec.window_frame {
            let is_range = written.units == WindowFrameUnits::Range;
            let (mut bounds, mut limits) = (Vec::new(), Vec::new());
            for bound in
                [&written.start_bound, written.end_bound.as_ref().unwrap_or(&WindowFrameBound::CurrentRow)]
            {
                let is_back = matches!(bound, WindowFrameBound::Preceding(_));
                let (sign, mut limit) = (if is_back { -1 } else { 1 }, keys.first().cloned());
                bounds.push(match bound {
                    WindowFrameBound::CurrentRow => Bound::Offset(0),
                    WindowFrameBound::Preceding(None) => Bound::First,
                    WindowFrameBound::Following(None) => Bound::Last,
                    WindowFrameBound::Preceding(Some(by)) | WindowFrameBound::Following(Some(by))
                        if is_range =>
                    {
                        let [key] = &keys[..] else {
                            fail!("a `RANGE` frame with an offset needs `ORDER BY` with one key")
                        };
                        limit = Some(self.range_limit(key, by, is_back != order[0].is_descending)?);
                        offsets = FrameOffsets::Computed;
                        Bound::Offset(sign)
                    }
                    WindowFrameBound::Preceding(Some(by)) | WindowFrameBound::Following(Some(by)) => {
                        let Some(by) = constant_count(&self.scalar(by)?, "a frame's offset")? else {
                            fail!("a frame's offset cannot be null")
                        };
                        Bound::Offset(sign * by.min(i32::MAX as u64) as i32)
                    }
                });
                limits.extend(limit);
            }
            if bounds[0] == Bound::Last || bounds[1] == Bound::First {
                fail!("a frame cannot start at `UNBOUNDED FOLLOWING` or end at `UNBOUNDED PRECEDING`");
            }
            frame = Some(Frame { is_range, start: bounds[0], end: bounds[1] });
            if written.units == WindowFrameUnits::Groups {
                offsets = FrameOffsets::Groups;
            } else if offsets == FrameOffsets::Computed {
                limits.insert(0, keys[0].clone());
                let common = common_type(&limits.iter().map(Scalar::typed).collect::<Vec<_>>())?;
                keys.extend(limits.iter().map(|limit| limit.cast(&common)).collect::<Result<Vec<_>>>()?);
            }
        }
        let [partition, keys] =
            [partition, keys].map(|values| values.iter().map(|value| self.hold(value).0).collect());
        Ok(Over { partition, order, keys, frame, offsets })
    }

    /// The sort key's value at one end of a `RANGE` frame.
    fn range_limit(&mut self, key: &Scalar, by: &ast::Expr, is_back: bool) -> Result<Scalar> {
        // `INTERVAL` may be left out before a text.
        let by = match by {
            ast::Expr::Interval(interval)
                if !key.dtype().is_temporal() && interval.leading_field.is_none() =>
            {
                &interval.value
            }
            other => other,
        };
        // Moving a fixed point shows the sign of an interval too.
        let origin = if key.dtype().is_date() {
            Scalar::whole(0).cast(&DataType::Int32)?.cast(key.dtype())?
        } else if key.dtype().is_temporal() {
            Scalar::whole(0).cast(&TIMESTAMP_NTZ)?
        } else {
            Scalar::whole(0)
        };
        let is_forward = Scalar::call(">=", [self.shifted(origin.clone(), by, false)?, origin])?;
        if is_forward.as_constant().and_then(|truth| truth.bool().ok()?.get(0)) != Some(true) {
            fail!("a frame's offset must be a constant that is not negative");
        }
        self.shifted(
            if key.dtype().is_integer() { key.cast(&DataType::Int128)? } else { key.clone() },
            by,
            is_back,
        )
    }

    fn windowed(&mut self, over: &Over, function: WindowFunction) -> Scalar {
        let (id, call) =
            (self.binder.ids.fresh("window"), WindowCall { partition: over.partition.clone(), function });
        let column = Scalar::column(&id, call.dtype());
        self.attachments.push(Attachment::Window(id, Box::new(call)));
        column
    }

    fn ordered(&mut self, over: &Over, mut plan: WindowPlan, arguments: &[Scalar]) -> Scalar {
        let arguments: Vec<ColumnId> = arguments.iter().map(|argument| self.hold(argument).0).collect();
        plan.window.arguments = arguments.len();
        self.windowed(over, WindowFunction::Ordered { plan, arguments, keys: over.keys.clone() })
    }

    fn framed(&mut self, Primitive { label, reduction }: Primitive, over: &Over) -> Result<Scalar> {
        const FOLDED: [&str; 9] =
            ["count", "sum", "min", "max", "var_samp", "var_pop", "first_value", "last_value", "list"];
        let inputs =
            if reduction.inputs.is_empty() { vec![Scalar::truth(true)] } else { reduction.inputs.clone() };
        if FOLDED.contains(&label.as_str()) {
            return Ok(self.ordered(over, over.plan(&label, reduction.dtype), &inputs));
        }
        // Any other is given each frame's rows as a list.
        let names: Vec<String> = (0..inputs.len()).map(|at| at.to_string()).collect();
        let fields = names.iter().zip(&inputs).flat_map(|(name, input)| [Scalar::text(name), input.clone()]);
        let rows = Scalar::call("named_struct", fields.collect::<Vec<_>>())?;
        let lists =
            self.ordered(over, over.plan("list", DataType::List(Box::new(rows.dtype().clone()))), &[rows]);
        let fields: Vec<_> = names.iter().map(|name| element().struct_().field_by_name(name)).collect();
        let reduced = (reduction.build)(&fields);
        let build = Rc::new(move |lists: &[Expr]| lists[0].clone().list().agg(reduced.clone()));
        Ok(self
            .windowed(over, WindowFunction::OfLists(Reduction { inputs: vec![lists], build, ..reduction })))
    }

    fn positional(&mut self, call: &Call, over: &Over) -> Result<Scalar> {
        let (name, mut arguments) = (call.name.as_str(), self.scalars(call.arguments.iter().copied())?);
        let (least, most) = match name {
            "lag" | "lead" => (1, 3),
            "nth_value" => (2, 2),
            "ntile" | "first_value" | "last_value" => (1, 1),
            _ => (0, 0),
        };
        require_count(arguments.len(), least, most)?;
        let count_at = usize::from(name != "ntile");
        let count = (count_at < arguments.len())
            .then(|| arguments.remove(count_at).cast(&DataType::Int64))
            .transpose()?;
        let count = count.map_or(Some(1), |count| count.as_constant()?.i64().ok()?.get(0));
        let Some(count) = count.filter(|count| *count > 0 || matches!(name, "lag" | "lead")) else {
            fail!("its count must be a constant, and above zero unless it is an offset")
        };
        let count = count.clamp(-(1 << 62), 1 << 62);
        let (dtype, shown) = match name {
            "percent_rank" | "cume_dist" => (DataType::Float64, DataType::Float64),
            "ntile" => (DataType::Int64, DataType::Int64),
            _ if arguments.is_empty() => (DataType::Int64, IDX_DTYPE),
            _ => {
                let either = Scalar::call("coalesce", arguments.clone())?;
                arguments
                    .resize(if matches!(name, "lag" | "lead") { 2 } else { 1 }, Scalar::null(either.dtype()));
                arguments =
                    arguments.iter().map(|argument| argument.cast(either.dtype())).collect::<Result<_>>()?;
                (either.dtype().clone(), either.shown().clone())
            }
        };
        let mut plan =
            WindowPlan { offset: if name == "lag" { -count } else { count }, ..over.plan(name, dtype) };
        plan.window.ignores_nulls = call.ignores_nulls;
        Ok(self.ordered(over, plan, &arguments).shown_as(shown))
    }
}

impl Over {
    fn plan(&self, function: &str, dtype: DataType) -> WindowPlan {
        let (function, order, frame) = (function.to_owned(), self.order.clone(), self.frame);
        let window = Window { function, ignores_nulls: false, arguments: 0, partitions: 0, order, frame };
        WindowPlan { window, offset: 0, offsets: self.offsets, dtype, dialect: &Dialect::QUERY }
    }
}
