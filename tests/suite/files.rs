//! File datasets and connections.

use std::io::{BufRead, Read, Seek, SeekFrom, Write};

use lakeform::FileSystem;
use lakeform::prelude::*;

use crate::support::*;

fn put(client: &Client, dataset: &str, paths: &[&str], mode: WriteMode) {
    client.write_files(dataset, paths.iter().map(|path| (path, format!("bytes of {path}"))), mode).unwrap();
}

fn paths(files: &FileSystem, pattern: &str) -> Vec<String> {
    files.glob(pattern).unwrap().into_iter().map(|file| file.path).collect()
}

fn all(client: &Client, dataset: &str) -> Vec<String> {
    paths(&client.view(dataset).unwrap().filesystem(), "**")
}

#[incremental]
#[transform(scans = Input("p.scans"), copies = Output("p.copies"), log = Output("p.log"))]
fn copy_new(
    scans: IncrementalInput,
    copies: IncrementalOutput,
    log: IncrementalOutput,
    ctx: TransformContext,
) -> Result<()> {
    let (source, target) = (scans.added().filesystem(), copies.filesystem());
    let before = paths(&copies.previous().filesystem(), "**");
    assert_eq!(paths(&scans.previous().filesystem(), "**"), before);
    for path in paths(&source, "**") {
        target.create(&path)?.write_all(&source.read(&path)?)?;
        log.write_dataframe(df!("path" => [path]))?;
    }
    assert_eq!(paths(&copies.previous().filesystem(), "**"), before, "a write does not change `previous`");
    assert_eq!(paths(&copies.current().filesystem(), "**"), paths(&scans.current().filesystem(), "**"));
    ctx.parameter::<Option<String>>("fail")?.map_or(Ok(()), |message| Err(Error::msg(message)))
}

#[test]
pub fn listings_and_globs() -> Result<()> {
    let client = client();
    put(&client, "p.scans", &["a.png", "a/b.png", "a/c/d.png", "a/e.csv", "ab/f.csv"], WriteMode::Replace);
    let files = client.view("p.scans")?.filesystem();
    let listed = |path| {
        files
            .ls(path)
            .unwrap()
            .iter()
            .map(|entry| (entry.path.clone(), entry.name().to_owned(), entry.is_dir, entry.size))
            .collect::<Vec<_>>()
    };
    let entry = |path: &str, name: &str, is_dir, size| (path.to_owned(), name.to_owned(), is_dir, size);
    assert_eq!(
        listed(""),
        [entry("a", "a", true, 0), entry("a.png", "a.png", false, 14), entry("ab", "ab", true, 0)]
    );
    assert_eq!(listed("a/c/"), [entry("a/c/d.png", "d.png", false, 18)]);
    assert_eq!(paths(&files, "**/*.png"), ["a.png", "a/b.png", "a/c/d.png"]);
    assert_eq!(paths(&files, "*.png"), ["a.png"]);
    assert_eq!(paths(&files, "a/*.csv"), ["a/e.csv"]);
    assert_eq!(paths(&files, "a?/*"), ["ab/f.csv"]);
    assert_fails(files.glob("a["), ErrorKind::InvalidArgument, &["a["]);
    assert_fails(files.read("a/b.pgn"), ErrorKind::NotFound, &["`p.scans`", "did you mean `a/b.png`?"]);
    Ok(())
}

#[test]
fn files_are_new_by_commit_and_land_with_the_run_s_tables() -> Result<()> {
    let client = client();
    put(&client, "p.scans", &["z.png"], WriteMode::Append);
    copy_new::run(&client)?;
    put(&client, "p.scans", &["a.png", "z.png"], WriteMode::Append);
    assert_fails(copy_new::run(&client.with_parameter("fail", "late")?), ErrorKind::Other, &["late"]);
    assert_eq!((all(&client, "p.copies").len(), client.read("p.log")?.height()), (1, 1));

    assert_eq!(
        copy_new::run(&client)?.outputs[0].files_written,
        1,
        "the same bytes under the same name are not new"
    );
    assert!(!copy_new::run(&client)?.outputs[0].changed);
    assert_same(&client.read("p.log")?, &df!("path" => ["z.png", "a.png"])?);
    assert_eq!(client.view("p.copies")?.filesystem().read("a.png")?, b"bytes of a.png");

    client.write_files("p.scans", [("z.png", "other bytes")], WriteMode::Append)?;
    assert_fails(
        client.view("p.scans")?.dataframe(),
        ErrorKind::InvalidArgument,
        &["none is Parquet", "filesystem()"],
    );
    #[incremental]
    #[transform(scans = Input("p.scans"), copies = Output("p.copies"), log = Output("p.log"))]
    fn list_new(scans: IncrementalInput, _copies: IncrementalOutput, _log: IncrementalOutput) -> Result<()> {
        scans.added().filesystem().ls("").map(drop)
    }
    assert_fails(list_new::run(&client), ErrorKind::NeedsFullRefresh, &["overwritten"]);
    Ok(())
}

#[test]
pub fn an_output_s_files_are_written_deleted_and_cleared() -> Result<()> {
    #[transform(out = Output("p.out", mode = append))]
    fn edit(out: TransformOutput) -> Result<()> {
        let files = out.filesystem();
        assert_eq!(files.read("kept")?, b"bytes of kept");
        files.delete("old")?;
        assert_fails(files.delete("old"), ErrorKind::NotFound, &["no file `old`"]);
        files.write("fleeting", "x")?;
        files.delete("fleeting")?;
        let mut file = files.create("d/new")?;
        file.write_all(b"....line")?;
        file.seek(SeekFrom::Start(0))?;
        file.write_all(b"one\n")?;
        drop(file);
        assert_eq!(files.open("d/new")?.lines().collect::<Result<Vec<_>, _>>()?, ["one", "line"]);
        Ok(())
    }
    #[transform(out = Output("p.out", mode = append))]
    fn wipe(out: TransformOutput) -> Result<()> {
        out.filesystem().write("gone", "x")?;
        out.filesystem().clear()
    }
    #[transform(out = Output("p.out"))]
    fn by_default(out: TransformOutput) -> Result<()> {
        assert_eq!(out.filesystem().ls("")?, []);
        assert_fails(out.filesystem().delete("kept"), ErrorKind::NotFound, &["mode = append"]);
        out.filesystem().write("only", "x")
    }
    let client = client();
    put(&client, "p.out", &["kept", "old"], WriteMode::Replace);
    edit::run(&client)?;
    assert_eq!(all(&client, "p.out"), ["d/new", "kept"]);
    by_default::run(&client)?;
    assert_eq!(all(&client, "p.out"), ["only"]);

    wipe::run(&client)?;
    assert!(client.view("p.out")?.is_empty()?);
    Ok(())
}

#[test]
fn starting_over_keeps_just_the_files_of_that_run() -> Result<()> {
    macro_rules! version {
        ($name:ident, $version:literal, $files:expr) => {
            #[incremental(semantic_version = $version)]
            #[transform(out = Output("p.out"))]
            fn $name(out: IncrementalOutput) -> Result<()> {
                assert!(!out.has_previous()?);
                $files.iter().try_for_each(|path: &&str| out.filesystem().write(path, "x"))
            }
        };
    }
    version!(first, 1, ["a"]);
    version!(second, 2, ["b"]);
    version!(third, 3, []);
    let client = client();
    first::run(&client)?;
    second::run(&client)?;
    assert_eq!(all(&client, "p.out"), ["b"]);
    third::run(&client)?;
    assert_eq!(all(&client, "p.out"), [""; 0]);
    Ok(())
}

#[test]
fn a_file_that_is_never_closed_fails_the_run() {
    #[transform(out = Output("p.out"))]
    fn leak(out: TransformOutput) -> Result<()> {
        Box::leak(Box::new(out.filesystem().create("half")?)).write_all(b"buffered")?;
        Ok(())
    }
    let project = Project::new();
    assert_fails(leak::run(&project.client()), ErrorKind::InvalidArgument, &["still being written"]);
}

#[test]
pub fn a_path_that_leaves_the_dataset_is_an_error() -> Result<()> {
    let client = client();
    put(&client, "p.files", &["a/b"], WriteMode::Replace);
    let files = client.view("p.files")?.filesystem();
    for path in ["../x", "a/../../x", "/etc/passwd"] {
        assert_fails(
            client.write_files("p.files", [(path, "x")], WriteMode::Append),
            ErrorKind::InvalidArgument,
            &["leaves the dataset"],
        );
        for result in [files.read(path).map(drop), files.ls(path).map(drop), files.glob(path).map(drop)] {
            assert_fails(result, ErrorKind::InvalidArgument, &["leaves the dataset"]);
        }
    }
    for (path, phrase) in [
        ("", "not the path"),
        ("x\0", "not the path"),
        ("a", "a file and a folder"),
        ("a/b/c", "a file and a folder"),
    ] {
        assert_fails(
            client.write_files("p.files", [(path, "x")], WriteMode::Append),
            ErrorKind::InvalidArgument,
            &[phrase],
        );
    }
    assert_eq!(all(&client, "p.files"), ["a/b"]);
    Ok(())
}

#[test]
fn a_folder_of_any_names_goes_in_and_comes_out() -> Result<()> {
    let project = Project::new();
    let names = [".hidden", "a b/#1?.txt", "a b/100%25 [x]*.txt", "e\u{301}", "é", "日本語/🦀.png"];
    for name in names {
        project.write(&format!("in/{name}"), name);
    }
    project.write("single.txt", "");
    assert_eq!(project.ok("import p.files in --files"), "p.files 6 files\n");
    assert_eq!(all(&project.client(), "p.files"), names);
    assert_eq!(project.ok("import p.files in single.txt --files --mode append"), "p.files +1 file\n");
    assert_mentions(&project.ok("show p.files"), &["7 files", "日本語/🦀.png"]);

    assert_mentions(&project.ok("export p.files out"), &["7 files"]);
    for name in names {
        assert_eq!(std::fs::read_to_string(project.path("out").join(name))?, name);
    }
    project.run("export p.files out").failed(2, &["in the way"]);
    project.run("import p.files in in --files --mode replace").failed(2, &["would both be"]);
    Ok(())
}

#[test]
fn parquet_parts_read_as_a_table_and_written_rows_become_a_part() -> Result<()> {
    #[incremental]
    #[transform_df(parts = Input("p.parts"), out = Output("p.out"))]
    fn read_new(Added(parts): Added<LazyFrame>) -> LazyFrame {
        parts.select([col("id")])
    }
    let parquet = |mut frame: DataFrame| {
        let mut bytes = Vec::new();
        ParquetWriter::new(&mut bytes).finish(&mut frame).unwrap();
        bytes
    };
    let client = client();
    let files = [
        ("_SUCCESS", vec![]),
        ("day=1/a.parquet", parquet(df!("id" => [1i32])?)),
        ("day=2/a.parquet", parquet(df!("id" => [2i64], "new" => [true])?)),
    ];
    client.write_files("p.parts", files, WriteMode::Replace)?;
    assert_same(&client.read("p.parts")?, &df!("id" => [1i64, 2], "new" => [None, Some(true)])?);
    read_new::run(&client)?;
    assert_eq!(read_new::run(&client)?.rows_read(), 0);

    append(&client, "p.parts", [3]);
    append(&client, "p.parts", [3]);
    assert_eq!(all(&client, "p.parts").len(), 5, "two runs never overwrite each other");
    assert_eq!(read_new::run(&client)?.rows_read(), 2);
    client.write_files("p.parts", [("notes.txt", "no rows")], WriteMode::Append)?;
    assert_eq!(read_new::run(&client)?.rows_read(), 0);
    assert_eq!(ids(&client, "p.out"), [1, 2, 3, 3]);
    assert_fails(
        client.write_files("p.out", [("a", "x")], WriteMode::Append),
        ErrorKind::InvalidArgument,
        &["it is a table"],
    );
    Ok(())
}

#[test]
fn a_connection_is_a_folder_to_list_and_seek_in() -> Result<()> {
    #[transform_df(share = Connection("ops.share"), out = Output("p.out"))]
    fn tail(share: TransformConnection) -> Result<DataFrame> {
        let files = share.filesystem();
        assert_eq!(
            files.ls("")?.iter().map(|entry| (entry.name(), entry.is_dir)).collect::<Vec<_>>(),
            [("sub", true)]
        );
        assert_fails(files.ls("absent"), ErrorKind::NotFound, &["no folder"]);
        assert_fails(files.read("../secret"), ErrorKind::InvalidArgument, &["leaves"]);
        let (mut file, mut end) = (files.open("sub/huge.bin")?, String::new());
        file.seek(SeekFrom::End(-3))?;
        file.read_to_string(&mut end)?;
        Ok(df!("end" => [end])?)
    }
    let project = Project::new();
    project.write("secret", "");
    project.write("share/sub/huge.bin", "");
    // Sparse, and too large to have been read whole.
    let mut huge = std::fs::File::options().write(true).open(project.path("share/sub/huge.bin"))?;
    huge.seek(SeekFrom::Start(1 << 36))?;
    huge.write_all(b"end")?;

    let client = client();
    assert_fails(tail::run(&client), ErrorKind::NotFound, &["`ops.share`", "[connections]"]);
    assert_fails(
        tail::run(&client.with_connection("ops.share", project.path("unmounted"))?),
        ErrorKind::NotFound,
        &["no folder at", "unmounted"],
    );
    tail::run(&client.with_connection("ops.share", project.path("share"))?)?;
    assert_same(&client.read("p.out")?, &df!("end" => ["end"])?);
    Ok(())
}

#[test]
fn a_connection_is_named_in_the_settings_and_always_runs() {
    let project = Project::new();
    project.write("lakeform.toml", "[connections]\n\"extra.share\" = \"inbox\"\n");
    assert_mentions(&project.ok("status listing"), &["refused", "no folder at"]);
    project.write("inbox/a.txt", "");
    assert_eq!(project.build("listing"), "listing=built");
    assert_mentions(&project.ok("build listing"), &["it reads a connection", "extra.listing unchanged"]);
    project.write("lakeform.toml", "[connections]\nextra.share = \"inbox\"\n");
    project.run("build listing").failed(2, &["line 2", "needs its quotes"]);
}

#[test]
pub fn any_unicode_name_hits_its_own_file() -> Result<()> {
    let client = client();
    let names =
        ["\"quoted\" a\\b;=.txt", "100%25 +[x]*.txt", "a", "a#b?.txt", "d #?%/日本語🦀", "e\u{301}", "é"];
    put(&client, "p.files", &names, WriteMode::Replace);
    assert_eq!(all(&client, "p.files"), names);
    let files = client.view("p.files")?.filesystem();
    for name in names {
        assert_eq!(files.read(name)?, format!("bytes of {name}").into_bytes());
    }
    put(&client, "p.files", &["a"], WriteMode::Replace);
    assert_eq!(all(&client, "p.files"), ["a"]);
    Ok(())
}

#[test]
fn the_same_files_again_are_no_change() -> Result<()> {
    let client = client();
    put(&client, "p.files", &["a"], WriteMode::Replace);
    assert!(!client.write_files("p.files", [("a", "bytes of a")], WriteMode::Replace)?.changed);
    Ok(())
}

#[test]
#[cfg(target_os = "linux")]
fn a_stray_link_or_name_does_not_fail_a_listing() -> Result<()> {
    use std::os::unix::ffi::OsStrExt;
    let project = Project::new();
    project.write("lakeform.toml", "[connections]\n\"extra.share\" = \"inbox\"\n");
    project.write("inbox/a.png", "");
    std::os::unix::fs::symlink("nowhere", project.path("inbox/.#lock"))?;
    std::fs::write(project.path("inbox").join(std::ffi::OsStr::from_bytes(b"caf\xe9")), "")?;
    project.ok("build listing");
    assert_eq!(project.sql("SELECT * FROM 'extra.listing'"), "path\na.png\ncaf\u{fffd}\n");
    project.run("import p.files inbox --files").failed(1, &["not Unicode"]);
    Ok(())
}
