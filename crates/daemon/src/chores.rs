//! What the daemon's process does each second besides archiving: settings, pushes, briefs and alerts.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use xscript_agents::Root;
use xscript_archive::Settings;
use xscript_health::alerts::Alerter;
use xscript_health::expected;
use xscript_setup::{Flags, Setup, kin, machine};
use xscript_store::{Stamp, Store};

use crate::briefer::Briefer;
use crate::pusher::Pusher;

const NOTE_INTERVAL: Duration = Duration::from_secs(10 * 60);
const ROOT_INTERVAL: Duration = Duration::from_secs(3);

/// What the daemon does beside archiving.
pub struct Chores {
    flags: Flags,
    given_roots: Vec<Root>,
    setup: Setup,
    pusher: Pusher,
    briefer: Briefer,
    alerter: Alerter,
    noted: Instant,
    looked_for_roots: Instant,
    /// The files that the settings come from, at the last tick.
    config_stamps: [Option<Stamp>; 2],
    is_config_read: bool,
    /// Why the settings could not be taken in, so that it is logged once.
    refusal: Option<String>,
}

pub(crate) fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().map(|metadata| Stamp::from(&metadata))
}

fn config_stamps(setup: &Setup) -> [Option<Stamp>; 2] {
    [stamp(&setup.config_path), stamp(&kin::path(&setup.home))]
}

fn keep_config(setup: &Setup) {
    if let Err(error) = setup.keep_config() {
        tracing::warn!("cannot keep these settings to fall back on: {error:#}");
    }
}

fn note_archive(setup: &Setup) {
    let noted = expected::note(setup).and_then(|()| machine::keep_name(&setup.home, &setup.settings.archive));
    if let Err(error) = noted {
        tracing::warn!("cannot note which archive this is: {error:#}");
    }
}

impl Chores {
    /// `program` is xscriptd, which pushes and notifies. A push is stopped after `longest_stall` without progress.
    pub fn new(
        flags: Flags,
        given_roots: Vec<Root>,
        program: &Path,
        push_interval: Duration,
        longest_stall: Duration,
    ) -> Result<Chores> {
        let setup = Setup::for_service(&flags, &given_roots)?;
        let archive = &setup.settings.archive;
        if let Ok(Some(_)) = expected::vanished(&setup) {
            tracing::error!("the archive that was at {} is gone; see `xscriptd status`", archive.display());
        }
        Store::create(archive)?;
        note_archive(&setup);
        keep_config(&setup);
        Ok(Chores {
            pusher: Pusher::new(
                program.to_owned(),
                archive,
                &setup.config_path,
                push_interval,
                longest_stall,
            ),
            briefer: Briefer::new(program.to_owned()),
            alerter: Alerter::new(program.to_owned(), &setup),
            flags: Flags { archive: Some(archive.clone()), ..flags },
            given_roots,
            setup,
            noted: Instant::now(),
            looked_for_roots: Instant::now(),
            config_stamps: [None, None],
            is_config_read: false,
            refusal: None,
        })
    }

    /// The settings as they were last read.
    pub fn settings(&self) -> Settings {
        Settings::clone(&self.setup.settings)
    }

    /// Gives the settings if they may have changed.
    pub fn tick(&mut self) -> Option<Settings> {
        self.pusher.tick();
        self.briefer.tick(&self.setup);
        self.alerter.tick(&self.setup);
        if self.noted.elapsed() >= NOTE_INTERVAL {
            self.noted = Instant::now();
            note_archive(&self.setup);
        }
        self.reload()
    }

    fn reload(&mut self) -> Option<Settings> {
        let stamps = config_stamps(&self.setup);
        if stamps != self.config_stamps {
            // An editor empties or moves the file as it saves, and reading it then would lift every exclusion.
            self.config_stamps = stamps;
            self.is_config_read = false;
            return None;
        }
        if self.is_config_read && !self.has_stale_roots() {
            return None;
        }
        self.is_config_read = true;
        match Setup::for_service(&self.flags, &self.given_roots) {
            Ok(setup) if config_stamps(&setup) == stamps => {
                self.note_refusal(setup.mistake.clone());
                keep_config(&setup);
                self.briefer.settings_changed(&setup);
                self.setup = setup;
                return Some(self.settings());
            }
            Ok(_) => {}
            Err(error) => {
                self.setup.mistake = Some(format!("{error:#}"));
                self.note_refusal(self.setup.mistake.clone());
            }
        }
        None
    }

    fn note_refusal(&mut self, refusal: Option<String>) {
        if let Some(reason) = &refusal
            && refusal != self.refusal
        {
            tracing::error!("keeping the old settings: {reason}");
        }
        self.refusal = refusal;
    }

    fn has_stale_roots(&mut self) -> bool {
        if self.looked_for_roots.elapsed() < ROOT_INTERVAL {
            return false;
        }
        self.looked_for_roots = Instant::now();
        self.setup.has_stale_roots()
    }
}
