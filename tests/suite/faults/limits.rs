//! Input past a stated limit is refused by name, by a process that may not take much memory or processor time.

use std::process::Command;

use super::*;

/// Threads' stacks count towards it, untouched as they are.
const CAP_KIB: u64 = 2 << 20;

fn assert_refused(project: &Project, arguments: &[&str], phrase: &str) {
    let mut capped = Command::new("sh");
    capped
        .args(["-c", &format!("ulimit -d {CAP_KIB} && ulimit -t 60 && exec \"$@\""), "sh", PIPELINE])
        .args(arguments);
    let ended = Finished::of(capped.current_dir(project.path("")).env_clear().env("POLARS_MAX_THREADS", "2"));
    assert!(
        matches!(ended.code, Some(1 | 2)) && ended.stderr.contains(phrase),
        "{:.300}: {:.600}",
        format!("{arguments:?}"),
        format!("{ended:?}")
    );
}

/// It takes no space, and is larger than the cap.
fn huge_file(project: &Project, name: &str, start: &[u8]) {
    project.write(name, start);
    std::fs::File::options().write(true).open(project.path(name)).unwrap().set_len(8 << 30).unwrap();
}

#[test]
fn files_to_import() {
    let (project, long) = (Project::new(), "x".repeat(130 << 20));
    let keys = (0..10_001).map(|key| format!("{{\"k{key}\":1}}\n")).collect();
    for (name, content, phrase) in [
        ("header.csv", "x".repeat(2 << 20), "1 MiB"),
        ("columns.csv", "a,".repeat(10_001), "10000 columns"),
        ("row.csv", format!("a\n{long}\n"), "64 MiB"),
        ("object.json", format!("{{\"a\":\"{long}\"}}"), "64 MiB"),
        ("deep.json", "{\"a\":".repeat(100_000), "deep"),
        ("keys.jsonl", keys, "keys"),
    ] {
        project.write(name, content);
        assert_refused(&project, &["import", "p.t", name], phrase);
    }
    huge_file(&project, "book.xlsx", b"PK\x03\x04");
    assert_refused(&project, &["import", "p.t", "book.xlsx"], "100 MiB");
    huge_file(&project, "line.csv", b"a,b");
    assert_refused(&project, &["import", "p.t", "line.csv"], "1 MiB");
}

#[test]
fn queries_scripts_and_settings() {
    let project = Project::new();
    append(&project.client(), "p.t", [1]);
    for deep in
        [format!("{}1{}", "(".repeat(20_000), ")".repeat(20_000)), format!("1{}", "+1".repeat(20_000))]
    {
        assert_refused(&project, &["sql", &format!("SELECT {deep} FROM 'p.t'")], "nest");
        project.write("script", format!("addrep,a,{deep}"));
        assert_refused(&project, &["show", "p.t", "--apply", "script"], "100");
    }
    project.write("script", "drop,a\n".repeat(5001));
    assert_refused(&project, &["show", "p.t", "--apply", "script"], "steps");
    huge_file(&project, "script", b"");
    assert_refused(&project, &["show", "p.t", "--apply", "script"], "1 MiB");
    assert_refused(&project, &["show", &format!("p.{}", "t".repeat(101))], "100");
    huge_file(&project, "lakeform.toml", b"");
    assert_refused(&project, &["ls"], "1 MiB");
}
