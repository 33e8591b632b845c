//! Replication to a folder, through the real binary. `tests/system/s3.py` covers S3.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

#[path = "../harness/mod.rs"]
mod harness;

mod damage;
mod forget;
mod machines;
mod model;
mod notes;
mod push;
mod setup;
