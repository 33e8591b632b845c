//! What a repository cannot hold: what the person wanted, what they turned down, and what was left undone.
//!
//! A distillate is a session without its tool output and its routine, and a [`Brief`] is one page of notes on
//! that. Outside [`model`] no model is involved, and the same transcript always gives the same text. Everything cites
//! its line. Only a [`Distillate`], which holds every item, takes memory that grows with the prose.

mod actions;
mod brief;
pub mod compare;
mod cues;
mod distillate;
mod distiller;
mod grind;
pub mod handoff;
mod item;
mod markdown;
pub mod model;
mod notes;
pub mod overview;
mod pastes;
pub mod why;
mod window;

pub use brief::{Brief, DEFAULT_BRIEF_BYTES, Fact, Findings};
pub use distillate::{Distillate, write_json, write_markdown};
pub use item::{Content, Deed, Grind, Item, Place, Verb};
pub use markdown::grind_summary;
pub use notes::{Kind, Note, Quote, RULES};
