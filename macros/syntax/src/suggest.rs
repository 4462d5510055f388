//! "Did you mean" for misspelt names.

/// Longer names are not compared, since the distance takes quadratic time.
const MAX_COMPARED_LEN: usize = 256;

/// The candidate that `name` is most likely a misspelling of.
pub fn nearest<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    if name.len() > MAX_COMPARED_LEN {
        return None;
    }
    let name = name.to_lowercase();
    let allowed = (name.chars().count() / 3).clamp(1, 4);
    candidates
        .into_iter()
        .filter(|candidate| candidate.len() <= MAX_COMPARED_LEN)
        .filter_map(|candidate| {
            let lower = candidate.to_lowercase();
            let distance = strsim::osa_distance(&name, &lower);
            let is_part =
                name.len().min(lower.len()) >= 3 && (lower.contains(&name) || name.contains(&lower));
            let is_typo = distance <= allowed && distance < name.len().max(lower.len());
            (is_typo || is_part).then_some((distance, candidate))
        })
        .min()
        .map(|(_, candidate)| candidate)
}

/// `; did you mean ...?`, or nothing when no candidate is near.
pub fn did_you_mean<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(name, candidates).map(|near| format!("; did you mean `{near}`?")).unwrap_or_default()
}

/// The near name if there is one, and otherwise the first of the choices.
pub fn near_or_choices<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    const LISTED: usize = 20;
    let candidates: Vec<&str> = candidates.into_iter().collect();
    let near = did_you_mean(name, candidates.iter().copied());
    if !near.is_empty() || candidates.is_empty() {
        return near;
    }
    let more = if candidates.len() > LISTED { ", ..." } else { "" };
    format!("; the choices are {}{more}", quoted(candidates.iter().take(LISTED)))
}

/// Names in backticks, separated by commas.
pub fn quoted(names: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let names: Vec<String> = names.into_iter().map(|name| format!("`{name}`")).collect();
    names.join(", ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn typos_and_parts_are_near_but_other_names_are_not() {
        let names = ["raw_data", "orders", "b"];
        assert_eq!(nearest("raw_dtaa", names), Some("raw_data"));
        assert_eq!(nearest("ORDERS", names), Some("orders"));
        assert_eq!(nearest("raw", names), Some("raw_data"));
        assert_eq!(nearest("customers", names), None);
        assert_eq!(nearest("a", names), None);
    }
}
