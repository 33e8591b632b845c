//! The SQLite catalog of an xscriptd archive: its schema, every write to it, and the reads that the writer
//! and the query crate share.
//!
//! The catalog is derived from the store and can be deleted at any time. A [`Catalog`] reads;
//! [`Catalog::write`] lends a [`Writer`] for one transaction, and brings the sessions that it touched up to
//! date before it commits. [`Content`] streams the bytes of a version.

mod activity;
mod ancestry;
mod briefs;
mod concerns;
mod connection;
mod content;
mod error;
mod export;
mod files;
mod fulltext;
mod highlighter;
mod meta;
mod mirroring;
mod objects;
mod packed;
mod parses;
mod passages;
mod replay;
mod roles;
mod rows;
mod session_update;
mod sessions;
mod usage;
mod vacuum;
mod words;
mod writer;

pub use activity::{Activity, Counted};
pub use ancestry::Ancestor;
pub use briefs::{Basis, BriefLine, Evidence, ModelBrief, Support};
pub use connection::{Catalog, Snapshot};
pub use content::{Content, Extent};
pub use error::Error;
pub use files::{ArchivedFile, Left, Place, PlaceState, Version};
pub use fulltext::{Match, Matches};
pub use highlighter::Highlighter;
pub use meta::Fact;
pub use objects::ObjectHealth;
pub use parses::{Findings, Progress, Unparsed};
pub use passages::{Kind, Label, Passage, PassageId};
pub use sessions::{SessionKey, SessionRow, State};
pub use usage::{ObjectUse, Usage};
pub use words::Query;
pub use writer::Writer;
