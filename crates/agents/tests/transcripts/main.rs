//! Tests of the transcript parsers, on small made-up transcripts.
#![cfg(test)]

mod branches;
mod claude;
mod codex;
mod copilot;
mod damage;
mod limits;
mod pi;
mod properties;
mod queue;
mod reading;
mod words;
