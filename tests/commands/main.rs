//! Each command, through the real binary and real files.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

#[path = "../harness/mod.rs"]
mod harness;

mod alerts;
mod best_version;
mod blocks;
mod citations;
mod client_habits;
mod compare;
mod config;
mod connect;
mod copilot;
mod daemon;
mod distill;
mod exclusions;
mod export;
mod first_steps;
mod fixes;
mod frozen;
mod gemini;
mod handoff;
mod install;
mod lapses;
mod list;
mod many_briefs;
mod mcp;
mod mcp_protocol;
mod model_brief;
mod notes;
mod odd_places;
mod opencode;
mod overview;
mod projects;
mod query;
mod released;
mod repository;
mod restore;
mod restore_codex;
mod roots;
mod scenes;
mod script;
mod search;
mod secrets;
mod serve;
mod serve_finding;
mod serve_reading;
mod show;
mod stats;
mod status;
mod sync;
mod trace;
mod unprivileged;
mod why;
