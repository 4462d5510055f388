//! `transaction_limit` on an input that is rewritten.

use super::editable;
use crate::support::*;

#[test]
fn each_commit_is_seen_or_the_run_is_refused() {
    let project = editable();
    let client = project.client();
    project.build("each_state");
    overwrite(&client, "c.x", [4]);
    append(&client, "c.x", [5]);
    project.ok("compact c.x");
    overwrite(&client, "c.x", [6]);
    overwrite(&client, "c.x", [7]);
    project.ok("rollback c.x");
    overwrite(&client, "c.x", [8]);
    project.build("each_state");
    assert_eq!(ids_in_order(&client, "c.states"), [1, 2, 3, 4, 4, 5, 6, 8]);

    (9..11).for_each(|id| overwrite(&client, "c.x", [id]));
    project.ok("vacuum --older-than 0s");
    project.run("build each_state").failed(1, &["`transaction_limit`", "a vacuum has expired"]);
}
