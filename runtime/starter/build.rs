//! Tells the program whether it comes from a published package, whose source may be gone when it runs.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(packaged)");
    // `cargo package` keeps the first form of the manifest under this name.
    if std::path::Path::new("Cargo.toml.orig").exists() {
        println!("cargo::rustc-cfg=packaged");
    }
}
