//! Pi.

pub(crate) mod files;
pub(crate) mod records;
pub(crate) mod tree;
