//! What the archive survives: rewritten sources, crashes, damage and concurrent use.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

#[path = "../harness/mod.rs"]
mod harness;

mod catalog;
mod compaction;
mod concurrency;
mod crashes;
mod forget;
mod import;
mod journal_damage;
mod model;
mod object_damage;
mod oddities;
mod rewrites;
mod stored;
mod upkeep;
