//! The daemon speaks up: once for each problem, and daily while it lasts.

mod delivery;
mod failures;
mod history;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use xscript_index::{Index, State};
use xscript_setup::Setup;
use xscript_store::Stamp;
use xscript_text::printable;

pub use self::delivery::Alert;
use self::delivery::Delivery;
pub use self::failures::after_stop;
use self::history::History;
use crate::{lapse, problem};

const GLANCE_INTERVAL: Duration = Duration::from_secs(3);
/// Some lapses change no file: the disk fills, or a day passes.
const LONGEST_REST: Duration = Duration::from_secs(60);
const PATIENCE: Duration = Duration::from_secs(30);
const SIGNS_OF_CHANGE: [&str; 5] =
    ["catalog.sqlite", "catalog.sqlite-wal", "index.sqlite", "index.sqlite-wal", "daemon.json"];

pub struct Alerter {
    program: PathBuf,
    history: History,
    glanced: Instant,
    checked: Instant,
    stamps: Vec<Option<Stamp>>,
    /// Each with the kind of problem that it tells of.
    deliveries: Vec<(&'static str, Delivery)>,
}

impl Alerter {
    pub fn new(program: PathBuf, setup: &Setup) -> Alerter {
        Alerter {
            program,
            history: History::load(&setup.home, &setup.settings.archive),
            glanced: Instant::now(),
            checked: Instant::now(),
            stamps: Vec::new(),
            deliveries: Vec::new(),
        }
    }

    /// Never waits.
    pub fn tick(&mut self, setup: &Setup) {
        self.collect_deliveries();
        if self.glanced.elapsed() < GLANCE_INTERVAL {
            return;
        }
        self.glanced = Instant::now();
        // Not the ctime: as root, SQLite sets the owner of a log each time it opens one.
        let stamp = |name| {
            Some(Stamp { ctime: 0, ..Stamp::from(&setup.settings.archive.join(name).metadata().ok()?) })
        };
        let stamps: Vec<_> = SIGNS_OF_CHANGE.into_iter().map(stamp).collect();
        if stamps == self.stamps && self.checked.elapsed() < LONGEST_REST {
            return;
        }
        self.stamps = stamps;
        self.checked = Instant::now();
        self.check(setup);
        self.history.save();
    }

    fn check(&mut self, setup: &Setup) {
        let mut lapses = lapse::all(setup);
        // This daemon is running; its heartbeat is old only because the machine has just woken.
        lapses.retain(|lapse| !["service_down", "stalled"].contains(&lapse.kind));
        self.history.close_all_but(&lapses.iter().map(|lapse| lapse.kind).collect::<Vec<_>>());
        for lapse in lapses {
            if self.history.begin(lapse.kind) {
                tracing::warn!("{}", lapse::line(&lapse));
                self.send(setup, &lapse);
            }
        }
        let shrunk = Index::open_read_only(&setup.settings.archive).and_then(|index| {
            // While the index is being built, a shrunk session looks whole, and would be news again afterwards.
            Ok((index.sessions_in(State::Shrunk)?, index.has_work()?))
        });
        let Ok((shrunk, is_incomplete)) = shrunk else { return };
        let shrunk: BTreeSet<String> = shrunk.iter().map(|key| format!("{}:{}", key.agent, key.id)).collect();
        let news = self.history.note_shrunk(shrunk, is_incomplete);
        for session in &news {
            tracing::warn!(
                "the session {} has shrunk; the archive keeps what it had",
                printable::line(session)
            );
        }
        if !news.is_empty() {
            self.send(setup, &problem::shrunk(news.len()).addressed(setup));
        }
    }

    fn send(&mut self, setup: &Setup, problem: &problem::Problem) {
        let alert =
            Alert { kind: problem.kind.into(), what: problem.what.clone(), fix: problem.first_step().into() };
        match Delivery::start(&self.program, &setup.alerts, &alert, PATIENCE) {
            Ok(delivery) => self.deliveries.extend(delivery.map(|delivery| (problem.kind, delivery))),
            Err(error) => self.note_failure(problem.kind, &error),
        }
    }

    fn collect_deliveries(&mut self) {
        for (kind, mut delivery) in std::mem::take(&mut self.deliveries) {
            match delivery.result(Duration::ZERO) {
                None => self.deliveries.push((kind, delivery)),
                Some(Ok(())) => {}
                Some(Err(error)) => self.note_failure(kind, &error),
            }
        }
    }

    fn note_failure(&mut self, kind: &str, error: &anyhow::Error) {
        tracing::warn!("cannot raise an alert: {error:#}");
        self.history.retry_soon(kind);
        self.history.save();
    }
}
