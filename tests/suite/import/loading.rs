//! Where files come from, and what happens when they come twice.

use lakeform::prelude::*;

use super::gzip;
use crate::support::*;

#[test]
fn a_folder_a_glob_and_standard_input_are_read() {
    let project = Project::new();
    project.write("in/2024/a.csv", "id\n1\n");
    project.write("in/2024/b.jsonl", "{\"ID\": 2}\n");
    project.write("in/c [1].csv", "Id \n3\n");
    for other in ["in/_SUCCESS", "in/.hidden.csv", "in/~$lock.xlsx", "in/notes.pdf"] {
        project.write(other, "id\n9\n");
    }
    assert_mentions(&project.run("import t.folder in").stderr, &["1 file of no known format", "notes.pdf"]);
    project.ok("import t.glob in/*/*.csv");
    project.ok("import t.deep **/*.csv");
    let piped = std::fs::File::open(project.path("in/2024/a.csv")).unwrap();
    Finished::of(project.command(&["import", "t.piped", "-"]).stdin(piped)).succeeded();
    let found = ["t.folder", "t.glob", "t.deep", "t.piped"].map(|dataset| ids(&project.client(), dataset));
    assert_eq!(found, [vec![1, 2, 3], vec![1], vec![1, 3], vec![1]]);
    project.run("import t.none in/*.tsv").failed(1, &["no file of rows"]);
}

#[test]
fn files_written_differently_share_their_types() -> Result<()> {
    let project = Project::new();
    project.write("1.csv", "n,day\n1,2024-01-31\n");
    project.write("2.csv", "DAY;N\n13/02/2024;2,5\n");
    project.ok("import t.t 1.csv 2.csv");
    assert_eq!(project.sql("SELECT * FROM 't.t'"), "n,day\n1.0,2024-01-31\n2.5,2024-02-13\n");
    ParquetWriter::new(std::fs::File::create(project.path("3.parquet"))?).finish(&mut df!("N" => [3.5])?)?;
    project.ok("import t.t 3.parquet --mode append");
    assert_eq!(project.client().read("t.t")?.shape(), (3, 2));
    Ok(())
}

#[test]
fn content_that_was_imported_is_skipped_unless_asked_again() {
    let project = Project::new();
    let rows = || ids(&project.client(), "t.t");
    project.write("jan.csv", "id\n1\n");
    project.write("feb.csv", "id\n2\n");
    project.write("jan-copy.csv.gz", gzip("id\n1\n"));
    project.ok("import t.t jan.csv");
    let said = project.run("import t.t jan-copy.csv.gz feb.csv feb.csv --mode append").stderr;
    assert_mentions(&said, &["jan-copy.csv.gz is skipped", "snapshot 1", "feb.csv is skipped", "--again"]);
    assert_mentions(&project.ok("import t.t feb.csv --mode append"), &["unchanged"]);
    assert_eq!(rows(), [1, 2]);
    project.ok("import t.t feb.csv --mode append --again");
    assert_eq!(rows(), [1, 2, 2]);
    project.ok("import t.t feb.csv --mode replace");
    project.ok("import t.t jan.csv --mode append");
    assert_eq!(rows(), [1, 2], "a replace took January away");
}

#[test]
fn options_in_the_settings_file_apply_and_reload_a_seed() -> Result<()> {
    let project = Project::new();
    project.write("data/t/s.csv", "id,country\n1,NA\n2,FR\n");
    project.run("build");
    assert_eq!(project.client().read("t.s")?.column("country")?.null_count(), 0);
    project
        .write("lakeform.toml", "\u{feff}[import.\"t.s\"]\r\nnull = \"NA\"\r\ntype = { id = \"str\" }\r\n");
    project.run("build");
    assert_same(&project.client().read("t.s")?, &df!("id" => ["1", "2"], "country" => [None, Some("FR")])?);
    project.write("lakeform.toml", "[import.\"t.s\"]\nseperator = \";\"\n");
    project.run("ls").failed(2, &["line 2", "did you mean `separator`"]);
    Ok(())
}

#[transform(drop = Connection("t.drop"), out = Output("t.ingested"))]
fn ingest(drop: TransformConnection, out: TransformOutput) -> Result<()> {
    out.write_dataframes(drop.filesystem().read_table_chunks("today.csv", &ReadOptions::new().null("?"))?)
}

#[test]
fn a_transform_reads_a_connection_s_file_by_the_same_rules() -> Result<()> {
    let project = Project::new();
    project.write("drop/today.csv", "Report\nid;price;country\n1;1,5;NA\n?;2;FR\n");
    let client = Client::temporary()?.with_connection("t.drop", project.path("drop"))?;
    assert_mentions(&ingest::run(&client)?.warnings.join("\n"), &["`NA` is kept as text"]);
    let expected = df!("id" => [Some(1i64), None], "price" => [1.5, 2.0], "country" => ["NA", "FR"])?;
    assert_same(&client.read("t.ingested")?, &expected);
    project.write("drop/today.csv", "id,price\n1,2\n3\n");
    assert_fails(ingest::run(&client), ErrorKind::InvalidData, &["today.csv", "line 3"]);
    Ok(())
}
