//! Leaves the library empty in a release build, which does not use it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(for_development)");
    let is = |name, value| std::env::var(name).is_ok_and(|found| found == value);
    if is("PROFILE", "debug") && is("CARGO_CFG_TARGET_OS", "linux") {
        println!("cargo::rustc-cfg=for_development");
        // Otherwise each start looks up half a million of its own symbols.
        println!("cargo::rustc-link-arg=-Wl,-Bsymbolic");
    }
}
