//! Claude Code.

pub(crate) mod files;
mod prompts;
pub(crate) mod records;
mod replay;
mod results;
pub(crate) mod rewinds;
