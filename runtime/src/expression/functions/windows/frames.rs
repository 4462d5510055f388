//! The rows that each row's frame holds.

use std::ops::Range;

use lakeform_syntax::spark::{Bound, Frame};
use polars::prelude::*;

use super::{FrameOffsets, Standing, WindowPlan};
use crate::error::Result;
use crate::expression::decimal;
use crate::expression::kinds::{Kind, double};
use crate::expression::shapes::sort_keys;

impl WindowPlan {
    /// `keys` are the sort keys and what follows them, in sorted order.
    pub(super) fn frames(&self, keys: &[Series], standings: &[Standing]) -> Result<Vec<Range<usize>>> {
        // With no frame given, an ordered window runs up to the row's last peer.
        let frame =
            self.window.frame.unwrap_or(Frame { is_range: true, start: Bound::First, end: Bound::Offset(0) });
        let has_offset = frame.is_range
            && [frame.start, frame.end].iter().any(|bound| matches!(bound, Bound::Offset(by) if *by != 0));
        let (mut distances, mut computed, mut groups) = (None, Vec::new(), Vec::new());
        match (self.offsets, self.window.order.first()) {
            (FrameOffsets::AsWritten, Some(order)) if has_offset => {
                distances = Some(Distances::of(&keys[0], order.is_descending)?)
            }
            (FrameOffsets::Computed, Some(order)) => {
                for values in keys[1..].chunks(1) {
                    computed.push(sort_keys(values, &[order.is_descending], &[order.has_nulls_last])?);
                }
            }
            (FrameOffsets::Groups, _) => {
                groups.extend(standings.iter().map(|standing| standing.peers.start).chain([standings.len()]));
                groups.dedup();
            }
            _ => {}
        }
        let computed: Vec<Vec<Option<&[u8]>>> =
            computed.iter().map(|values| values.iter().collect()).collect();
        let edge = |at: usize, Standing { partition, peers, .. }: &Standing, bound, is_end: bool| {
            let moved = |from: usize, by: i32| from.saturating_add_signed(by as isize + isize::from(is_end));
            let place = match (bound, &distances) {
                (Bound::First, _) => partition.start,
                (Bound::Last, _) => partition.end,
                (Bound::Offset(by), _) if self.offsets == FrameOffsets::Groups => {
                    let own = groups.partition_point(|&start| start < peers.start);
                    groups.get(moved(own, by)).copied().unwrap_or(partition.end)
                }
                (Bound::Offset(by), _) if !frame.is_range => moved(at, by),
                (Bound::Offset(_), _) if self.offsets == FrameOffsets::Computed => {
                    let limit = computed[1 + usize::from(is_end)][at];
                    let is_before = |key: &Option<&[u8]>| *key < limit || (is_end && *key == limit);
                    partition.start + computed[0][partition.clone()].partition_point(is_before)
                }
                (Bound::Offset(by), Some(distances)) if distances.is_known(at) => {
                    distances.edge(at, partition, by, is_end, self.window.order[0].has_nulls_last)
                }
                (Bound::Offset(_), _) if is_end => peers.end,
                (Bound::Offset(_), _) => peers.start,
            };
            place.clamp(partition.start, partition.end)
        };
        let frames = standings.iter().enumerate().map(|(at, standing)| {
            (edge(at, standing, frame.start, false), edge(at, standing, frame.end, true))
        });
        Ok(frames.map(|(start, end)| start..end.max(start)).collect())
    }
}

/// A sort key as numbers that ascend, for the offsets of a `RANGE` frame.
enum Distances {
    /// With what one counts as.
    Exact(Vec<Option<i128>>, i128),
    Inexact(Vec<Option<f64>>),
}

impl Distances {
    fn of(key: &Series, is_descending: bool) -> Result<Self> {
        if key.dtype().is_float() {
            let values = double::read(&key.cast(&DataType::Float64)?)?.0;
            if values.iter().flatten().any(|value| value.is_nan()) {
                fail!("a RANGE frame with an offset is not supported over NaN; filter those rows out");
            }
            return Ok(Self::Inexact(
                values
                    .into_iter()
                    .map(|value| value.map(|value| if is_descending { -value } else { value }))
                    .collect(),
            ));
        }
        let values = decimal::read(key)?
            .0
            .into_iter()
            .map(|value| value.map(|value| if is_descending { -value } else { value }));
        Ok(Self::Exact(values.collect(), 10i128.pow(decimal::digits(key.dtype()).1 as u32)))
    }

    fn is_known(&self, at: usize) -> bool {
        match self {
            Self::Exact(values, _) => values[at].is_some(),
            Self::Inexact(values) => values[at].is_some(),
        }
    }

    fn edge(
        &self,
        at: usize,
        partition: &Range<usize>,
        offset: i32,
        is_end: bool,
        has_nulls_last: bool,
    ) -> usize {
        fn search<T: PartialOrd + Copy>(
            values: &[Option<T>],
            limit: Option<T>,
            is_end: bool,
            has_nulls_last: bool,
        ) -> usize {
            values.partition_point(|value| {
                if value.is_none() { !has_nulls_last } else { *value < limit || (is_end && *value == limit) }
            })
        }
        partition.start
            + match self {
                Self::Exact(values, one) => search(
                    &values[partition.clone()],
                    values[at].map(|own| own.saturating_add(one.saturating_mul(offset.into()))),
                    is_end,
                    has_nulls_last,
                ),
                Self::Inexact(values) => search(
                    &values[partition.clone()],
                    values[at].map(|own| own + f64::from(offset)),
                    is_end,
                    has_nulls_last,
                ),
            }
    }
}
