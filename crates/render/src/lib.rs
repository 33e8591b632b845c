//! Shows untrusted transcript text as HTML and Markdown, in which it can neither load nor run anything.
//!
//! It knows nothing of archives, so that `xscript-query` can offer exports. It has no stable API.

mod disarm;
mod document;
pub mod html;
mod markdown;
mod page;

pub use disarm::disarmed;
pub use document::{Document, Heading, INHERITED_PROMPT, Item, NoteList};
pub use markdown::Markdown;
pub use page::Page;
