use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::Command;

use super::*;

fn change_mode(project: &Project, mode: &str) {
    Finished::of(Command::new("chmod").args(["-R", mode]).arg(project.path(""))).succeeded();
}

#[test]
fn a_lake_that_cannot_be_written_is_read_and_refuses_writes() {
    for mut project in [built([0..3, 3..5]), Project::of_format(1)] {
        // Its last commit stays in the write-ahead log for as long as the client lives.
        let writer = project.client();
        let is_new = writer.read("app.users").is_err();
        if is_new {
            append(&writer, "app.events", [5]);
        }
        project.write("rows.csv", "id\n1\n");
        // The copy is where another user can reach it.
        project.change_code();
        change_mode(&project, "a+rX,a-w");
        let run = |line: &str| {
            let mut command = project.command(&line.split(' ').collect::<Vec<_>>());
            // No mode stops the superuser.
            if project.path("").metadata().unwrap().uid() == 0 {
                command.uid(65534).gid(65534);
            }
            Finished::of(&mut command)
        };
        let read = ["show app.events", "ls", "history", "status split", "audit", "vacuum --dry-run"].map(run);
        let written =
            ["import p.t rows.csv", "build split --force", "vacuum", "drop app.events", "branch create b"]
                .map(run);
        change_mode(&project, "u+w");
        assert_mentions(&read.map(Finished::succeeded)[0], &[if is_new { "6 rows" } else { "5 rows" }]);
        written.into_iter().for_each(|finished| drop(finished.failed(1, &["is read-only here"])));
    }
}
