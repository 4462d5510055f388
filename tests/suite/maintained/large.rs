//! Changes and results that are too large to hold.

use super::*;

#[incremental(auto, require_incremental = true)]
#[transform_df(notes = Input("a.notes"), rows = Input("a.rows"), out = Output("a.joined"))]
fn joined(notes: LazyFrame, rows: LazyFrame) -> LazyFrame {
    notes.left_join(rows, col("id"), col("id"))
}

fn note(id: i64) -> String {
    format!("{id:04}").repeat(10_000)
}

#[test]
fn a_change_that_goes_to_scratch_files_is_right() -> Result<()> {
    let client = Client::temporary()?;
    let notes = |ids: std::ops::Range<i64>| df!("id" => Vec::from_iter(ids.clone()), "note" => Vec::from_iter(ids.map(note)));
    client.write("a.notes", notes(0..2000), WriteMode::Append)?;
    client.write("a.rows", pairs((0..4000).map(|id| (id, id * 2))), WriteMode::Append)?;
    joined::run(&client)?;
    // 76 MB go, and 80 MB come.
    client.delete_where("a.notes", col("id").gt_eq(lit(100)))?;
    client.write("a.notes", notes(2000..4000), WriteMode::Append)?;
    let output = &assert_maintained(joined::run(&client)).outputs[0];
    assert_eq!((output.rows_removed, output.rows_written), (1900, 2000));
    assert_eq!(
        pairs_of(&client, "a.joined"),
        Vec::from_iter((0..100).chain(2000..4000).map(|id| (id, id * 2)))
    );
    let rows = client.read("a.joined")?;
    let mut notes = integers(&rows, "id").into_iter().zip(rows.column("note")?.str()?.iter());
    assert!(notes.all(|(id, found)| found == Some(&note(id))));
    Ok(())
}

#[incremental(auto)]
#[transform_df(rows = Input("a.rows"), out = Output("a.sums"))]
fn sums(rows: LazyFrame) -> LazyFrame {
    rows.group_by([col("id")]).agg([col("v").sum()])
}

/// In both, nearly every one of the first rows has a key of its own.
#[test]
fn an_aggregate_is_stored_by_the_number_of_its_groups_however_they_lie() -> Result<()> {
    for (groups, is_stored) in [(90_000, true), (500_000, false)] {
        let project = Project::new();
        let client = project.client();
        client.write("a.rows", pairs((0..1_000_000).map(|at| (at * 7919 % groups, 1))), WriteMode::Append)?;
        let files = project.data_files().len();
        sums::run(&client)?;
        assert_eq!(project.data_files().len() - files, 1 + usize::from(is_stored), "{groups} groups");
        client.write("a.rows", pairs([(0, 100)]), WriteMode::Append)?;
        assert_maintained(sums::run(&client));
        assert_eq!(pairs_of(&client, "a.sums")[0], (0, 100 + (1_000_000 + groups - 1) / groups));
    }
    Ok(())
}
