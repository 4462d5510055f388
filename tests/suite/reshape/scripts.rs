//! Steps, their text, their mistakes, and their place in a lazy plan.

use lakeform::prelude::*;
use lakeform_syntax::spark::functions;

use crate::support::{COMPARISONS, Project, assert_fails, assert_mentions, assert_same, client, workspace};

fn orders() -> DataFrame {
    df!("id" => [1, 2], "Qty" => [3, 4], "unit price" => [1.5, 2.5]).unwrap()
}

fn applied(steps: SchemaTransform) -> DataFrame {
    steps.apply(orders()).unwrap().collect().unwrap()
}

#[test]
fn each_step_sees_the_one_before_whichever_language_it_is_in() {
    let steps = SchemaTransform::new()
        .add_or_replace("qty", col("Qty") * lit(2))
        .rename("QTY", "units")
        .add_or_replace("total", "units * `unit price`")
        .add_or_replace("is_large", col("total").gt(lit(10)))
        .add_if_missing("TOTAL", "no_such_column")
        .drop("unit price")
        .add_if_missing("unit price", "0");
    let expected = df!("id" => [1, 2], "units" => [6, 8], "total" => [9.0, 20.0], "is_large" => [false, true], "unit price" => [0, 0]);
    assert_same(&applied(steps), &expected.unwrap());
}

#[test]
fn every_column_of_a_reformat_sees_the_input() {
    let swap = Reformat::new().column("id", "qty").column("qty", col("id")).column("one", "1");
    let expected = df!("id" => [3, 4], "qty" => [1, 2], "one" => [1, 1]).unwrap();
    assert_same(&swap.apply(orders()).unwrap().collect().unwrap(), &expected);

    let chained = Reformat::new().column("a", "id").column("b", "a").column("A", "2").apply(orders());
    assert_fails(chained.map(drop), ErrorKind::Schema, &["step 2 (`b`)", "two columns named `A`"]);
}

#[test]
fn constants_keep_the_number_of_rows() {
    for rows in [0, 1, 2] {
        let constants = Reformat::new().column("one", "upper('a')").column("list", "array(1, 2, 3)");
        assert_eq!(constants.apply(orders().head(Some(rows))).unwrap().collect().unwrap().height(), rows);
    }
}

#[test]
fn a_literal_compared_with_a_constant_column_keeps_every_row() {
    for (operator, holds) in COMPARISONS {
        for literal in 1..=3 {
            let steps = Reformat::new().column("x", format!("{literal} {operator} two"));
            let compared = steps.apply(orders().lazy().with_column(lit(2).alias("two"))).unwrap();
            assert_same(&compared.collect().unwrap(), &df!("x" => [holds(&literal, &2); 2]).unwrap());
        }
    }
}

#[test]
fn a_script_reads_the_same_however_it_was_saved() {
    let expected = df!("key" => [1, 2], "Qty" => [3, 4], "label" => ["1,3", "2,4"]).unwrap();
    for script in [
        "addrep,label,``concat(id, ',', qty)``\nrename,id,key\ndrop,unit price",
        "\u{feff}addrep,label,``concat(id,\r\n ',', qty)``\r\n\r\n  \r\nRENAME, id , key\r\ndrop unit price\r\n",
        "addrep\tlabel\tconcat(id, ',', qty)\nrename\tid\tkey\ndrop\tunit price\t\n",
        "addrep,label,``concat(id, ',', `qty`)``\n,,\nrename,id,key\ndrop,unit price,\n",
    ] {
        let steps = SchemaTransform::parse(script).unwrap();
        assert_same(&applied(SchemaTransform::parse(&steps.to_script().unwrap()).unwrap()), &expected);
        assert_same(&applied(steps), &expected);
    }
    let polars = SchemaTransform::new().add_or_replace("a", lit(1)).to_script();
    assert_fails(polars, ErrorKind::Unsupported, &["`a`", "Spark SQL"]);
}

#[test]
fn every_mistake_comes_at_once_with_its_place_and_the_near_name() {
    let unread = SchemaTransform::parse(
        "adrep,a,1\naddrep,b,uper(id)\naddrep,c,``1 +\n  * 2``\naddrep,d,concat(a, b)\nrename,e",
    );
    let phrases = [
        "line 1, column 1",
        "`addrep`",
        "line 2, column 10",
        "`upper`",
        "line 4, column 3",
        "two backticks",
        "rename,old,new",
    ];
    assert_fails(unread, ErrorKind::InvalidArgument, &phrases);

    let steps = SchemaTransform::parse("addrep,a,1 + qtty\naddrep,b,a + 1\nrename,id,qty\naddrep,c,true + 1")
        .unwrap();
    let message = steps.apply(orders()).map(drop).unwrap_err().to_string();
    assert_mentions(&message, &["line 1, column 14", "`Qty`", "line 3", "two columns named `qty`", "line 4"]);
    assert_eq!(message.lines().count(), 3, "{message}");
}

#[test]
fn a_bad_value_names_its_line_and_itself() {
    let steps = SchemaTransform::parse("drop,nothing\naddrep,n,CAST(text AS int)").unwrap();
    let failure = steps.apply(df!("text" => ["1", "two"]).unwrap()).unwrap().collect().unwrap_err();
    assert_mentions(&failure.to_string(), &["line 2 (`n`)", "two", "try_cast"]);
}

#[test]
fn what_is_not_supported_is_refused_by_name() {
    for (text, name) in [
        ("map('a', 1)", "`map`"),
        ("id & 1", "&"),
        ("regexp_replace('ab', 'a(?=b)', '')", "look"),
        ("format_string('%e', 1D)", "%e"),
        ("sum(id)", "OVER"),
    ] {
        let planned = spark_expr(text, orders().schema());
        assert_mentions(&planned.unwrap_err().to_string(), &[name]);
    }
}

#[test]
fn size_and_nesting_past_the_limits_are_refused() {
    let schema = orders().schema().clone();
    let nested = |depth: usize| format!("{}id{}", "abs(".repeat(depth), ")".repeat(depth));
    let deep = orders().lazy().select([spark_expr(&nested(90), &schema).unwrap().alias("id")]).collect();
    assert_same(&deep.unwrap(), &orders().select(["id"]).unwrap());
    for text in [
        nested(5000),
        "(".repeat(30_000),
        "NOT ".repeat(10_000) + "true",
        "- ".repeat(10_000) + "1",
        "id".to_owned() + &"+1".repeat(20_000),
    ] {
        assert_fails(spark_expr(&text, &schema), ErrorKind::InvalidArgument, &["100"]);
    }
    assert_fails(spark_expr(&" ".repeat(70_000), &schema), ErrorKind::InvalidArgument, &["64 KiB"]);
    assert_fails(
        SchemaTransform::parse(&"drop,a\n".repeat(5001)),
        ErrorKind::InvalidArgument,
        &["5000 steps"],
    );
    assert_fails(SchemaTransform::parse(&"\n".repeat(2 << 20)), ErrorKind::InvalidArgument, &["1 MiB"]);
}

#[test]
fn a_thousand_steps_that_each_need_the_last_run() {
    let steps = SchemaTransform::parse(&"addrep,id,id + 1\n".repeat(1000)).unwrap();
    let plan = steps.apply(orders()).unwrap();
    assert_eq!(plan.clone().collect().unwrap().height(), 2);
    let client = client();
    client.write("p.out", plan, WriteMode::Replace).unwrap();
    assert_eq!(crate::support::ids(&client, "p.out"), [1001, 1002]);

    let one_more = steps.add_or_replace("id", "id + 1").apply(orders());
    assert_fails(one_more.map(drop), ErrorKind::InvalidArgument, &["1000 steps", "two transforms"]);
}

#[test]
fn filters_and_selections_reach_the_scan() {
    let path = workspace().join("tests/fixtures/spark/input.parquet");
    let scan = LazyFrame::scan_parquet(path.to_str().unwrap().into(), Default::default()).unwrap();
    let steps =
        SchemaTransform::parse("addrep,name,upper(first_name)\naddrep,unused,md5(txt)\nrename,qty,units")
            .unwrap();
    let plan = steps.apply(scan).unwrap().filter(col("units").gt(lit(7))).select([col("name")]);
    assert_mentions(&plan.explain(true).unwrap(), &["PROJECT 2/27 COLUMNS", "SELECTION"]);
    assert_same(&plan.collect().unwrap(), &df!("name" => ["ÉCRU", ""]).unwrap());
}

#[transform_df(rows = Input("clock.rows"), out = Output("clock.out"))]
fn stamped(rows: LazyFrame) -> Result<LazyFrame> {
    let first = schema_transform!("addrep,first,current_timestamp()").apply(rows)?;
    std::thread::sleep(std::time::Duration::from_millis(2));
    schema_transform!(file = "fixtures/spark/same_clock.csv").apply(first)
}

#[test]
fn a_run_has_one_clock() {
    let client = client();
    crate::support::append(&client, "clock.rows", [1]);
    stamped::run(&client).unwrap();
    assert_same(
        &client.read("clock.out").unwrap().select(["is_same"]).unwrap(),
        &df!("is_same" => [true]).unwrap(),
    );
}

#[test]
fn show_and_export_apply_a_script() {
    let project = Project::new();
    project.write("rows.csv", "id,name\n1,ada\n");
    project.write("tidy.csv", "addrep,name,initcap(name)\ndrop,id\n");
    project.write("wrong.csv", "addrep,name,initcap(nme)\n");
    project.ok("import p.rows rows.csv");
    assert_mentions(&project.ok("show p.rows --apply tidy.csv"), &["Ada"]);
    project.ok("export p.rows out.csv --apply tidy.csv");
    assert_eq!(std::fs::read_to_string(project.path("out.csv")).unwrap(), "name\nAda\n");
    project
        .run("export p.rows never.csv --apply wrong.csv")
        .failed(1, &["wrong.csv", "line 1, column 21", "`name`"]);
    assert!(!project.path("never.csv").exists());
}

#[test]
fn the_manual_lists_the_functions_of_the_table() {
    let row = |(family, _): (functions::Family, _)| {
        let mut names: Vec<_> =
            functions::all().filter(|known| known.1 == family).map(|known| known.0).collect();
        names.sort_unstable();
        format!("| {family:?} | `{}` |\n", names.join("` `"))
    };
    let table = functions::FAMILIES.map(row).concat();
    let page = std::fs::read_to_string(workspace().join("docs/schema-transform.md")).unwrap();
    assert!(page.contains(&table), "the manual should have:\n{table}");
}

#[test]
fn a_long_in_list_keeps_the_rules_for_null() {
    let lists = Reformat::new()
        .column("plain", "n IN (1, 2, 3, 4, 5, 6, 7, 8, 9)")
        .column("with_null", "n IN (1, 2, 3, 4, 5, 6, 7, 8, 9, NULL)");
    let found = lists.apply(df!("n" => [Some(9), Some(10), None]).unwrap()).unwrap().collect().unwrap();
    let expected = df!("plain" => [Some(true), Some(false), None], "with_null" => [Some(true), None, None]);
    assert_same(&found, &expected.unwrap());
}
