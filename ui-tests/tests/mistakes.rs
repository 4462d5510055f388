//! Each file in `mistakes/` must fail to compile with the message beside it. After a deliberate
//! change, run with `TRYBUILD=overwrite` and review the `.stderr` files as user-facing text.

#[test]
fn each_mistake_gets_its_message() {
    trybuild::TestCases::new().compile_fail("mistakes/*.rs");
    // SAFETY: this is the binary's only test, so no other thread reads the environment.
    unsafe {
        std::env::set_var(
            "LAKEFORM_SCHEMA",
            concat!(env!("CARGO_MANIFEST_DIR"), "/with-schema/lakeform.schema"),
        )
    };
    trybuild::TestCases::new().compile_fail("with-schema/*.rs");
}
