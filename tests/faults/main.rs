//! What the archive survives: rewritten sources, crashes, damage and concurrent use.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

#[path = "../harness/mod.rs"]
mod harness;

mod catalog;
mod compaction;
mod concurrency;
mod crashes;
mod erasure;
mod forget;
mod growth;
mod import;
mod index;
mod journal_damage;
mod loss;
mod model;
mod object_damage;
mod oddities;
mod other_builds;
mod rewrites;
mod rot;
mod stored;
mod unreadable;
mod upkeep;
