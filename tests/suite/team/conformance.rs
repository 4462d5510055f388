//! The tests of a lake in a folder, run again on PostgreSQL.

use std::process::Command;

use super::*;

/// Each picks the tests whose names have it.
const FILTERS: &[&str] = &[
    "model_based::",
    "faults::kills::",
    "faults::together::",
    "operate::branches::",
    "operate::rollback::",
    "changes::backfill::",
];

#[test]
#[ignore = "needs PostgreSQL"]
fn the_conformance_model_based_and_fault_tests_pass() {
    let team = Team::start();
    let mut suite = Command::new(std::env::current_exe().unwrap());
    let long_forms = std::env::vars()
        .filter(|(name, _)| ["LAKEFORM_FAULTS", "LAKEFORM_SEEDS", "PROPTEST_CASES"].contains(&name.as_str()));
    suite.env_clear().env("DB_PASSWORD", PASSWORD);
    suite.envs([("LAKEFORM_SEEDS", "2"), ("PROPTEST_CASES", "12")]).envs(long_forms);
    suite.env("PATH", "/usr/bin:/bin").env("POLARS_TEMP_DIR", team.home.path("polars"));
    suite.env("LAKEFORM_TEST_POSTGRES", team.url()).env("LAKEFORM_TEST_STORAGE", team.storage());
    suite.args(["--skip", "platform::"]).args(crate::platform::conformance::TESTS).args(FILTERS);
    let report = Finished::of(&mut suite).succeeded();
    assert_mentions(&report, &[crate::platform::conformance::TESTS, FILTERS].concat());
    let lakes: usize =
        team.server.sql("SELECT count(*) FROM pg_tables WHERE tablename = 'heads'").trim().parse().unwrap();
    assert!(lakes > crate::platform::conformance::TESTS.len(), "only {lakes} lakes were in PostgreSQL");
}
