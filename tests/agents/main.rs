//! The promises that hold for every agent: each scene runs against each format that can have it.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

#[path = "../harness/mod.rs"]
mod harness;

#[macro_use]
mod formats;

mod client;
mod clients;
mod clock;
mod model;
mod route;
mod scenes;
