//! Pi.

pub(crate) mod files;
pub(crate) mod records;
