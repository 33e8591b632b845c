//! Copies source files into the store. It never parses them.

mod batch;
mod captured;
mod plan;
mod rounds;
mod rows;
mod source;

pub use captured::Captured;
pub(crate) use plan::is_prefix_of;
pub(crate) use rounds::{capture, capture_in_order, sort_by_urgency};
pub(crate) use source::Source;
