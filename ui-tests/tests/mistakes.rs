//! Each file in `mistakes/` must fail to compile with the message beside it. After a deliberate
//! change, run with `TRYBUILD=overwrite` and review the `.stderr` files as user-facing text.

#[test]
fn each_mistake_gets_its_message() {
    trybuild::TestCases::new().compile_fail("mistakes/*.rs");
}
