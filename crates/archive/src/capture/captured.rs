//! What a capture has done.

use std::path::PathBuf;

use crate::Problem;

#[derive(Debug, Default)]
pub struct Captured {
    /// Files of which something new was archived.
    pub files: u64,
    /// Files that the archive turned out to hold already.
    pub recognised: u64,
    /// Files of a backup that are forgotten or excluded.
    pub left_out: u64,
    /// Damaged versions that a backup has made whole.
    pub mended: u64,
    /// Files that shrank or were rewritten, and so began a new version.
    pub rewritten: u64,
    /// The new bytes of those files.
    pub bytes: u64,
    /// The bytes that were left out, because they were written in an excluded project.
    pub withheld: u64,
    /// What they take in the store.
    pub stored_bytes: u64,
    pub problems: Vec<Problem>,
    /// Files that were over their [`crate::Pending::read_limit`], with their lengths.
    pub deferred: Vec<(PathBuf, u64)>,
}

impl Captured {
    pub(crate) fn add(&mut self, other: Captured) {
        self.files += other.files;
        self.recognised += other.recognised;
        self.left_out += other.left_out;
        self.mended += other.mended;
        self.rewritten += other.rewritten;
        self.bytes += other.bytes;
        self.withheld += other.withheld;
        self.stored_bytes += other.stored_bytes;
        self.problems.extend(other.problems);
        self.deferred.extend(other.deferred);
    }
}
