//! What a daemon is started with, and how it ends.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use xscript_agents::Root;
use xscript_setup::Flags;

pub struct Options {
    pub flags: Flags,
    pub roots: Vec<Root>,
    pub events: bool,
    /// How long after the start upkeep may begin, and how often it is considered.
    pub upkeep_interval: Duration,
    pub push_interval: Duration,
    /// A push is stopped after this long without progress.
    pub longest_stall: Duration,
    pub program: PathBuf,
    pub arguments: Vec<OsString>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Stopped,
    /// A new program that runs is at [`Options::program`], and should take this one's place.
    Upgraded,
}
