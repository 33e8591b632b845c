//! What the daemon's process does each second besides archiving: settings, pushes, briefs and alerts.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use xscript_archive::Settings;
use xscript_health::alerts::Alerter;
use xscript_health::expected::{self, Keeper};
use xscript_setup::{Setup, kin, machine};
use xscript_store::{Stamp, Store};

use crate::Options;
use crate::briefer::Briefer;
use crate::pusher::Pusher;

const NOTE_INTERVAL: Duration = Duration::from_secs(10 * 60);
/// While the archive changes, noting it takes one part in this many of the time.
const NOTE_SHARE: u32 = 1000;
const ROOT_INTERVAL: Duration = Duration::from_secs(3);

pub struct Chores {
    pub options: Options,
    setup: Setup,
    pusher: Pusher,
    briefer: Briefer,
    alerter: Alerter,
    noted: Noted,
    looked_for_roots: Instant,
    /// The files that the settings come from, at the last tick.
    config_stamps: [Option<Stamp>; 2],
    is_config_read: bool,
    /// Why the settings could not be taken in, so that it is logged once.
    refusal: Option<String>,
}

/// The last time that the archive was noted.
struct Noted {
    at: Instant,
    took: Duration,
    index_written: Option<i64>,
}

impl Noted {
    fn is_outdated(&self, setup: &Setup) -> bool {
        let age = self.at.elapsed();
        age >= NOTE_INTERVAL || (age >= self.took * NOTE_SHARE && index_written(setup) != self.index_written)
    }
}

fn index_written(setup: &Setup) -> Option<i64> {
    stamp(&setup.settings.archive.join("index.sqlite-wal")).map(|stamp| stamp.mtime)
}

pub(crate) fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().map(|metadata| Stamp::from(&metadata))
}

fn config_stamps(setup: &Setup) -> [Option<Stamp>; 2] {
    [stamp(&setup.config_path), stamp(&kin::remembered(&setup.home, &setup.config_path).file)]
}

fn keep_config(setup: &Setup) {
    if let Err(error) = setup.keep_config() {
        tracing::warn!("cannot keep these settings to fall back on: {error:#}");
    }
}

fn note_archive(setup: &Setup) -> Noted {
    let at = Instant::now();
    let index_written = index_written(setup);
    let noted = expected::note(setup, Keeper::Daemon)
        .and_then(|()| machine::keep_name(&setup.home, &setup.settings.archive));
    if let Err(error) = noted {
        tracing::warn!("cannot note which archive this is: {error:#}");
    }
    Noted { at, took: at.elapsed(), index_written }
}

impl Chores {
    pub fn new(mut options: Options) -> Result<Chores> {
        let setup = Setup::for_service(&options.flags, &options.roots)?;
        let archive = &setup.settings.archive;
        if let Ok(Some(_)) = expected::vanished(&setup) {
            tracing::error!("the archive that was at {} is gone; see `xscriptd status`", archive.display());
        }
        Store::create(archive)?;
        // The first capture is still to come.
        let noted = Noted { took: Duration::ZERO, ..note_archive(&setup) };
        keep_config(&setup);
        options.flags.archive = Some(archive.clone());
        Ok(Chores {
            pusher: Pusher::new(&options),
            briefer: Briefer::new(options.program.clone()),
            alerter: Alerter::new(options.program.clone(), &setup),
            options,
            setup,
            noted,
            looked_for_roots: Instant::now(),
            config_stamps: [None, None],
            is_config_read: false,
            refusal: None,
        })
    }

    pub fn settings(&self) -> Settings {
        let mut worktree_command = vec![self.options.program.clone().into()];
        worktree_command.extend(self.options.arguments.iter().cloned().chain(["--excluded".into()]));
        Settings { worktree_command, ..Settings::clone(&self.setup.settings) }
    }

    /// Gives the settings if they may have changed.
    pub fn tick(&mut self) -> Option<Settings> {
        self.pusher.tick(&self.setup);
        self.briefer.tick(&self.setup);
        self.alerter.tick(&self.setup);
        if self.noted.is_outdated(&self.setup) {
            self.noted = note_archive(&self.setup);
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
        match Setup::for_service(&self.options.flags, &self.options.roots) {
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
