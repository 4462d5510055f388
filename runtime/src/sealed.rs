//! Keeps other crates from implementing or calling a trait's hidden method, so that it can change.

/// An argument that only this crate can name.
pub struct Sealed;
