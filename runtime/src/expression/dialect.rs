//! What the languages that share these functions disagree on.

pub struct Dialect {
    /// If not, whole numbers and decimals give null, and floats an infinity or NaN.
    pub fails_on_zero_divisor: bool,
    /// The next step after an overflow or a division by zero.
    pub advice: &'static str,
    /// A sliding frame of up to this many rows is summed afresh, so floats are added from left to right.
    pub longest_refolded_frame: usize,
}

impl Dialect {
    pub const SPARK: Self = Self {
        fails_on_zero_divisor: true,
        advice: "the `try_` functions, such as `try_divide` and `try_add`, give null there",
        longest_refolded_frame: usize::MAX,
    };

    pub const QUERY: Self = Self {
        fails_on_zero_divisor: false,
        advice: "cast an operand to a wider type",
        longest_refolded_frame: 16,
    };
}
