//! SIGKILL, Ctrl-C and SIGTERM at random moments, on one lake that goes on growing.

use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};
use std::time::Instant;

use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::*;

#[test]
fn at_random_moments() {
    let (project, mut random) = (Project::new(), TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]));
    let (wanted, mut kills, mut after_commit) = (if is_thorough() { 1000 } else { 35 }, [0; 7], 0);
    write_batch(&project, 0);
    project.ok(IMPORT);
    let mut before = contents(&project);
    for batch in 1.. {
        write_batch(&project, batch);
        for (line, count) in
            [IMPORT, UPSERT, MERGE, COMPACT, DELETE, BUILD, VACUUM].into_iter().zip(&mut kills)
        {
            let (rehearsal, started) = (copy_of(&project), Instant::now());
            rehearsal.ok(line);
            let (duration, after) = (started.elapsed(), contents(&rehearsal));

            let mut command = project.command(&line.split(' ').collect::<Vec<_>>());
            let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            std::thread::sleep(duration.mul_f64(random.random_range(0.0..1.0)));
            match ["KILL", "KILL", "INT", "TERM"][random.random_range(0..4)] {
                "KILL" => child.kill().unwrap(),
                signal => {
                    _ = Finished::of(
                        Command::new("sh").args(["-c", &format!("kill -{signal} {}", child.id())]),
                    )
                }
            }
            let (status, found) = (child.wait().unwrap(), contents(&project));
            assert!(
                found == after || (found == before && !status.success()),
                "{line} in batch {batch} left {found:?}"
            );
            assert!(status.success() || status.signal().is_some(), "{line} in batch {batch}: {status}");
            *count += usize::from(!status.success());
            after_commit += usize::from(!status.success() && found != before);
            project.ok(line);
            before = contents(&project);
            assert_eq!(before, after, "{line} in batch {batch}");
        }
        if kills.iter().sum::<usize>() >= wanted {
            break;
        }
    }
    println!(
        "imports, upserts, merges, compactions, deletes, builds and vacuums killed: {kills:?}; after their commit: {after_commit}"
    );
    assert_sound(&project);
}
