//! The Codex CLI.

pub(crate) mod files;
pub(crate) mod picker;
pub(crate) mod records;
