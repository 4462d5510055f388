//! Arrays and structs.

use std::collections::HashSet;

use lakeform_syntax::suggest::near_or_choices;
use polars::prelude::{DataType, Field, PlSmallStr};

use super::{exactly, logic, or_default, unsupported};
use crate::error::Result;
use crate::expression::cast::{OnError, cast};
use crate::expression::kinds::{Kind, Values, boolean, int, string};
use crate::expression::shapes::{Comparable, Lists, pick, structs, take};
use crate::expression::typed::Op;
use crate::expression::{Typed, coerce};

fn array_of(element: DataType) -> DataType {
    DataType::List(Box::new(element))
}

pub fn element_type(array: &Typed) -> Result<DataType> {
    match &array.dtype {
        DataType::List(element) => Ok((**element).clone()),
        other => fail!("it needs an array, not {}", coerce::name(other)),
    }
}

pub fn call(name: &str, mut arguments: Vec<Typed>) -> Result<Typed> {
    match name {
        "array" => {
            let (element, items) = coerce::unified(arguments)?;
            return Ok(Typed::kernel(array_of(element.clone()), items, move |columns, rows| {
                let width = columns.len();
                let values = if width == 0 {
                    polars::prelude::Series::new_empty(PlSmallStr::EMPTY, &element)
                } else {
                    pick(columns, (0..rows * width).map(|at| Some((at % width, at / width))))?
                };
                Lists::build(
                    &values,
                    (0..rows).map(|row| Some((row * width..(row + 1) * width).map(Some).collect())),
                )
            }));
        }
        "named_struct" => {
            let names = arguments.iter().step_by(2).map(|name| {
                name.constant::<string, _>("a field's name", str::to_owned)
                    .map(|text| text.filter(|_| name.dtype.is_string()))
            });
            let Some(names) =
                names.collect::<Result<Option<Vec<_>>>>()?.filter(|_| arguments.len().is_multiple_of(2))
            else {
                fail!("it takes a name and a value for each field")
            };
            return make_struct(names, arguments.into_iter().skip(1).step_by(2).collect());
        }
        "[]" if arguments[0].dtype.is_struct() => {
            let name =
                arguments[1].constant::<string, _>("a field's name", str::to_owned)?.unwrap_or_default();
            return field(arguments.remove(0), &name);
        }
        "size" | "cardinality" if arguments[0].dtype.is_null() => return Ok(Typed::null(&DataType::Int32)),
        _ => {}
    }
    let (element, dtype) = (element_type(&arguments[0])?, arguments[0].dtype.clone());
    match name {
        "size" | "cardinality" => Ok(Typed::kernel(DataType::Int32, arguments, |columns, rows| {
            let lists = Lists::read(&columns[0])?;
            int::build((0..rows).map(|row| Some(lists.at(row)?.len() as i32)).collect())
        })),
        "[]" | "get" | "element_at" | "try_element_at" => element_at(name, element, exactly(arguments)?),
        "array_contains" => contains(&element, exactly(arguments)?),
        "array_join" => join(&element, or_default(arguments, 3, Typed::of::<boolean>(false)?)),
        "reverse" => Ok(rearranged(dtype, arguments, |places, _| places.reverse())),
        "array_distinct" => Ok(rearranged(dtype, arguments, |places, keys| {
            let mut seen = HashSet::new();
            places.retain(|&place| seen.insert(keys.0[place]));
        })),
        "sort_array" => {
            let is_ascending = arguments.drain(1..).next().map_or(Ok(Some(true)), |order| {
                logic::condition(order)?.constant::<boolean, _>("the order", |order| order)
            })?;
            let Some(is_ascending) = is_ascending else { return Ok(Typed::null(&dtype)) };
            Ok(rearranged(dtype, arguments, move |places, keys| {
                places.sort_by(|&a, &b| {
                    if is_ascending { keys.0[a].cmp(&keys.0[b]) } else { keys.0[b].cmp(&keys.0[a]) }
                })
            }))
        }
        "transform" | "filter" => fail!("its second argument is a lambda, such as `x -> x > 0`"),
        _ => Err(unsupported()),
    }
}

/// Has `edit` reorder or drop the places of each array's elements.
fn rearranged(
    dtype: DataType,
    arguments: Vec<Typed>,
    edit: impl Fn(&mut Vec<usize>, &Values<&[u8]>) + Send + Sync + 'static,
) -> Typed {
    Typed::kernel(dtype, arguments, move |columns, rows| {
        let lists = Lists::read(&columns[0])?;
        let keys = Comparable::of(&lists.values)?;
        let keys = keys.values();
        let edited = |row| {
            let mut places = lists.at(row)?.collect();
            edit(&mut places, &keys);
            Some(places.into_iter().map(Some).collect())
        };
        Lists::build(&lists.values, (0..rows).map(edited))
    })
}

fn element_at(name: &str, element: DataType, [array, index]: [Typed; 2]) -> Result<Typed> {
    let (counts_from_one, is_strict) = (name.ends_with("element_at"), name == "[]" || name == "element_at");
    if index.dtype.is_numeric() && !index.dtype.is_integer() && name != "get" {
        fail!("an index is a whole number, not {}", coerce::name(&index.dtype));
    }
    Ok(Typed::kernel(
        element,
        vec![array, coerce::implicitly(index, &DataType::Int32)?],
        move |columns, rows| {
            let (lists, indexes) = (Lists::read(&columns[0])?, int::read(&columns[1])?);
            let place = |row| {
                let Some((mut stretch, index)) = lists.at(row).zip(indexes.at(row)) else { return Ok(None) };
                let length = stretch.len();
                let place = match (index, counts_from_one) {
                    (0, true) => fail!("`element_at` counts from 1, or from -1 at the end, and was given 0"),
                    (0.., _) => stretch.nth(index as usize - usize::from(counts_from_one)),
                    (_, true) => stretch.nth_back(index.unsigned_abs() as usize - 1),
                    (_, false) => None,
                };
                if place.is_none() && is_strict {
                    fail!(
                        "the index {index} is outside an array of {length}; `get` and `try_element_at` give null there"
                    );
                }
                Ok(place)
            };
            take(&lists.values, (0..rows).map(place).collect::<Result<Vec<_>>>()?.into_iter())
        },
    ))
}

fn contains(element: &DataType, [array, wanted]: [Typed; 2]) -> Result<Typed> {
    let is_alike = element.is_string() == wanted.dtype.is_string() || element.is_null();
    let Some(common) = coerce::wider(element, &wanted.dtype).filter(|_| is_alike && !wanted.dtype.is_null())
    else {
        fail!(
            "an array of {} cannot hold {}; cast the value",
            coerce::name(element),
            coerce::name(&wanted.dtype)
        )
    };
    let arguments =
        vec![cast(array, &array_of(common.clone()), OnError::Fail)?, cast(wanted, &common, OnError::Fail)?];
    Ok(Typed::kernel(DataType::Boolean, arguments, |columns, rows| {
        let lists = Lists::read(&columns[0])?;
        let (keys, wanted) = (Comparable::of(&lists.values)?, Comparable::of(&columns[1])?);
        let (keys, wanted) = (keys.values(), wanted.values());
        let verdict = |row| {
            let elements = &keys.0[lists.at(row)?];
            Some(elements.contains(&Some(wanted.at(row)?)))
                .filter(|is_in| *is_in || !elements.contains(&None))
        };
        boolean::build((0..rows).map(verdict).collect())
    }))
}

/// The third argument is what stands for a null, or a boolean if nulls are left out.
fn join(element: &DataType, mut arguments: Vec<Typed>) -> Result<Typed> {
    let skips_nulls = arguments.pop_if(|last| last.dtype.is_bool()).is_some();
    if element.is_nested() {
        fail!("it needs an array of text");
    }
    arguments[0] = cast(arguments[0].clone(), &array_of(DataType::String), OnError::Fail)?;
    for text in &mut arguments[1..] {
        *text = coerce::implicitly(text.clone(), &DataType::String)?;
    }
    Ok(Typed::kernel(DataType::String, arguments, move |columns, rows| {
        let lists = Lists::read(&columns[0])?;
        let (elements, separators, stand_ins) = (
            string::read(&lists.values)?,
            string::read(&columns[1])?,
            string::read(&columns[columns.len() - 1])?,
        );
        let joined = |row| {
            let stand_in = if skips_nulls { None } else { Some(stand_ins.at(row)?) };
            Some(
                elements.0[lists.at(row)?]
                    .iter()
                    .filter_map(|element| element.or(stand_in))
                    .collect::<Vec<_>>()
                    .join(separators.at(row)?),
            )
        };
        string::build((0..rows).map(joined).collect())
    }))
}

/// `concat_ws`, which passes over nulls and takes arrays too.
pub fn join_all(mut arguments: Vec<Typed>) -> Result<Typed> {
    let separator = arguments.remove(0);
    let texts = array_of(DataType::String);
    let nothing = || cast(call("array", Vec::new())?, &texts, OnError::Fail);
    let as_array = |part: Typed| match part.dtype.is_list() {
        true => logic::call("coalesce", vec![cast(part, &texts, OnError::Fail)?, nothing()?]),
        false => call("array", vec![coerce::implicitly(part, &DataType::String)?]),
    };
    let parts = [nothing()].into_iter().chain(arguments.into_iter().map(as_array)).collect::<Result<_>>()?;
    call("array_join", vec![concat(parts)?, separator])
}

pub fn concat(arrays: Vec<Typed>) -> Result<Typed> {
    let (dtype, arrays) = coerce::unified(arrays)?;
    Ok(Typed::kernel(dtype, arrays, |columns, rows| {
        let lists: Vec<Lists> = columns.iter().map(Lists::read).collect::<Result<_>>()?;
        let (mut values, mut starts) = (lists[0].values.clear(), Vec::new());
        for part in &lists {
            starts.push(values.len());
            values.append(&part.values)?;
        }
        let places = |row| {
            let stretches: Option<Vec<_>> = lists
                .iter()
                .zip(&starts)
                .map(|(part, start)| Some(part.at(row)?.map(move |place| Some(start + place))))
                .collect();
            Some(stretches?.into_iter().flatten().collect())
        };
        Lists::build(&values, (0..rows).map(places))
    }))
}

/// `transform` and `filter`.
pub fn for_each(name: &str, array: Typed, variables: [PlSmallStr; 2], body: Typed) -> Result<Typed> {
    let mapped =
        |array, body: Typed| Typed::new(array_of(body.dtype.clone()), Op::ForEach { array, variables, body });
    if name == "transform" {
        return Ok(mapped(array, body));
    }
    array.shared(|array| {
        let verdicts = mapped(array.clone(), coerce::implicitly(body, &DataType::Boolean)?);
        Ok(Typed::kernel(array.dtype.clone(), vec![array, verdicts], |columns, rows| {
            let (lists, verdicts) = (Lists::read(&columns[0])?, Lists::read(&columns[1])?);
            let keeps = boolean::read(&verdicts.values)?;
            let kept = |row| {
                Some(
                    lists
                        .at(row)?
                        .zip(verdicts.at(row)?)
                        .filter(|(_, verdict)| keeps.0[*verdict] == Some(true))
                        .map(|(place, _)| Some(place))
                        .collect(),
                )
            };
            Lists::build(&lists.values, (0..rows).map(kept))
        }))
    })
}

pub fn make_struct(names: Vec<String>, values: Vec<Typed>) -> Result<Typed> {
    if let Some((_, name)) = names.iter().enumerate().find(|(at, name)| names[..*at].contains(name)) {
        fail!("two fields are named `{name}`; rename one");
    }
    let dtype = DataType::Struct(
        names.iter().zip(&values).map(|(name, value)| Field::new(name.into(), value.dtype.clone())).collect(),
    );
    Ok(Typed::kernel(dtype, values, move |columns, rows| {
        structs(
            &columns
                .iter()
                .zip(&names)
                .map(|(column, name)| column.clone().with_name(name.into()))
                .collect::<Vec<_>>(),
            rows,
            None,
        )
    }))
}

/// A struct's field, or that of each struct in an array.
pub fn field(value: Typed, name: &str) -> Result<Typed> {
    if let DataType::List(element) = &value.dtype {
        let variables = [(); 2].map(|()| crate::expression::typed::fresh_name());
        let body = field(Typed::new((**element).clone(), Op::Variable(variables[0].clone())), name)?;
        return for_each("transform", value, variables, body);
    }
    let DataType::Struct(fields) = &value.dtype else {
        fail!(
            "{} has no fields, so no `{name}`; a column with a dot in its name needs backticks",
            coerce::name(&value.dtype)
        )
    };
    let found: Vec<&Field> =
        fields.iter().filter(|field| field.name.to_lowercase() == name.to_lowercase()).collect();
    let [Field { name, dtype }] = found[..] else {
        fail!(
            "the struct has no single field `{name}`{}",
            near_or_choices(name, fields.iter().map(|field| field.name.as_str()))
        )
    };
    let name = name.clone();
    Ok(Typed::kernel(dtype.clone(), vec![value.clone()], move |columns, _| {
        Ok(columns[0].struct_()?.field_by_name(&name)?)
    }))
}
