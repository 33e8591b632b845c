//! What a client's own cleanup is about to delete.

use std::collections::HashSet;
use std::time::{Duration, SystemTime};

pub(crate) const DAY: Duration = Duration::from_secs(24 * 60 * 60);
const NOTICE_DAYS: u32 = 7;

/// The outlook for some transcripts of one root.
#[derive(Debug, Default)]
pub struct Cleanup {
    /// After how many idle days the client deletes a session, if it ever does.
    pub period_days: Option<u32>,
    /// The ids of the sessions that it will take within seven days.
    pub due: HashSet<String>,
}

/// Where a client's settings may be read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    /// Not in projects' folders, which the daemon's own process never opens.
    Roots,
    Projects,
}

/// Whether a period that began at `start` is over, or will be within seven days.
pub(crate) fn ends_soon(start: SystemTime, period: Duration) -> bool {
    start.elapsed().unwrap_or_default() + DAY * NOTICE_DAYS >= period
}
