//! The pages that are read back: of a session, a project, a week, or a line of code.
//!
//! A distillate is a session without its tool output and its routine. A [`Page`] lays out notes, which it gets from
//! `xscript-query` and never works out itself. No model is called here, and everything cites its line. Only a
//! [`Distillate`], which holds every item, takes memory that grows with the prose.

mod actions;
mod brief;
pub mod compare;
mod cues;
mod distillate;
mod distiller;
mod facts;
mod grind;
pub mod handoff;
mod item;
mod json;
mod markdown;
pub mod overview;
mod page;
mod pastes;
pub mod why;

pub use brief::{AsWritten, Brief, DEFAULT_BRIEF_BYTES, session_page};
pub use distillate::{Distillate, write_json, write_markdown};
pub use facts::Facts;
pub use item::{Content, Deed, Grind, Item, Place, Verb};
pub use json::{ClosedByJson, NoteJson};
pub use markdown::grind_summary;
pub use page::{Fitted, Line, Page, Section};
