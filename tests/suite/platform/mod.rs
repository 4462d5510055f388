//! The platform store and `serve`. A test that guards against a known weak spot of the vendor's
//! Python layer says which behaviour in its name.

mod commands;
pub mod conformance;
mod credentials;
mod faults;
mod in_a_build;
#[cfg(target_os = "linux")]
mod limits;
mod peers;
mod serve;
mod uncertain;
