//! A call of an aggregate: its arguments and clauses, and the columns of a group that it needs.

use super::aggregates::{Aggregate, Primitive, both, is_present};
use super::calls::{Call, constant_count};
use super::expressions::Clause;
use super::select::sort_key;
use crate::error::Result;
use crate::sql::scalar::{Scalar, reads_of};

impl Clause<'_> {
    pub fn aggregate(&mut self, call: &Call) -> Result<Aggregate> {
        let mut filter = call.filter.map(|filter| self.condition(filter)).transpose()?;
        let mut arguments = self.scalars(call.arguments.iter().copied())?;
        let order = call.order.iter().map(|key| Ok((self.scalar(&key.expr)?, sort_key(&key.options))));
        let mut order = order.collect::<Result<Vec<_>>>()?;
        if matches!(call.name.as_str(), "percentile_cont" | "percentile_disc")
            || (call.name == "mode" && arguments.is_empty())
        {
            let Some((value, key)) = order.pop().filter(|_| order.is_empty()) else {
                fail!("`{}` needs `WITHIN GROUP (ORDER BY ..)` with one key", call.name)
            };
            if key.is_descending {
                fail!("`{}` does not take `DESC`; give it one less the fraction", call.name);
            }
            arguments.insert(0, value);
        }
        if call.ignores_nulls
            && let Some(value) = arguments.first()
        {
            filter = Some(both(filter, is_present(value)?)?);
        }
        let limit =
            call.limit.map(|limit| constant_count(&self.scalar(limit)?, "`LIMIT`")).transpose()?.flatten();
        Ok(Aggregate {
            name: call.name.clone(),
            arguments,
            is_distinct: call.is_distinct,
            filter,
            order,
            limit,
        })
    }

    pub fn grouped_aggregate(&mut self, call: &Call) -> Result<Scalar> {
        if !self.variables.is_empty() {
            fail!("an aggregate cannot be used in a lambda");
        }
        let keys = self.keys.take();
        let aggregate = self.aggregate(call);
        self.keys = keys;
        let aggregate = aggregate?;
        let reads = reads_of(&aggregate.arguments);
        let mut outer =
            std::iter::successors(self.scope.outer, |scope| scope.outer).flat_map(|scope| &scope.columns);
        let outer = reads_of(outer.by_ref().map(|column| &column.value));
        if !reads.is_empty() && reads.is_subset(&outer) {
            fail!(
                "`{}` here reads only the outer query's columns; compute it there, in a subquery",
                call.name
            );
        }
        aggregate.value(&mut |primitive| Ok(self.reduced(primitive)))
    }

    pub fn reduced(&mut self, Primitive { label, reduction }: Primitive) -> Scalar {
        let known =
            self.reductions.iter().find(|(_, own, other)| *own == label && other.inputs == reduction.inputs);
        if let Some((id, ..)) = known {
            return Scalar::column(id, &reduction.dtype);
        }
        let input = reduction.inputs.first().map_or("*".to_owned(), Scalar::to_string);
        let id =
            self.binder.ids.fresh(&format!("{}({input:.40})", label.split(' ').next().unwrap_or_default()));
        let column = Scalar::column(&id, &reduction.dtype);
        self.reductions.push((id, label, reduction));
        column
    }
}
