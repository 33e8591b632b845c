//! What the archive survives: rewritten sources, crashes, damage and concurrent use.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

#[path = "../harness/mod.rs"]
mod harness;
