//! While an agent is connected, has a process of its own take the notes that the start of a session needs.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use xscript_process::Child;
use xscript_setup::Setup;
use xscript_store::Store;

use crate::errand;

/// The archive must have been left alone for about this long.
const LOOK_INTERVAL: Duration = Duration::from_secs(10);
/// With several agents at work, it may never be.
const LONGEST_WAIT: Duration = Duration::from_secs(5 * 60);
/// A huge session is read whole each time, so a run is followed by a rest this many times as long.
const REST: u32 = 20;
const LONGEST_RUN: Duration = Duration::from_secs(10 * 60);

pub struct NoteTaker {
    program: PathBuf,
    running: Option<Child>,
    started: Instant,
    next: Instant,
    /// The journal's sizes at the last look, and at the last run.
    seen: Option<(u64, u64)>,
    noted: Option<(u64, u64)>,
}

impl NoteTaker {
    pub fn new(program: PathBuf) -> NoteTaker {
        let now = Instant::now();
        NoteTaker { program, running: None, started: now, next: now + LOOK_INTERVAL, seen: None, noted: None }
    }

    pub fn tick(&mut self, setup: &Setup) {
        if let Some(child) = &mut self.running {
            if matches!(child.wait(Duration::ZERO), Ok(None)) {
                return;
            }
            self.running = None;
            self.next = Instant::now() + self.started.elapsed() * REST;
        }
        if Instant::now() < self.next {
            return;
        }
        self.next = Instant::now() + LOOK_INTERVAL;
        if !setup.connections().exists() {
            return;
        }
        let sizes = Store::open(&setup.settings.archive).and_then(|store| store.journal().sizes()).ok();
        let is_quiet = std::mem::replace(&mut self.seen, sizes) == sizes;
        if sizes != self.noted && (is_quiet || self.started.elapsed() > LONGEST_WAIT) {
            self.noted = sizes;
            self.started = Instant::now();
            let command = errand::command(&self.program, &setup.settings.archive, &setup.config_path);
            self.running =
                Child::start_in_our_group(command.args(["connect", "--take-notes"]), LONGEST_RUN).ok();
        }
    }
}
