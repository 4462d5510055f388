//! Column scripts and Spark's expressions.

mod recorded;
mod scripts;
