//! Notes, and the entries that make and change them.
//!
//! An [`Entry`] adds a note, weighs it, joins it to another, closes or reopens it, or says how far a model has read.
//! Entries are only ever added, on any number of machines, and [`fold`] gives the same notes for any order of them.

mod brief;
mod entry;
mod fold;
mod id;
mod kept;
mod statement;

pub use brief::{Basis, BriefLine, Evidence, ModelBrief, Support, title_in};
pub use entry::{Author, Change, Closing, Entry, Proof, Reach, Reading, read_entries, write_entries};
pub use fold::{Closure, Filed, Folded, Ledger, Review, Weight, fold};
pub use id::NoteId;
pub use kept::{brief_name, entries_in, ledger_name};
pub use statement::{Form, Kind, Quote, Statement};
