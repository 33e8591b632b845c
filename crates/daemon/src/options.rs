//! What a daemon is started with, and how it ends.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use xscript_archive::Settings;

pub struct Options {
    /// Whether to ask the system for file events.
    pub events: bool,
    /// How long after the start upkeep may begin, and how often it is considered.
    pub upkeep_interval: Duration,
    /// Called every second. Gives new settings when the configuration has changed.
    pub reload: Box<dyn FnMut() -> Option<Settings>>,
    /// The path that this process was started by.
    pub program: PathBuf,
    /// The arguments with which a new program there succeeds only if it could take this daemon's place.
    pub trial: Vec<OsString>,
}

/// Why a daemon has ended without an error.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Stopped,
    /// A new program that runs is at [`Options::program`], and should take this one's place.
    Upgraded,
}
