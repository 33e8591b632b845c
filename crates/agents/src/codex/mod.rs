//! The Codex CLI.

mod ancestry;
mod attachments;
mod exec_stream;
pub(crate) mod files;
mod messages;
mod outputs;
pub(crate) mod picker;
mod prompts;
pub(crate) mod records;
pub(crate) mod rollbacks;
mod script;
mod tools;
mod usage;
