//! How the daemon is doing.

use jiff::Timestamp;
use serde::Serialize;
use xscript_setup::Setup;

use crate::heartbeat::{Heartbeat, Watching};

#[derive(Serialize)]
pub struct Daemon {
    pub running: bool,
    /// The manager under which a service for this archive is installed.
    pub service: Option<String>,
    pub pid: Option<u32>,
    pub started: Option<Timestamp>,
    pub version: Option<String>,
    pub events: Option<bool>,
    #[serde(skip)]
    pub heartbeat: Option<Heartbeat>,
}

impl Daemon {
    pub(super) fn of(setup: &Setup, running: bool) -> Daemon {
        let heartbeat = if running { Heartbeat::read(&setup.settings.archive) } else { None };
        Daemon {
            running,
            service: setup.has_service().then(|| setup.service(None).0.to_string()),
            pid: heartbeat.as_ref().map(|heartbeat| heartbeat.pid),
            started: heartbeat.as_ref().map(|heartbeat| heartbeat.started),
            version: heartbeat.as_ref().map(|heartbeat| heartbeat.version.clone()),
            events: heartbeat.as_ref().map(|heartbeat| heartbeat.watching == Watching::Events),
            heartbeat,
        }
    }
}
