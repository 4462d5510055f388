//! Assertions on frames, which say how they differ.
//!
//! Each side is anything [`Writable`], so a `Result` of a frame or an array of rows needs no unwrapping.
//! Types must be equal. Nulls equal nulls, NaN equals NaN, and floats may differ by one part in 10⁹
//! (10⁴ for `f32`).

use polars::prelude::DataFrame;

use crate::check::difference::{self, Order};
use crate::engine;
use crate::error::{About, Result};
use crate::transform::Writable;

/// Asserts that two frames have the same columns and rows, in any order.
///
/// # Panics
/// If they differ, or one is an error.
#[track_caller]
pub fn assert_same_rows(found: impl Writable, expected: impl Writable) {
    assert_no_difference(compare(found, expected, Order::Ignored));
}

/// Asserts that two frames have the same columns and rows, in the same order.
///
/// # Panics
/// If they differ, or one is an error.
#[track_caller]
pub fn assert_frames_equal(found: impl Writable, expected: impl Writable) {
    assert_no_difference(compare(found, expected, Order::Matters));
}

#[track_caller]
fn assert_no_difference(compared: Result<Option<String>>) {
    match compared {
        Ok(None) => {}
        Ok(Some(difference)) => panic!("the frames differ: {difference}"),
        Err(error) => panic!("{error}"),
    }
}

fn compare(found: impl Writable, expected: impl Writable, order: Order) -> Result<Option<String>> {
    let (found, expected) =
        (frame(found).about("the found frame")?, frame(expected).about("the expected frame")?);
    difference::describe(("the found frame", &found), ("the expected frame", &expected), order)
}

fn frame(value: impl Writable) -> Result<DataFrame> {
    value.into_payload()?.into_plan()?.map_or_else(|| Ok(DataFrame::empty()), engine::collect)
}
