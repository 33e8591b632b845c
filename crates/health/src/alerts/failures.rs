//! systemd runs this each time that the daemon has ended, since one that cannot start cannot speak for itself.

use std::time::Duration;

use anyhow::Result;
use serde::Deserialize;
use xscript_setup::config::{self, Alerts};
use xscript_setup::{Flags, Places};

use super::delivery::{Alert, Delivery};
use super::history::History;

/// One crash is mended by the restart.
const FAILURES_WORTH_AN_ALERT: usize = 3;
/// The next start waits for this.
const PATIENCE: Duration = Duration::from_secs(5);

/// A mistake elsewhere in the file may be the very reason for the failures.
#[derive(Default, Deserialize)]
#[serde(default)]
struct OnlyAlerts {
    alerts: Alerts,
}

/// `result` is systemd's word for how it ended.
pub fn after_stop(flags: &Flags, result: &str) -> Result<()> {
    if result == "success" {
        return Ok(());
    }
    let places = Places::resolve(flags)?;
    let mut history = History::load(&places.home, &places.archive);
    let is_due = history.note_failure() >= FAILURES_WORTH_AN_ALERT && history.begin("service_failing");
    history.save();
    if !is_due {
        return Ok(());
    }
    let how = if result == "watchdog" { "hanging" } else { "failing" };
    let alert = Alert {
        kind: "service_failing".into(),
        what: format!("The service keeps {how}, so sessions may not be archived."),
        fix: "xscriptd status".into(),
    };
    let settings: OnlyAlerts = config::read(&places.config_path).ok().flatten().unwrap_or_default();
    let delivered = deliver(&settings.alerts, &alert);
    if delivered.is_err() {
        history.retry_soon("service_failing");
        history.save();
    }
    delivered
}

fn deliver(alerts: &Alerts, alert: &Alert) -> Result<()> {
    let Some(mut delivery) = Delivery::start(&std::env::current_exe()?, alerts, alert, PATIENCE)? else {
        return Ok(());
    };
    delivery.result(PATIENCE).unwrap_or(Ok(()))
}
