//! The attributes, their options, and the code that they generate.

mod bindings;
mod forms;
mod increments;
mod training;
