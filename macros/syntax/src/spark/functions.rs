//! Every function that is supported. The compile-time check, the runtime's dispatch and the
//! manual's list all come from this table.

use crate::suggest::did_you_mean;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Family {
    Arithmetic,
    Casts,
    Logic,
    Math,
    Text,
    Patterns,
    Formatting,
    Dates,
    Encoding,
    Collections,
    Windows,
}

const MANY: usize = usize::MAX;

/// Names separated by spaces, with the least and the most arguments that they take.
type Functions = &'static [(&'static str, usize, usize)];

pub const FAMILIES: [(Family, Functions); 11] = [
    (
        Family::Arithmetic,
        &[
            ("abs negative positive", 1, 1),
            ("mod pmod try_add try_divide try_mod try_multiply try_subtract", 2, 2),
        ],
    ),
    (
        Family::Casts,
        &[("bigint binary boolean date decimal double float int smallint string timestamp tinyint", 1, 1)],
    ),
    (
        Family::Logic,
        &[
            ("isnan isnotnull isnull", 1, 1),
            ("ifnull nullif nvl", 2, 2),
            ("if nvl2", 3, 3),
            ("coalesce", 1, MANY),
            ("greatest least", 2, MANY),
        ],
    ),
    (
        Family::Math,
        &[
            ("exp ln log10 log2 sign signum sqrt", 1, 1),
            ("bround ceil ceiling floor log round", 1, 2),
            ("pow power", 2, 2),
        ],
    ),
    (
        Family::Text,
        &[
            ("ascii char_length character_length initcap lcase len length lower reverse ucase upper", 1, 1),
            ("btrim ltrim rtrim trim", 1, 2),
            ("contains endswith left repeat right startswith", 2, 2),
            ("instr", 2, 2),
            ("locate lpad position replace rpad substr substring", 2, 3),
            ("split_part substring_index translate", 3, 3),
            ("concat", 0, MANY),
            ("concat_ws", 1, MANY),
        ],
    ),
    (
        Family::Patterns,
        &[
            ("regexp regexp_like rlike", 2, 2),
            ("ilike like regexp_extract regexp_extract_all split", 2, 3),
            ("regexp_replace", 3, 4),
        ],
    ),
    (
        Family::Formatting,
        &[
            ("date_format format_number", 2, 2),
            ("from_unixtime to_date to_timestamp try_to_date try_to_timestamp", 1, 2),
            ("unix_timestamp", 0, 2),
            ("format_string printf", 1, MANY),
        ],
    ),
    (
        Family::Dates,
        &[
            ("current_date current_timestamp now", 0, 0),
            (
                "day dayofmonth dayofweek dayofyear hour last_day minute month quarter second timestamp_seconds weekday weekofyear year",
                1,
                1,
            ),
            (
                "add_months date_add date_diff date_part date_sub date_trunc dateadd datediff extract from_utc_timestamp to_utc_timestamp trunc",
                2,
                2,
            ),
            ("months_between", 2, 3),
            ("make_date timestampadd timestampdiff", 3, 3),
        ],
    ),
    (Family::Encoding, &[("base64 hex md5 sha sha1 to_json", 1, 1), ("get_json_object sha2", 2, 2)]),
    (
        Family::Collections,
        &[
            ("array_distinct cardinality size", 1, 1),
            ("sort_array", 1, 2),
            ("array_contains element_at filter get transform try_element_at", 2, 2),
            ("array_join", 2, 3),
            ("array", 0, MANY),
            ("struct", 1, MANY),
            ("named_struct", 2, MANY),
        ],
    ),
    (
        Family::Windows,
        &[
            ("dense_rank rank row_number", 0, 0),
            ("avg max mean min sum", 1, 1),
            ("lag lead", 1, 3),
            ("count", 1, MANY),
        ],
    ),
];

/// Each function with its family and its least and most arguments.
pub fn all() -> impl Iterator<Item = (&'static str, Family, usize, usize)> {
    FAMILIES.into_iter().flat_map(|(family, groups)| {
        groups.iter().flat_map(move |&(names, least, most)| {
            names.split(' ').map(move |name| (name, family, least, most))
        })
    })
}

/// The family of a function or an operator.
pub fn family(name: &str) -> Family {
    match name {
        "+" | "-" | "*" | "/" | "%" | "div" => Family::Arithmetic,
        "[]" => Family::Collections,
        _ if name.contains("like ") => Family::Patterns,
        _ => all().find(|(known, ..)| *known == name).map_or(Family::Logic, |(_, family, ..)| family),
    }
}

/// What is wrong with a call, if anything.
pub(super) fn check(name: &str, arguments: usize, has_window: bool) -> Option<String> {
    let Some((_, family, least, most)) = all().find(|(known, ..)| *known == name) else {
        return Some(format!(
            "the function `{name}` is not supported{}",
            did_you_mean(name, all().map(|(known, ..)| known))
        ));
    };
    if !(least..=most).contains(&arguments) {
        let wanted = match most {
            MANY => format!("at least {least} argument"),
            _ if least == most => format!("{least} argument"),
            _ => format!("{least} to {most} argument"),
        };
        let plural = if (if most == MANY { least } else { most }) == 1 { "" } else { "s" };
        return Some(format!("`{name}` takes {wanted}{plural}, not {arguments}"));
    }
    match (family == Family::Windows, has_window) {
        (true, false) => {
            Some(format!("`{name}` looks at other rows, so it needs a window, such as `OVER ()`"))
        }
        (false, true) => Some(format!("`{name}` is not a window function; remove `OVER`")),
        _ => None,
    }
}
