//! Workbooks, in and out.

use lakeform::prelude::*;

use super::{import, python};
use crate::support::*;

fn with_workbooks() -> Project {
    let project = Project::new();
    python(&project, "write_workbooks.py", &["."]);
    project
}

#[test]
#[ignore = "needs Python"]
fn a_sheet_gives_the_table_of_the_clean_file() {
    let project = with_workbooks();
    let clean = import(
        "id,zip,amount,day,at,time,paid,note\n\
         1,00501,1.234,2024-01-31,2024-01-31 10:30,10:30,true,\"a \"\"b\"\",\nc\"\n\
         2,10001,,2024-02-01,2024-02-01 00:00,00:00:09,false,\n",
    );
    let typed = ["id=i64", "amount=f64", "time=time", "paid=bool"];
    let text = format!("text.xlsx --type {}", typed.join(" --type "));
    let others = ["plain.xls", "plain.xlsb", "plain.ods", "times.xlsx", "plain.xlsx --decimal ,", &text];
    for arguments in
        ["plain.xlsx", "offset.xlsx", "mac.xlsx", "later.xlsx --sheet orders"].into_iter().chain(others)
    {
        let ran = project.run(&format!("import t.t {arguments} --mode replace"));
        assert!(ran.code == Some(0) && !ran.stderr.contains("merged"), "{arguments}: {}", ran.stderr);
        assert_same(&project.client().read("t.t").unwrap(), &clean);
    }
    assert_mentions(&project.run("import t.first later.xlsx").stderr, &["sheet `Notes`", "`Orders`"]);
    project.run("import t.bad later.xlsx --sheet ordres").failed(2, &["did you mean `Orders`"]);
    project.run("import t.bad far.xlsx").failed(1, &["200 million cells"]);
    project.run("import t.bad plain.xlsx --type id=date").failed(1, &["line 2: column `id`"]);
}

#[test]
#[ignore = "needs Python"]
fn a_cell_keeps_its_own_type() -> Result<()> {
    let project = with_workbooks();
    assert_mentions(
        &project.run("import t.t cells.xlsx").stderr,
        &["column `mixed`", "`1.10`", "column `section` has figures"],
    );
    let expected = df!(
        "kg" => [1.234, 2.125], "size" => [1.5, 2.75], "price" => ["1,50", "2,75"], "section" => ["1.1", "1.10"], "mixed" => ["1.1", "1.10"],
        "stored" => [1i64, 2], "version" => ["1.10.11", "13.10.11"], "huge" => [1e300, 1.0],
    )?;
    assert_same(&project.client().read("t.t")?, &expected);
    project.ok("import t.t cells.xlsx --mode replace --type price=f64");
    assert_same(
        &project.client().read("t.t")?.select(["kg", "price"])?,
        &df!("kg" => [1.234, 2.125], "price" => [1.5, 2.75])?,
    );

    for name in ["formula.xlsx", "zero.xlsx"] {
        project.run(&format!("import t.bad {name}")).failed(1, &["row 2, column 2", "never calculated"]);
    }
    assert_mentions(&project.run("import t.some some.xlsx").stderr, &["row 3, column 2", "saved as 0"]);
    for name in ["merged.xlsx", "merged.xls", "merged.ods"] {
        assert_mentions(
            &project.run(&format!("import t.merged {name} --mode replace")).stderr,
            &["merged cells"],
        );
    }
    Ok(())
}

fn with_awkward_values() -> Project {
    let project = Project::new();
    project.write(
        "in.csv",
        "text,n,long,price,ratio,day,old,at,zoned,time,ok\n\
         =1+1,1,9007199254740993,1.50,0.1,2024-01-31,1899-12-31,2024-01-31 10:30:00.25,2024-01-31T10:00Z,10:30,true\n\
         1.10,,1,-2.25,inf,9999-12-31,1900-03-01,1969-07-20 20:17:40,,00:00:00.000001,\n",
    );
    project.ok("import t.t in.csv --type price=decimal[10,2]");
    project.ok("export t.t out.xlsx");
    project
}

#[test]
fn an_exported_workbook_comes_back_with_its_text_as_text() -> Result<()> {
    let project = with_awkward_values();
    project.ok("import t.back out.xlsx --type price=decimal[10,2] --type long=i64 --type time=time");
    let [found, expected] =
        ["t.back", "t.t"].map(|table| project.client().read(table).unwrap().drop("zoned").unwrap());
    assert_same(&found, &expected);
    project.run("export t.t out.xls").failed(2, &[".xlsx"]);
    project.client().write("t.long", df!("note" => ["x".repeat(40_000)]), WriteMode::Replace)?;
    project.run("export t.long long.xlsx").failed(1, &["row 1, column `note`"]);
    assert!(!project.path("long.xlsx").exists());
    Ok(())
}

#[test]
#[ignore = "needs Python"]
fn openpyxl_finds_no_formula_and_no_lost_digit_in_an_export() {
    let said = python(&with_awkward_values(), "print_cells.py", &["out.xlsx"]);
    let expected = [
        "s:=1+1|n:1|s:9007199254740993|n:1.5|n:0.1|d:2024-01-31 00:00:00|s:1899-12-31|d:2024-01-31 10:30:00.250000|\
         s:2024-01-31 10:00:00.000000+00:00|d:10:30:00|b:True",
        "s:1.10|n:None|n:1|n:-2.25|s:inf|d:9999-12-31 00:00:00|d:1900-03-01 00:00:00|d:1969-07-20 20:17:40|n:None|\
         s:00:00:00.000001|n:None",
    ];
    assert_eq!(said.lines().skip(1).collect::<Vec<_>>(), expected);
}
