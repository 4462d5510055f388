//! What is written is what is read, and how a table's columns may change.

use lakeform::prelude::*;
use parquet::file::metadata::ParquetMetaDataReader;

use crate::support::*;

fn cast(values: &Series, dtype: DataType) -> Series {
    values.strict_cast(&dtype).unwrap_or_else(|error| panic!("{dtype}: {error}"))
}

/// Three values of every type, with its extremes and a null; flat, in a list, an array and a struct.
pub fn every_type() -> DataFrame {
    use DataType::*;
    let series = |values: [i64; 2]| Series::new("".into(), [Some(values[0]), None, Some(values[1])]);
    let extremes = |dtype: DataType| {
        let values = [dtype.min().unwrap().into_value(), AnyValue::Null, dtype.max().unwrap().into_value()];
        Series::from_any_values_and_dtype("".into(), &values, &dtype, true).unwrap()
    };
    let text = Series::new("".into(), [Some("é\0\"\n"), None, Some("")]);
    let zone = TimeZone::opt_try_new(Some("Asia/Kathmandu")).unwrap();
    let integers = [Int8, Int16, Int32, Int64, Int128, UInt8, UInt16, UInt32, UInt64, UInt128];
    let mut flat: Vec<Series> =
        integers.into_iter().chain([Float16, Float32, Float64]).map(extremes).collect();
    flat.extend([
        Series::new("".into(), [Some(true), None, Some(false)]),
        Series::new_null("".into(), 3),
        cast(
            &Series::new("".into(), [Some("-99999999999999999999999999999999999.999"), None, Some("0.001")]),
            Decimal(38, 3),
        ),
        cast(&series([-5, 7]), Decimal(5, 2)),
        cast(&series([-719_162, 20_000]), Date),
        cast(&series([0, 86_399_999_999_999]), Time),
        cast(&text, Binary),
        cast(&text, DataType::from_categories(Categories::global())),
        cast(
            &text,
            DataType::from_categories(Categories::new("own".into(), "space".into(), CategoricalPhysical::U8)),
        ),
        cast(
            &text,
            DataType::from_frozen_categories(FrozenCategories::new(["", "unused", "é\0\"\n"]).unwrap()),
        ),
        text,
    ]);
    for unit in [TimeUnit::Milliseconds, TimeUnit::Microseconds, TimeUnit::Nanoseconds] {
        let types = [Datetime(unit, None), Datetime(unit, zone.clone()), Duration(unit)];
        flat.extend(types.map(|dtype| cast(&series([-1, 1_700_000_000_001]), dtype)));
    }

    let mut columns = Vec::new();
    for (number, values) in flat.into_iter().enumerate() {
        let list = values.implode().unwrap().into_series();
        let mut lists = list.clone();
        lists.append(&Series::full_null("".into(), 1, list.dtype())).unwrap().append(&list).unwrap();
        let arrays = cast(&lists, Array(Box::new(values.dtype().clone()), 3));
        let fields = [values.clone().with_name("flat".into()), lists.clone().with_name("list".into())];
        let structs = StructChunked::from_series("".into(), 3, fields.iter()).unwrap();
        let structs = structs.with_outer_validity(Some([true, true, false].into())).into_series();
        for (shape, values) in [("flat", values), ("list", lists), ("array", arrays), ("struct", structs)] {
            columns.push(values.with_name(format!("{shape} {number}").into()).into_column());
        }
    }
    DataFrame::new(3, columns).unwrap()
}

#[test]
fn every_type_comes_back_the_same() -> Result<()> {
    let (project, all) = (Project::new(), every_type());
    let mut wrong = Vec::new();
    for (number, column) in all.columns().iter().enumerate() {
        let (client, dataset, frame) =
            (project.client(), format!("t.c{number}"), column.clone().into_frame());
        let round_trip = || {
            client.write(&dataset, frame.clone(), WriteMode::Append)?;
            let same = client.write(
                &dataset,
                frame.head(Some(1)).vstack(&frame.slice(1, 2))?,
                WriteMode::Replace,
            )?;
            let read = client.read(&dataset)?;
            let filled =
                client.view(&dataset)?.lazy()?.filter(col(column.name().clone()).is_not_null()).collect()?;
            Result::<_>::Ok(
                !same.changed
                    && filled.height() == column.len() - column.null_count()
                    && read.schema() == frame.schema()
                    && read.equals_missing(&frame),
            )
        };
        match round_trip() {
            Ok(true) => {}
            other => wrong.push(format!("{:?}: {other:?}", column.dtype())),
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    Ok(())
}

#[incremental]
#[transform_df(rows = Input("sparse.rows"), out = Output("sparse.notes"))]
fn only_notes(Added(rows): Added<LazyFrame>) -> LazyFrame {
    rows.select([col("note")])
}

#[test]
fn a_column_that_an_append_lacks_is_null_whatever_its_type() -> Result<()> {
    let (project, mut full) = (Project::new(), every_type());
    full.hstack_mut(&[Column::new("id".into(), [1i64, 2, 3]), Column::new("note".into(), ["a", "b", "c"])])?;
    let (client, mut expected) = (project.client(), full.clear());
    for rows in [&full, &with_ids([4, 5]), &full] {
        client.write("sparse.rows", rows, WriteMode::Append)?;
        let filled = full.columns().iter().map(|column| match rows.column(column.name()) {
            Ok(given) => given.clone(),
            Err(_) => Column::full_null(column.name().clone(), rows.height(), column.dtype()),
        });
        expected.vstack_mut(&DataFrame::new(rows.height(), filled.collect())?)?;
        assert_same(&client.read("sparse.rows")?, &expected);
        only_notes::run(&client)?;
        assert_same(&client.read("sparse.notes")?, &expected.select(["note"])?);
    }
    project.ok("compact sparse.rows");
    assert_same(&client.read("sparse.rows")?, &expected);
    Ok(())
}

#[test]
fn an_odd_lake_path_stays_text() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let client = Client::local(folder.path().join("a [b]*? id=7/%20 é"))?;
    append(&client, "t.t", [1]);
    assert_same(&client.read("t.t")?, &with_ids([1]));
    Ok(())
}

#[test]
pub fn odd_column_names_stay_text() -> Result<()> {
    assert_names_stay_text(&client(), ["a b", "\"'`", "", "a.b\\"])
}

#[test]
fn names_that_polars_takes_for_patterns_stay_text() -> Result<()> {
    let project = Project::new();
    assert_names_stay_text(&project.client(), ["*", "^a.*$", "a", "b"])?;
    let query = r#"SELECT *, "*" + "^a.*$" AS "^b$" FROM 't.odd' WHERE "*" = 1 ORDER BY "^a.*$""#;
    assert_eq!(project.sql(query), "*,^a.*$,a,b,^b$\n1,2,3,4,3\n");
    Ok(())
}

fn assert_names_stay_text(client: &Client, names: [&str; 4]) -> Result<()> {
    let frame = df!(names[0] => [1u32], names[1] => [2], names[2] => [3], names[3] => [4])?;
    client.write("t.odd", frame.clone(), WriteMode::Append)?;
    client.upsert("t.odd", frame.select(names.into_iter().rev())?, &names[..2])?;
    for (name, value) in names.into_iter().zip(1..) {
        assert_eq!(integers(&client.view("t.odd")?.columns([name]).dataframe()?, name), [value]);
    }
    assert_eq!(client.read("t.odd")?.get_column_names(), names);
    Ok(())
}

#[test]
fn an_append_matches_by_name_adds_columns_and_widens() -> Result<()> {
    let client = client();
    client.write("t.t", df!("id" => [1i32], "ratio" => [0.5f32], "gone" => ["x"]), WriteMode::Append)?;
    client.write("t.t", df!("new" => [true], "ratio" => [0.1f64], "id" => [i64::MAX]), WriteMode::Append)?;
    client.write("t.t", df!("id" => [3u8], "ratio" => [2i32]), WriteMode::Append)?;
    let expected = df!(
        "id" => [1, i64::MAX, 3], "ratio" => [0.5, 0.1, 2.0], "gone" => [Some("x"), None, None], "new" => [None, Some(true), None],
    )?;
    assert_same(&client.read("t.t")?, &expected);
    assert_same(&client.read("t.t@1")?, &df!("id" => [1i32], "ratio" => [0.5f32], "gone" => ["x"])?);
    Ok(())
}

#[test]
fn decimals_and_nested_fields_widen_too() -> Result<()> {
    let row = |amount: &str, dtype: DataType, fields: Vec<Expr>| {
        let columns =
            [lit(amount).cast(dtype).alias("amount"), as_struct(fields).implode(true).alias("items")];
        DataFrame::empty().lazy().select(columns)
    };
    let (a, b) = (|value: Expr| value.alias("a"), |value: Expr| value.alias("b"));
    let client = client();
    client.write(
        "t.t",
        row("123.45", DataType::Decimal(5, 2), vec![a(lit(1).cast(DataType::Int32))]),
        WriteMode::Append,
    )?;
    client.write(
        "t.t",
        row("0.001", DataType::Decimal(4, 3), vec![b(lit("x")), a(lit(2).cast(DataType::Int64))]),
        WriteMode::Append,
    )?;
    let flat = client.view("t.t")?.lazy()?.select([
        col("amount").cast(DataType::String),
        col("items").list().first().struct_().field_by_name("a"),
        col("items").list().first().struct_().field_by_name("b"),
    ]);
    assert_same(
        &flat.collect()?,
        &df!("amount" => ["123.450", "0.001"], "a" => [1i64, 2], "b" => [None, Some("x")])?,
    );
    Ok(())
}

#[test]
pub fn a_lossy_append_shows_both_schemas_and_a_replace_may_change_anything() -> Result<()> {
    let client = client();
    append(&client, "t.t", [1]);
    let refused = [
        (df!("id" => [0.5])?, "new rows:  id: f64"),
        (df!("id" => ["a"])?, "new rows:  id: str"),
        (df!("id" => [1i64], "ID" => [1])?, "differs only in case"),
        (df!("other" => [1])?, "no column in common"),
    ];
    for (frame, phrase) in refused {
        assert_fails(
            client.write("t.t", frame, WriteMode::Append),
            ErrorKind::Schema,
            &["`t.t`", "the table: id: i64", phrase],
        );
    }
    assert_eq!(ids(&client, "t.t"), [1]);
    client.write("t.t", df!("id" => ["a"]), WriteMode::Replace)?;
    assert_same(&client.read("t.t")?, &df!("id" => ["a"])?);
    assert_fails(
        client.write("t.t", DataFrame::empty(), WriteMode::Replace),
        ErrorKind::Schema,
        &["at least one column"],
    );
    Ok(())
}

#[test]
fn a_timestamp_that_the_stored_unit_cannot_hold_is_refused() {
    let frame = with_ids([i64::MAX])
        .lazy()
        .select([col("id").cast(DataType::Datetime(TimeUnit::Milliseconds, None))]);
    assert_fails(
        client().write("t.t", frame, WriteMode::Replace),
        ErrorKind::InvalidData,
        &["292,000 years"],
    );
}

#[test]
fn files_carry_stable_field_ids_and_iceberg_s_types() -> Result<()> {
    fn describe(field: &parquet::schema::types::Type, found: &mut Vec<String>) {
        if field.get_basic_info().has_id() {
            let physical =
                if field.is_primitive() { field.get_physical_type().to_string() } else { "group".into() };
            found.push(format!("{} {} {physical}", field.get_basic_info().id(), field.name()));
        }
        if field.is_group() {
            field.get_fields().iter().for_each(|child| describe(child, found));
        }
    }
    let project = Project::new();
    let write = |columns: Vec<Expr>, mode| -> Result<Vec<String>> {
        let before = project.data_files();
        project.client().write("t.t", with_ids([1]).lazy().select(columns), mode)?;
        let new = project.data_files().into_iter().find(|file| !before.contains(file)).unwrap();
        let footer = ParquetMetaDataReader::new().parse_and_finish(&std::fs::File::open(new)?).unwrap();
        let mut found = Vec::new();
        describe(footer.file_metadata().schema(), &mut found);
        Ok(found)
    };
    let nested = as_struct(vec![col("id")]).implode(true).alias("items");
    let first = ["1 count INT64", "2 items group", "3 element group", "4 id INT64"];
    assert_eq!(write(vec![len().alias("count"), nested.clone()], WriteMode::Append)?, first);
    assert_eq!(
        write(vec![col("id").alias("new"), nested], WriteMode::Append)?,
        [&first[1..], &["5 new INT64"]].concat()
    );
    let retyped = vec![col("id").alias("new"), lit("x").alias("count")];
    assert_eq!(write(retyped, WriteMode::Replace)?, ["5 new INT64", "6 count BYTE_ARRAY"]);
    Ok(())
}

#[test]
fn appends_cannot_take_narrow_categories_past_their_codes() {
    let nestings = [col("v"), col("v").implode(true), as_struct(vec![col("v")]).implode(true)];
    for (at, nested) in nestings.into_iter().enumerate() {
        let client = client();
        let append = |values: std::ops::Range<i32>| {
            // Polars forgets the codes with the last column that has them, as between two processes.
            let narrow = Categories::new(format!("narrow {at}").into(), "".into(), CategoricalPhysical::U8);
            let rows = df!("v" => Vec::from_iter(values.map(|value| value.to_string()))).unwrap().lazy();
            client.write(
                "t.t",
                rows.cast_all(DataType::from_categories(narrow), true).select([nested.clone()]),
                WriteMode::Append,
            )
        };
        append(0..200).unwrap();
        append(100..255).unwrap();
        let height = client.read("t.t").unwrap().height();
        assert_fails(append(250..256), ErrorKind::Schema, &["column `v`", "256 values", "can number 255"]);
        assert_eq!(client.read("t.t").unwrap().height(), height);
    }
}

#[test]
fn appends_that_add_and_widen_columns_read_as_their_union() {
    use proptest::prelude::RngExt;
    for_seeds(10, |dice| {
        let (client, mut batches) = (client(), Vec::new());
        for id in 0..10i64 {
            let mut rows = with_ids([id]).lazy();
            for column in (0..id).filter(|_| dice.random_bool(0.4)).collect::<Vec<_>>() {
                let dtypes = [
                    DataType::String,
                    DataType::UInt8,
                    if id < 7 { DataType::Int32 } else { DataType::Int64 },
                ];
                let value = (col("id") + lit(column)).cast(dtypes[column as usize % 3].clone());
                rows = rows.with_column(value.alias(format!("c{column}")));
            }
            client.write("t.t", rows.clone(), WriteMode::Append).unwrap();
            batches.push(rows);
        }
        let arguments = UnionArgs { diagonal: true, to_supertypes: true, ..UnionArgs::default() };
        let (found, expected) =
            (client.view("t.t").unwrap().lazy().unwrap(), concat(batches, arguments).unwrap());
        let names = expected.clone().collect_schema().unwrap();
        let conditions = names.iter_names().flat_map(|name| {
            let column = || col(name.clone());
            [column().is_null(), column().cast(DataType::Int64).gt(lit(8))]
        });
        for condition in conditions.chain([lit(true)]) {
            let [found, expected] =
                [&found, &expected].map(|rows| rows.clone().filter(condition.clone()).collect().unwrap());
            assert_same(&found, &expected);
        }
        for name in names.iter_names() {
            let [found, expected] =
                [&found, &expected].map(|rows| rows.clone().select([col(name.clone())]).collect().unwrap());
            assert_same(&found, &expected);
        }
    });
}
