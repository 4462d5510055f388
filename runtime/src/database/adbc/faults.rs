//! Has the database find the first value of a row that breaks a rule, and say which column it is in.

/// SQL for a text that is null unless a condition holds. Each rule is a column's place, its condition and SQL that shows its value.
pub(super) fn select(rules: impl Iterator<Item = (usize, String, String)>) -> Option<String> {
    let arms: String =
        rules.map(|(at, condition, shown)| format!(" WHEN {condition} THEN '{at} ' || {shown}")).collect();
    (!arms.is_empty()).then(|| format!("CASE{arms} END"))
}

/// The column and the value that such a text is about.
pub(super) fn parse<'a, Column>(fault: &str, columns: &'a [Column]) -> Option<(&'a Column, String)> {
    let (at, value) = fault.split_once(' ')?;
    Some((columns.get(at.parse::<usize>().ok()?)?, crate::text::printable(&format!("{value:.80}"))))
}
