//! A file that has to be read.

use std::path::PathBuf;

use xscript_agents::Found;

#[derive(Clone, Debug)]
pub struct Pending {
    pub found: Box<Found>,
    /// About how many bytes that will take.
    pub cost: u64,
    /// If it turns out to need a read of more bytes than this from its start, it is deferred instead.
    pub read_limit: u64,
    /// Its root; `None` for a file from a backup, whose place is not recorded.
    pub(crate) root: Option<PathBuf>,
    pub(crate) reason: Reason,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reason {
    New,
    Changed,
    /// It looks unchanged, and is due for a comparison of every byte.
    Unconfirmed,
    /// `restore` has just written it, with gaps.
    Salvaged,
}

impl Pending {
    pub(crate) fn whole(found: Box<Found>, root: Option<PathBuf>, reason: Reason) -> Pending {
        // Transcripts shrink to about a tenth.
        let cost = found.metadata.len().saturating_mul(if found.identity.compressed { 10 } else { 1 });
        Pending { found, cost, read_limit: u64::MAX, root, reason }
    }

    /// Whether it is only to be checked again, so that nothing is known to be unarchived.
    pub fn is_recheck(&self) -> bool {
        self.reason == Reason::Unconfirmed
    }
}
