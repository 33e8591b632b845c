//! What a repository cannot hold: what the person wanted, what they turned down, and what was left undone.
//!
//! A [`Distillate`] is a session without its tool output and its routine, and a [`Brief`] is one page of quotes
//! from that. No model is involved, the same transcript always gives the same text, and everything cites its line.

mod actions;
mod brief;
mod cues;
mod distillate;
mod grind;
mod item;
mod markdown;
mod pastes;

pub use brief::{Brief, DEFAULT_BRIEF_BYTES, Fact, Quoted};
pub use distillate::Distillate;
pub use item::{Content, Deed, Grind, Item, Place, Verb};
pub use markdown::grind_summary;
