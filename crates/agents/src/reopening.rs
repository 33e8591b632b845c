//! Apps and extensions keep lists of their own, so a restored transcript alone may not appear in them.

use std::path::PathBuf;

/// What the person has to know about a restored session. It is empty for one from a terminal.
#[derive(Debug, Default)]
pub struct Reopening {
    /// What to do to see it there again, as a sentence.
    pub step: Option<String>,
    /// A file by which the app has given the session up to the client's cleanup.
    pub release_marker: Option<PathBuf>,
}
