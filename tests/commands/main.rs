//! Each command, through the real binary and real files.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

#[path = "../harness/mod.rs"]
mod harness;

mod config;
mod daemon;
mod exclusions;
mod install;
mod list;
mod query;
mod restore;
mod restore_codex;
mod scenes;
mod status;
mod sync;
mod unprivileged;
