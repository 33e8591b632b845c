//! Compares the source folders with the catalog, and changes neither.

mod files;
mod streams;
mod surveyor;

pub use surveyor::Scope;
pub(crate) use surveyor::{Survey, Surveyor};
