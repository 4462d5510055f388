//! The ways to spell a transform.

use lakeform::prelude::*;

use crate::support::*;

/// Nothing from the prelude is in scope here.
mod renamed {
    use lakeform as other;

    #[derive(other::Row)]
    #[row(crate = other)]
    pub struct Id {
        pub id: i64,
    }

    #[other::transform_df(crate = ::lakeform, out = Output("t.out"))]
    pub fn constant() -> impl other::Writable {
        [Id { id: 5 }]
    }
}

#[test]
fn the_crate_may_be_named() -> Result<()> {
    let (client, run): (Client, fn(&Client) -> Result<RunReport>) =
        (Client::temporary()?, renamed::constant::run);
    run(&client)?;
    assert_eq!(ids(&client, "t.out"), [5]);
    Ok(())
}

#[test]
fn handles_are_constants_and_names_may_be_raw() -> Result<()> {
    const SOURCE: &str = "t.in";
    macro_rules! copying {
        ($name:ident) => {
            #[transform_df(out = Output(concat!("t.", stringify!($name))), r#type = Input(SOURCE), unread = Input(SOURCE))]
            fn $name(_unread: LazyFrame, mut r#type: DataFrame) -> DataFrame {
                r#type.rechunk_mut();
                r#type
            }
        };
    }
    copying!(copied);
    let client = Client::temporary()?;
    append(&client, SOURCE, &[1]);
    copied::run(&client)?;
    assert_eq!(ids(&client, "t.copied"), [1]);
    Ok(())
}

#[test]
fn several_outputs_are_a_plain_struct_from_a_plain_function() -> Result<()> {
    #[transform_df(rows = Input("t.in"), head = Output("t.head"), tail = Output("t.tail"))]
    fn ends(rows: DataFrame) -> Result<Option<ends::Outputs<DataFrame>>> {
        Ok((rows.height() > 1).then(|| ends::Outputs { head: rows.head(Some(1)), tail: rows.tail(Some(1)) }))
    }
    let outputs = ends(with_ids(&[1, 2]))?.unwrap();
    let (ends::Outputs { head, tail }, _) = (outputs.clone(), format!("{outputs:?}"));
    assert_eq!((ids_of(&head), ids_of(&tail)), (vec![1], vec![2]));

    let client = Client::temporary()?;
    for (id, written) in [(1, 0), (2, 2)] {
        append(&client, "t.in", &[id]);
        assert_eq!(ends::run(&client)?.rows_written(), written);
    }
    Ok(())
}

#[test]
fn a_function_of_frames_may_also_take_handles() -> Result<()> {
    #[transform_df(inbox = Connection("t.inbox"), out = Output("t.out"))]
    fn sizes(inbox: TransformConnection, out: TransformOutput) -> Result<DataFrame> {
        out.set_mode(WriteMode::Append)?;
        Ok(with_ids(&[inbox.filesystem().read("a.txt")?.len() as i64]))
    }
    let project = Project::shop();
    let client = Client::temporary()?.with_connection("t.inbox", project.path("inbox"))?;
    sizes::run(&client)?;
    sizes::run(&client)?;
    assert_eq!(ids(&client, "t.out"), [5, 5]);
    Ok(())
}
