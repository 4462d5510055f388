//! The functions of lists, which count from 1, and of structs.

use polars::prelude::*;

use super::Body::{Count, Own, Polars, Shared};
use super::Parameter::{Any, Boolean, List, Text, Whole};
use super::coerce::{common_type, unified};
use super::{Function, apply, cast, constant_text, function, polars, polars_fallible, type_name, whole};
use crate::error::Result;
use crate::expression::functions::{self as shared, element_type, exactly};
use crate::expression::kinds::{Kind, boolean, long};
use crate::expression::shapes::{Comparable, Lists, sort_keys};
use crate::expression::{Op, Typed};

pub(super) static ALL: &[Function] = &[
    function("list_value, list_pack", &[Any], Own(listed)).needing(0).repeating(),
    function("array_length, cardinality", &[List], Count(|[list, ..]| list.list().len())),
    function("list_extract, list_element, array_extract, array_get", &[List, Whole], Own(element)),
    function("list_slice, array_slice", &[List, Whole, Whole], Own(slice)),
    function("list_contains, list_has, array_contains, array_has", &[List, Any], Own(search)),
    function("list_position, array_position", &[List, Any], Own(search)),
    function("list_concat, list_cat, array_concat", &[List], Own(concatenated)).repeating(),
    function("list_append, array_append", &[List, Any], Own(appended)),
    function(
        "list_reverse, array_reverse",
        &[List],
        Polars(|[list, ..]| list.list().eval(polars::prelude::element().reverse())),
    ),
    function("array_unique", &[List], Shared("array_distinct")),
    function("list_distinct, array_distinct", &[List], Own(distinct)),
    function("list_sort, array_sort", &[List, Text], Own(sorted)).needing(1),
    function("list_min, array_lower, list_max, array_upper", &[List], Own(extreme)),
    function("list_sum, array_sum", &[List], Own(sum)),
    function("list_avg, array_mean", &[List], Polars(|[list, ..]| list.list().mean())),
    function("array_to_string", &[List, Text, Text], Own(joined)).needing(2),
    function("each of, kept of", &[List, Any, Any], Own(for_each)),
    function("arranged from", &[List, Whole, Boolean], Own(arranged)).repeating(),
    function("named_struct", &[Any, Any], Shared("named_struct")).repeating(),
    function("struct_extract", &[Any, Text], Own(field)),
];

fn list_of(element: DataType) -> DataType {
    DataType::List(Box::new(element))
}

fn listed(_: &str, items: Vec<Typed>) -> Result<Typed> {
    if items.iter().all(|item| item.is_adaptable || item.dtype.is_null())
        && common_type(&items)? == DataType::Int32
    {
        return shared::call(
            "array",
            items.into_iter().map(|item| cast(item, &DataType::Int64)).collect::<Result<_>>()?,
        );
    }
    shared::call("array", unified(items)?)
}

/// A negative place counts from the end, and one outside the list gives null.
fn element(_: &str, arguments: Vec<Typed>) -> Result<Typed> {
    let [list, place] = exactly(arguments)?;
    let place = apply("try cast as", [apply("nullif", [place, whole(0)])?, Typed::null(&DataType::Int32)])?;
    shared::call("try_element_at", vec![list, place])
}

/// Both ends are included.
fn slice(_: &str, arguments: Vec<Typed>) -> Result<Typed> {
    Ok(Typed::kernel(arguments[0].dtype.clone(), arguments, |columns, rows| {
        let (lists, firsts, lasts) =
            (Lists::read(&columns[0])?, long::read(&columns[1])?, long::read(&columns[2])?);
        let kept = |row| {
            let places = lists.at(row)?;
            let counted =
                |place: i64| if place < 0 { places.len() as i64 + place + 1 } else { place }.max(0) as usize;
            let (first, last) = (counted(firsts.at(row)?), counted(lasts.at(row)?));
            Some(places.take(last).skip(first.saturating_sub(1)).map(Some).collect())
        };
        Lists::build(&lists.values, (0..rows).map(kept))
    }))
}

fn search(name: &str, arguments: Vec<Typed>) -> Result<Typed> {
    let [list, wanted] = exactly(arguments)?;
    let common = common_type(&[Typed::null(&element_type(&list)?), wanted.clone()])?;
    let common = if common.is_null() { DataType::Boolean } else { common };
    // These two find a null too.
    let finds_null = name == "array_contains" || name.ends_with("position");
    let arguments = vec![cast(list, &list_of(common.clone()))?, cast(wanted, &common)?];
    let place = Typed::kernel(DataType::Int64, arguments, move |columns, rows| {
        let lists = Lists::read(&columns[0])?;
        let (keys, wanted) = (Comparable::of(&lists.values)?, Comparable::of(&columns[1])?);
        let (keys, wanted) = (keys.values(), wanted.values());
        let find = |row| {
            let (elements, wanted) = (&keys.0[lists.at(row)?], wanted.at(row));
            let place = elements.iter().position(|key| *key == wanted).map_or(0, |at| at as i64 + 1);
            (finds_null || wanted.is_some() || elements.is_empty()).then_some(place)
        };
        long::build((0..rows).map(find).collect())
    });
    apply(if name.ends_with("position") { "nullif" } else { ">" }, [place, whole(0)])
}

/// A null list counts as an empty one.
fn concatenated(_: &str, lists: Vec<Typed>) -> Result<Typed> {
    let or_empty = |list| apply("coalesce", [list, apply("list_value", [])?]);
    shared::call("concat", unified(lists)?.into_iter().map(or_empty).collect::<Result<_>>()?)
}

fn appended(_: &str, arguments: Vec<Typed>) -> Result<Typed> {
    let [list, item] = exactly(arguments)?;
    let common = common_type(&[Typed::null(&element_type(&list)?), item.clone()])?;
    apply("list_concat", [list, apply("list_value", [cast(item, &common)?])?])
}

fn distinct(_: &str, list: Vec<Typed>) -> Result<Typed> {
    shared::call("array_distinct", vec![polars(list, |[list, ..]| list.list().drop_nulls())?])
}

fn sorted(_: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    let order = arguments.drain(1..).next().map(|order| constant_text(&order, "the order")).transpose()?;
    let options = match order.map(|order| order.to_uppercase()).as_deref() {
        None | Some("ASC") => SortOptions::new().with_nulls_last(true),
        Some("DESC") => SortOptions::new().with_order_descending(true),
        Some(other) => fail!("the order is 'ASC' or 'DESC', not '{other}'"),
    };
    polars(arguments, |[list, ..]| list.list().sort(options))
}

/// By sorting, which puts NaN above every number.
fn extreme(name: &str, list: Vec<Typed>) -> Result<Typed> {
    let present = polars(list, |[list, ..]| list.list().drop_nulls())?;
    let place = if matches!(name, "list_min" | "array_lower") { 1 } else { -1 };
    apply("list_extract", [shared::call("sort_array", vec![present])?, whole(place)])
}

/// For a list with no values, `array_sum` gives 0 and `list_sum` null.
fn sum(name: &str, arguments: Vec<Typed>) -> Result<Typed> {
    let [list] = exactly(arguments)?;
    let (element, gives_null) = (element_type(&list)?, name == "list_sum");
    let dtype = polars([Typed::null(&list.dtype)], |[list, ..]| list.list().sum())?.dtype;
    let wide = if element.is_integer() { cast(list, &list_of(DataType::Int128))? } else { list };
    let total = polars_fallible([wide], |[list, ..]| match list.clone().list().sum() {
        total if gives_null => {
            when(list.list().drop_nulls().list().len().gt(lit(0))).then(total).otherwise(lit(NULL))
        }
        total => total,
    })?;
    cast(total, &if gives_null && element.is_integer() { DataType::Int64 } else { dtype })
}

fn joined(_: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    arguments[0] = cast(arguments[0].clone(), &list_of(DataType::String))?;
    if arguments.get(2).is_some_and(|stand_in| super::literal_text(stand_in) == Some("")) {
        arguments.truncate(2);
    }
    shared::call("array_join", arguments)
}

/// A list, a variable, and what is computed from the variable for each element.
fn for_each(name: &str, arguments: Vec<Typed>) -> Result<Typed> {
    let [list, variable, body] = exactly(arguments)?;
    let Op::Variable(element) = &*variable.op else { fail!("it needs a lambda, such as `x -> x + 1`") };
    let (name, body) =
        if name == "each of" { ("transform", body) } else { ("filter", Boolean.accept(body)?) };
    shared::for_each(name, list, [element.clone(), crate::expression::fresh_name()], body)
}

fn field(_: &str, arguments: Vec<Typed>) -> Result<Typed> {
    let [value, name] = exactly(arguments)?;
    let name = constant_text(&name, "a field's name")?;
    let DataType::Struct(fields) = &value.dtype else {
        fail!("{} has no fields, so no `{name}`", type_name(&value.dtype))
    };
    let is_exact = fields.iter().any(|field| field.name == name);
    // Polars takes a name with these for a pattern.
    if is_exact && !name.contains(['*', '^']) {
        return polars([value], |[value, ..]| value.struct_().field_by_name(&name));
    }
    shared::field(value, &name)
}

/// What an aggregate with `FILTER`, `ORDER BY`, `DISTINCT` or `LIMIT` sees of a group.
///
/// The first argument lists the group's rows, as structs of whether each is kept, its value and its sort keys. Then
/// come the limit, whether the values are distinct, and for each key whether it descends and has its nulls last.
fn arranged(_: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    let flags = arguments
        .drain(2..)
        .map(|flag| Ok(flag.constant::<boolean, _>("a flag", |flag| flag)? == Some(true)));
    let flags = flags.collect::<Result<Vec<bool>>>()?;
    let (descending, nulls_last): (Vec<bool>, Vec<bool>) =
        flags[1..].chunks(2).map(|key| (key[0], key[1])).unzip();
    let DataType::Struct(fields) = element_type(&arguments[0])? else { fail!("it needs a list of structs") };
    Ok(Typed::kernel(list_of(fields[1].dtype.clone()), arguments, move |columns, rows| {
        let (lists, limits) = (Lists::read(&columns[0])?, long::read(&columns[1])?);
        let fields = lists.values.struct_()?.fields_as_series();
        let order = (!descending.is_empty())
            .then(|| sort_keys(&fields[2..], &descending, &nulls_last))
            .transpose()?;
        let values = flags[0].then(|| Comparable::of(&fields[1])).transpose()?;
        let (is_kept, values) = (boolean::read(&fields[0])?.0, values.as_ref().map(Comparable::values));
        let arrange = |row| {
            let mut places: Vec<usize> =
                lists.at(row)?.filter(|&place| is_kept[place] == Some(true)).collect();
            places.sort_by_key(|&place| order.as_ref().map(|order| order.get(place)));
            let mut seen = std::collections::HashSet::new();
            places.retain(|&place| values.as_ref().is_none_or(|values| seen.insert(values.0[place])));
            Some(places.into_iter().take(limits.at(row)? as usize).map(Some).collect())
        };
        Lists::build(&fields[1], (0..rows).map(arrange))
    }))
}
