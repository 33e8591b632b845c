//! Has a process of its own write briefs, so that a model can hold up nothing here.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use jiff::Timestamp;
use xscript_health::briefing::Briefing;
use xscript_process::Supervisor;
use xscript_setup::Setup;
use xscript_store::Store;

use crate::errand;

const SHORTEST_INTERVAL: Duration = Duration::from_secs(2);
const LONGEST_INTERVAL: Duration = Duration::from_secs(15 * 60);
/// For a model that fails or is rate-limited.
const REST_AFTER_FAILURE: Duration = Duration::from_secs(60 * 60);
/// The time at which a limit ends is the client's word, and the person may have raised the limit since.
const LONGEST_REST: Duration = Duration::from_secs(24 * 60 * 60);
/// Each call has a deadline of its own, so this is only for a run that hangs.
const LONGEST_RUN: Duration = Duration::from_secs(6 * 60 * 60);

pub struct Briefer {
    program: PathBuf,
    running: Supervisor,
    next: Instant,
    /// Those at the last run.
    journal_sizes: Option<(u64, u64)>,
}

impl Briefer {
    pub fn new(program: PathBuf) -> Briefer {
        Briefer { program, running: Supervisor::default(), next: Instant::now(), journal_sizes: None }
    }

    /// The person may have mended what was wrong, or have taken back their consent.
    pub fn settings_changed(&mut self, setup: &Setup) {
        self.next = Instant::now();
        self.journal_sizes = None;
        if setup.briefs.is_none() {
            self.running = Supervisor::default();
        }
    }

    pub fn tick(&mut self, setup: &Setup) {
        if let Some(Err(_)) = self.running.outcome(Duration::ZERO) {
            let until = Briefing::read(setup).limited_until;
            let rest =
                until.and_then(|until| Duration::try_from(until.duration_since(Timestamp::now())).ok());
            self.next = Instant::now() + rest.map_or(REST_AFTER_FAILURE, |rest| rest.min(LONGEST_REST));
        }
        if self.running.is_busy() || Instant::now() < self.next {
            return;
        }
        let Some(wishes) = &setup.briefs else { return };
        let quiet = Duration::from_secs(60 * u64::from(wishes.quiet_minutes));
        self.next = Instant::now() + (quiet / 2).clamp(SHORTEST_INTERVAL, LONGEST_INTERVAL);
        let sizes = Store::open(&setup.settings.archive).and_then(|store| store.journal().sizes());
        let journal_sizes = sizes.ok();
        let briefing = Briefing::read(setup);
        let has_work = briefing.waiting + briefing.reviews_waiting + briefing.failing() > 0
            && briefing.used_today().calls < wishes.per_day;
        if has_work || journal_sizes != self.journal_sizes {
            self.journal_sizes = journal_sizes;
            let command = errand::command(&self.program, setup);
            let command = command.env_extend(setup.service_variables()).args(["brief", "--service"]);
            self.running = errand::start("briefing", command, LONGEST_RUN);
        }
    }
}
