//! Notices memory that a large job has left behind.
//!
//! glibc keeps freed memory that lies below any still in use, and only unsafe code can ask for that back.

/// What a daemon that has done nothing yet may hold.
const FRESH_KILOBYTES: u64 = 3000;
/// Less than this is not worth starting again for.
const SLACK_KILOBYTES: u64 = 1000;

pub(crate) struct Heap {
    /// The size at rest; `None` until the first rest of a renewed daemon.
    baseline: Option<u64>,
    /// A renewal resets the timers, so one may follow another only once upkeep has had its turn.
    pub(crate) may_be_renewed: bool,
}

fn kilobytes() -> Option<u64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    status.lines().find_map(|line| line.strip_prefix("RssAnon:")?.split_whitespace().next()?.parse().ok())
}

impl Heap {
    pub(crate) fn new(is_renewed: bool) -> Heap {
        Heap { baseline: (!is_renewed).then_some(FRESH_KILOBYTES), may_be_renewed: !is_renewed }
    }

    /// To be asked at rest. It says yes once, and then not until after the next upkeep.
    pub(crate) fn is_bloated(&mut self) -> bool {
        let has_grown =
            kilobytes().is_some_and(|now| now > *self.baseline.get_or_insert(now) + SLACK_KILOBYTES);
        has_grown && std::mem::take(&mut self.may_be_renewed)
    }
}
