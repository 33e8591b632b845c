//! The small file in which the daemon says how it is doing.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use xscript_store::{Duty, Store};

const FILE_NAME: &str = "daemon.json";
pub const INTERVAL: Duration = Duration::from_secs(60);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Watching {
    Events,
    Polling,
    /// By polling, because the system refused a watch for this reason.
    FallenBack(String),
}

/// What a daemon last said. It means something only while the daemon's lock is held.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Heartbeat {
    pub pid: u32,
    pub version: String,
    pub started: Timestamp,
    pub beat: Timestamp,
    pub watching: Watching,
    /// The error that keeps some of its work from being done.
    pub trouble: Option<String>,
    pub out_of_room: bool,
}

impl Heartbeat {
    pub fn read(archive: &Path) -> Option<Heartbeat> {
        serde_json::from_slice(&std::fs::read(archive.join(FILE_NAME)).ok()?).ok()
    }

    pub fn of_running(archive: &Path) -> Option<Heartbeat> {
        if Store::open(archive).ok()?.is_locked(Duty::Daemon) { Heartbeat::read(archive) } else { None }
    }

    pub fn is_stale(&self) -> bool {
        Timestamp::now().duration_since(self.beat).as_secs() > 5 * INTERVAL.as_secs().cast_signed()
    }

    /// It is not synced: after a power cut there is no daemon to describe.
    pub fn write(&self, store: &Store, archive: &Path) -> io::Result<()> {
        let mut file = store.temporary().map_err(io::Error::other)?;
        file.write_all(&serde_json::to_vec(self)?)?;
        file.persist(archive.join(FILE_NAME))?;
        Ok(())
    }
}
