//! Feeds one parser, named by `FUZZ_PARSER`, with libFuzzer's inputs. Any panic ends the run, caught or not.
#![no_main]

use std::sync::{LazyLock, OnceLock};

use lakeform::prelude::*;

static PARSER: LazyLock<String> = LazyLock::new(|| std::env::var("FUZZ_PARSER").unwrap());
static FOLDER: LazyLock<tempfile::TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
static CLIENT: OnceLock<Client> = OnceLock::new();

#[transform_df(inbox = Connection("fuzz.inbox"), nothing = Output("fuzz.nothing"))]
fn read(inbox: TransformConnection, ctx: TransformContext) -> Option<DataFrame> {
    for options in [ReadOptions::new(), ReadOptions::new().quote(Some('\'')).escape('\\')] {
        let _ = inbox.filesystem().read_table(format!("in.{}", *PARSER), &options);
    }
    ctx.abort();
    None
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let text = String::from_utf8_lossy(bytes);
    match PARSER.as_str() {
        "handle" => _ = lakeform_syntax::handle::validate(&text).map_err(|malformed| malformed.advice()),
        "script" => _ = SchemaTransform::parse(&text).and_then(|script| script.to_script()),
        "document" => {
            let rows = df!("text" => [&*text]).unwrap();
            let found = spark_expr(
                "get_json_object(substr(text, instr(text, ' ')), split_part(text, ' ', 1))",
                rows.schema(),
            )
            .unwrap();
            _ = rows.lazy().select([found]).collect();
        }
        extension => {
            std::fs::write(FOLDER.path().join(format!("in.{extension}")), bytes).unwrap();
            let connect =
                || Client::temporary().unwrap().with_connection("fuzz.inbox", FOLDER.path()).unwrap();
            read::run(CLIENT.get_or_init(connect)).unwrap();
        }
    }
});
