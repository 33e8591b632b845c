//! The SQLite catalog of an xscriptd archive: what the journal says, and which object holds which chunk.
//!
//! It is derived from the store and can be deleted at any time. A [`Catalog`] reads; [`Catalog::write`] lends a
//! [`Writer`] for one transaction. [`Content`] streams the bytes of a version. Nothing here parses a transcript: the
//! index does, and learns what is new from [`Catalog::changes`].

mod catalog;
mod changes;
mod concerns;
mod content;
mod database;
mod error;
mod export;
mod files;
mod markers;
mod meta;
mod mirroring;
mod objects;
mod pack_order;
mod replay;
mod roles;
mod rows;
mod usage;
mod writer;

pub use catalog::Catalog;
pub use changes::Change;
pub use content::{Content, Extent, extent_records};
pub use database::{Access, Database, Schema, Snapshot};
pub use error::Error;
pub use files::{ArchivedFile, Place, PlaceState, Version, Weight};
pub use meta::Fact;
pub use objects::ObjectHealth;
pub use rows::Columns;
pub use usage::{ObjectUse, Usage};
pub use writer::Writer;
