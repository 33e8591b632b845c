//! What the journal says.

use std::fmt;
use std::fs::Metadata;
use std::hash::{BuildHasher, RandomState};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use crate::{Chunk, Hash};

/// The most chunks in one [`Record::Chunks`], which bounds what one damaged line costs.
pub const CHUNKS_PER_LINE: usize = 32;

/// Milliseconds since 1970.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Millis(pub i64);

impl Millis {
    pub fn now() -> Millis {
        let since = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default();
        Millis(since.as_millis().try_into().unwrap_or(i64::MAX))
    }
}

/// Which file something is about, wherever the file lies.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FileKey {
    pub agent: String,
    /// The session's id; empty for a file of no session.
    pub session: String,
    pub name: String,
}

impl FileKey {
    /// Whether xscriptd wrote it, and not an agent: a session's ledger, or a brief that an earlier release kept.
    pub fn is_own(&self) -> bool {
        !self.session.is_empty() && self.name.starts_with("xscriptd/brief")
    }
}

/// The random name of a version. The byte at each offset of a version never changes; it can only grow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct VersionId(pub i64);

impl VersionId {
    /// Reads what it prints.
    pub fn parse(text: &str) -> Option<VersionId> {
        i64::from_str_radix(text, 16).ok().map(VersionId)
    }

    pub fn random() -> VersionId {
        // The keys of this hasher come from the operating system.
        VersionId((RandomState::new().hash_one(SystemTime::now()) >> 1).cast_signed())
    }

    /// The name of the version that replaces this one with `bytes`. A second attempt after a crash gets the
    /// same name, and so completes what the first began.
    #[must_use]
    pub fn successor(self, bytes: &[u8]) -> VersionId {
        let [a, b, c, d, e, f, g, h, ..] = Hash::of(bytes).0;
        VersionId((self.0.rotate_left(1) ^ i64::from_le_bytes([a, b, c, d, e, f, g, h])) & i64::MAX)
    }
}

impl fmt::Display for VersionId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:016x}", self.0)
    }
}

/// Gives an enum the words by which the journal and the catalog know its values.
macro_rules! worded {
    ($(#[$about:meta])* $name:ident { $($(#[$doc:meta])* $variant:ident = $word:literal,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$doc])* $variant,)* }

        impl $name {
            pub fn word(self) -> &'static str {
                match self { $($name::$variant => $word,)* }
            }

            pub fn from_word(word: &str) -> Option<$name> {
                match word { $($word => Some($name::$variant),)* _ => None }
            }
        }
    };
}

worded! {
    Cause {
        First = "first",
        Shrank = "shrank",
        /// Earlier bytes changed in place.
        Rewritten = "rewritten",
        /// Another file took its name, or it came back changed.
        Replaced = "replaced",
        /// A different file with the same identity lies elsewhere.
        SecondCopy = "second-copy",
        Imported = "imported",
        /// A version from another machine went on here.
        Continued = "continued",
        /// `restore` wrote it in place of a damaged version, with NUL bytes for what was lost.
        Salvaged = "salvaged",
    }
}

worded! {
    /// How sure it is that a file on disk equals the version that it was seen to hold.
    Check {
        /// Reading stopped before the end of the file.
        Partial = "partial",
        /// An edit may have gone unseen, behind an append or within one tick of the clock.
        Likely = "likely",
        /// Every byte was compared.
        Whole = "whole",
    }
}

worded! {
    Coding {
        Plain = "plain",
        /// Through zstd.
        Decoded = "decoded",
    }
}

impl Coding {
    /// The path that suits what was read from a file at `path`.
    pub fn content_path(self, path: &Path) -> PathBuf {
        match self {
            Coding::Plain => path.to_owned(),
            Coding::Decoded => path.with_extension(""),
        }
    }
}

worded! {
    Departure {
        Gone = "gone",
        Moved = "moved",
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    /// The size on disk, which for a compressed file is not the size of its content.
    pub length: u64,
    /// Nanoseconds since 1970.
    pub mtime: i64,
    /// Nanoseconds since 1970.
    pub ctime: i64,
    /// Only a hint: inodes are reused.
    pub inode: i64,
}

impl From<&Metadata> for Stamp {
    fn from(metadata: &Metadata) -> Stamp {
        let nanoseconds =
            |seconds: i64, fraction| seconds.saturating_mul(1_000_000_000).saturating_add(fraction);
        Stamp {
            length: metadata.len(),
            mtime: nanoseconds(metadata.mtime(), metadata.mtime_nsec()),
            ctime: nanoseconds(metadata.ctime(), metadata.ctime_nsec()),
            inode: metadata.ino().cast_signed(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct VersionInfo {
    pub id: VersionId,
    pub file: FileKey,
    pub size: u64,
    /// When it was first archived. This orders the versions of a file.
    pub born: Millis,
    /// When a source file last held it; zero if none has.
    pub seen: Millis,
    /// That file's mtime, in nanoseconds.
    pub mtime: i64,
    /// Where its bytes belong within a root.
    pub path: PathBuf,
    pub cause: Cause,
    /// The machine that archived it first.
    pub machine: String,
    /// The folder of a remote that it was pulled from. Only a pull from there makes it grow.
    pub pulled_from: Option<String>,
}

/// A source file was found to hold the first `size` bytes of a version.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Sighting {
    pub version: VersionId,
    pub file: FileKey,
    pub size: u64,
    pub at: Millis,
    pub root: PathBuf,
    /// The path within it.
    pub path: PathBuf,
    /// The file's metadata from before it was read.
    pub stamp: Stamp,
    pub check: Check,
    pub coding: Coding,
}

impl Sighting {
    /// The path that suits the version's bytes: without `.zst` if they were decoded.
    pub fn content_path(&self) -> PathBuf {
        self.coding.content_path(&self.path)
    }
}

/// A source file is no longer at a path.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Left {
    pub file: FileKey,
    pub how: Departure,
    pub at: Millis,
    pub root: PathBuf,
    /// The path within it.
    pub path: PathBuf,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Tombstone {
    Session {
        agent: String,
        session: String,
    },
    /// One file of no session.
    File(FileKey),
    /// One version of a file that stays.
    Version(VersionId),
}

/// One line of the journal. Each makes sense without the others, so any prefix of a commit is consistent.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Record {
    Version(VersionInfo),
    /// These chunks, in order, are the bytes of a version from an offset on. They replace the chunks that
    /// ended within that range.
    Chunks {
        version: VersionId,
        offset: u64,
        /// At most [`CHUNKS_PER_LINE`].
        chunks: Vec<Chunk>,
    },
    Seen(Sighting),
    Left(Left),
    /// Something was removed on purpose and must not come back.
    Forgotten(Tombstone),
    /// The bytes of everything forgotten so far have been erased.
    Erased,
}

impl Record {
    pub fn version(&self) -> Option<VersionId> {
        match self {
            Record::Version(info) => Some(info.id),
            Record::Chunks { version, .. } => Some(*version),
            Record::Seen(sighting) => Some(sighting.version),
            Record::Left(_) | Record::Forgotten(_) | Record::Erased => None,
        }
    }
}
