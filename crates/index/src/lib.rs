//! What has been understood of the transcripts in an xscriptd archive: sessions, the best version of each file, text to
//! search and things to count.
//!
//! The index is a file of its own, derived from the catalog and the store, and can be deleted at any time. It follows
//! the catalog by a cursor and may lag, so capture never waits for it. Which sessions exist, and in what state, is
//! always answered as of the catalog; only what parsing finds comes later.

mod activity;
mod ancestry;
mod audit;
mod authorship;
mod blocks;
mod describe;
mod erasure;
mod extract;
mod files;
mod follow;
mod fulltext;
mod highlighter;
mod index;
mod notes;
mod packed;
mod parses;
mod parsing;
mod passages;
pub mod projects;
mod session_key;
mod sessions;
mod state;
mod words;
mod work;
mod writer;

pub use activity::{Activity, Counted, Turns};
pub use ancestry::{Ancestor, Base};
pub use authorship::{Committed, Done, Edit};
pub use files::{IndexedFile, Reading};
pub use fulltext::{Absent, Match, Matches, Scored};
pub use highlighter::Highlighter;
pub use index::Index;
pub use notes::{Seen, Watcher, by_the_rules};
pub use parses::{Findings, Unparsed};
pub use parsing::Parsing;
pub use passages::{Kind, Label, Passage, PassageId};
pub use session_key::SessionKey;
pub use sessions::SessionRow;
pub use state::{Displaced, Source, State};
pub use words::Query;
pub use work::{LineDigest, file_name};
pub use xscript_catalog::Error;
