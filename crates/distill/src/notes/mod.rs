//! The notes that rules take of a session. They quote and never rewrite, and leave out what they are unsure of.

mod choices;
mod exchange;
mod intent;
mod note;
mod objections;
mod open;
mod prose;
mod taker;
mod terms;
mod todos;
mod wording;

pub(crate) use self::note::PASSING;
pub use self::note::{Kind, Note, Quote, RULES};
pub(crate) use self::taker::Taker;
pub(crate) use self::terms::Terms;

/// Raised whenever the same transcript would give other notes.
pub(crate) const RULES_VERSION: u32 = 1;
