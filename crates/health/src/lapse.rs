//! The quick check for a lapse in protection, which every command and the daemon make. `status` looks much deeper.

use jiff::{SignedDuration, Timestamp};
use xscript_catalog::Catalog;
use xscript_replica::Remote;
use xscript_setup::Setup;
use xscript_setup::remotes;
use xscript_store::{Duty, Store};
use xscript_text::units::since;

use crate::expected::{self, Keeper};
use crate::heartbeat::Heartbeat;
use crate::problem::{self, Problem};

const DAY: SignedDuration = SignedDuration::from_hours(24);

/// Every lapse, the worst first. What cannot be found out counts as none: `status` reports that.
pub fn all(setup: &Setup) -> Vec<Problem> {
    let keeper = expected::keeper(setup);
    let is_kept = setup.has_service() || keeper == Some(Keeper::Daemon);
    // Any other archive is a backup, or somebody else's.
    if !is_kept && !setup.is_usual_archive {
        return Vec::new();
    }
    let mut lapses = Vec::from_iter(problem::vanished(setup));
    if let Ok(store) = Store::open(&setup.settings.archive) {
        let catalog = Catalog::open_read_only(&setup.settings.archive).ok();
        lapses.extend(catalog.as_ref().and_then(damage).or_else(|| problem::damaged_token(&store)));
        lapses.extend(capture(setup, &store.with_reserve(setup.settings.reserve), catalog.as_ref(), is_kept));
        lapses.extend(failing_remote(setup, is_kept));
    }
    lapses.extend(problem::config_mistake(setup));
    lapses.into_iter().map(|lapse| lapse.addressed(setup)).collect()
}

/// The worst lapse and its fix, on one line.
pub fn warning(setup: &Setup) -> Option<String> {
    all(setup).first().map(line)
}

pub fn line(lapse: &Problem) -> String {
    format!("{} Fix: {}", lapse.what, lapse.first_step())
}

fn damage(catalog: &Catalog) -> Option<Problem> {
    let unaccounted = || problem::unaccounted(catalog.unaccounted_objects().ok()?.len());
    if catalog.has_damage().ok()? { Some(problem::damage(0)) } else { unaccounted() }
}

fn capture(setup: &Setup, store: &Store, catalog: Option<&Catalog>, is_kept: bool) -> Option<Problem> {
    let is_running = store.is_locked(Duty::Daemon);
    let heartbeat = Heartbeat::read(&setup.settings.archive).filter(|_| is_running);
    let waits_for_room = heartbeat.as_ref().is_some_and(|heartbeat| heartbeat.out_of_room);
    if let Some(room) = store.room().ok().filter(|room| !room.fits(0) || waits_for_room) {
        return Some(problem::disk_full(setup, room, is_running));
    }
    let trouble = match heartbeat {
        Some(heartbeat) => problem::daemon_trouble(setup, &heartbeat)?,
        None if is_kept && !is_running => problem::service_down(setup),
        None => return None,
    };
    // This looks at every source file, which only a daemon in trouble makes a command pay for.
    let is_archived =
        |catalog| matches!(xscript_archive::has_unarchived(&setup.settings, catalog), Ok(false));
    let is_harmless = trouble.kind != "daemon_error" && catalog.is_some_and(is_archived);
    (!is_harmless).then_some(trouble)
}

fn failing_remote(setup: &Setup, is_kept: bool) -> Option<Problem> {
    remotes::recorded(&setup.config_path).ok()?.into_iter().find_map(|(name, remote)| {
        let standing = Remote::from(remote).standing(&setup.settings.archive);
        // A service that has been removed is not expected to push.
        let began = if is_kept { standing.failing_since() } else { standing.failing_since };
        let began = began.filter(|&began| Timestamp::now().duration_since(began) >= DAY)?;
        let what = format!("Pushes to the remote {name} have failed for {}.", since(began));
        Some(Problem::urgent("remote_failing", what, "xscriptd push"))
    })
}
