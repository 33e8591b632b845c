//! The bytes of an xscriptd archive. `docs/format.md` describes them.
//!
//! A [`Store`] is a folder of immutable objects and a [`Journal`]. An object is a pack of many chunks or one
//! loose chunk, and a chunk is named by its [`Hash`]. The journal's [`Record`]s say which chunks make up which
//! version of which file.
//!
//! A write takes three steps, in this order: [`Stage`] writes objects to temporary files with no lock held,
//! [`Store::publish`] moves them into place, and [`Journal::append`] refers to them. The last two need the
//! [`CommitLock`]. [`Unpacker`] reads chunks back and checks each hash.
//!
//! A read has three ways of giving nothing, which are never confused: the file is absent, it is damaged (both a
//! [`Condition`]), or it is [`Unreadable`], which is an error.

mod chunker;
mod decoded;
pub mod disk;
pub mod durable;
mod error;
mod hash;
mod incidents;
mod journal;
mod lock;
mod object;
mod pack;
mod parity;
mod runs;
mod set_aside;
mod spill;
mod stage;
mod store;
mod stored;
mod token;
mod unpacker;
mod unused;

pub use chunker::{Chunker, Packing, SMALLEST_CUT};
pub use error::{Context, Error, Unreadable};
pub use hash::{Chunk, Hash};
pub use incidents::Incidents;
pub use journal::record::{
    CHUNKS_PER_LINE, Cause, Check, Coding, Departure, FileKey, Left, Millis, Record, Sighting, Stamp,
    Tombstone, VersionId, VersionInfo,
};
pub use journal::{Checkpoint, Damage, Entry, Journal, Position};
pub use lock::{CommitLock, Duty, Lock};
pub use object::{Members, ObjectId};
pub use pack::Effort;
pub use runs::{Crew, Runs};
pub use set_aside::{Remains, SetAside};
pub use stage::{Choice, Filled, Stage, Staged};
pub use store::{FORMAT, Reserve, Room, Store};
pub use stored::Condition;
pub use unpacker::Unpacker;
pub use unused::Unused;

/// The most that one chunk holds. A longer append is cut by content at once.
pub const LARGEST_CHUNK: usize = 1 << 20;

/// The most that one pack holds before compression.
pub const PACK_BYTES: usize = 16 << 20;
