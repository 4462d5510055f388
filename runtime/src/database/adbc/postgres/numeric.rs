//! PostgreSQL's binary form of a `numeric`. The driver's own way, through text, takes a third of an import's time.
//!
//! It is 16-bit numbers, big-endian: how many digits follow, the power of the first, the sign and the scale. Then come
//! the digits, in base 10,000.

const NEGATIVE: i16 = 0x4000;

/// Its value, times ten to the `scale`. Or its text, if a decimal of that many `digits` does not hold it exactly.
pub(in crate::database::adbc) fn unscaled(bytes: &[u8], digits: usize, scale: usize) -> Result<i128, String> {
    let mut words = bytes.as_chunks().0.iter().map(|word| i16::from_be_bytes(*word));
    let [Some(_), Some(power), Some(sign @ (0 | NEGATIVE)), Some(_)] = std::array::from_fn(|_| words.next())
    else {
        return Err("NaN or infinity".to_owned());
    };
    let places = words.zip((i32::MIN..=i32::from(power)).rev());
    let add = |sum: i128, (digit, power): (i16, i32)| match 4 * power + scale as i32 {
        shift @ 0.. => sum.checked_add(10_i128.checked_pow(shift as u32)?.checked_mul(digit.into())?),
        shift => {
            let unit = 10_i16.pow(shift.unsigned_abs().min(4));
            sum.checked_add((digit % unit == 0).then_some(digit / unit)?.into())
        }
    };
    match places.clone().try_fold(0, add).filter(|sum| *sum < 10_i128.pow(digits as u32)) {
        Some(sum) => Ok(if sign == NEGATIVE { -sum } else { sum }),
        None => {
            let text: String = places.map(|(digit, _)| format!("{digit:04}")).collect();
            let significant = text.trim_start_matches('0');
            let exponent = 4 * i32::from(power) + 3 - (text.len() - significant.len()) as i32;
            let (first, rest) = significant.split_at_checked(1).unwrap_or_default();
            Err(format!(
                "{}{first}.{:0<1.40}e{exponent}",
                if sign == NEGATIVE { "-" } else { "" },
                rest.trim_end_matches('0')
            ))
        }
    }
}
