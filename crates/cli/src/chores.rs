//! What the daemon's process does each second besides archiving: settings, pushes and alerts.

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::Result;
use xscript_agents::Root;
use xscript_archive::Settings;
use xscript_store::{Stamp, Store};

use crate::alerts::Alerter;
use crate::context::{Context, Global};
use crate::machine;
use crate::pusher::Pusher;

const NOTE_INTERVAL: Duration = Duration::from_secs(10 * 60);
const ROOT_INTERVAL: Duration = Duration::from_secs(3);

pub struct Chores {
    global: Global,
    given_roots: Vec<Root>,
    context: Context,
    pusher: Pusher,
    alerter: Alerter,
    noted: Instant,
    looked_for_roots: Instant,
    /// The configuration file at the last tick.
    config_stamp: Option<Stamp>,
    is_config_read: bool,
    /// Why the settings could not be taken in, so that it is logged once.
    refusal: Option<String>,
}

fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().map(|metadata| Stamp::from(&metadata))
}

fn note_archive(context: &Context) {
    let noted =
        context.expect_archive().and_then(|()| machine::keep_name(&context.home, &context.settings.archive));
    if let Err(error) = noted {
        tracing::warn!("cannot note which archive this is: {error:#}");
    }
}

impl Chores {
    pub fn new(
        global: Global,
        given_roots: Vec<Root>,
        program: &Path,
        push_interval: Duration,
    ) -> Result<Chores> {
        let context = Context::resolve(&global, &given_roots)?;
        let archive = &context.settings.archive;
        if let Ok(Some(_)) = context.vanished_archive() {
            tracing::error!("the archive that was at {} is gone; see `xscriptd status`", archive.display());
        }
        Store::create(archive)?;
        note_archive(&context);
        Ok(Chores {
            pusher: Pusher::new(program.to_owned(), archive, &context.config_path, push_interval),
            alerter: Alerter::new(program.to_owned(), &context),
            global,
            given_roots,
            context,
            noted: Instant::now(),
            looked_for_roots: Instant::now(),
            config_stamp: None,
            is_config_read: false,
            refusal: None,
        })
    }

    pub fn settings(&self) -> Settings {
        Settings::clone(&self.context.settings)
    }

    /// Gives the settings if they may have changed.
    pub fn tick(&mut self) -> Option<Settings> {
        self.pusher.tick();
        self.alerter.tick(&self.context);
        if self.noted.elapsed() >= NOTE_INTERVAL {
            self.noted = Instant::now();
            note_archive(&self.context);
        }
        self.reload()
    }

    fn resolve(&self) -> Result<Context> {
        let global = self.global.with_archive(&self.context.settings.archive);
        Context::resolve(&global, &self.given_roots)
    }

    fn reload(&mut self) -> Option<Settings> {
        let config_stamp = stamp(&self.context.config_path);
        if config_stamp != self.config_stamp {
            // An editor empties or moves the file as it saves, and reading it then would lift every exclusion.
            self.config_stamp = config_stamp;
            self.is_config_read = false;
            return None;
        }
        if self.is_config_read && !self.has_stale_roots() {
            return None;
        }
        self.is_config_read = true;
        match self.resolve() {
            Ok(context) if stamp(&context.config_path) == config_stamp => {
                self.context = context;
                self.refusal = None;
                return Some(self.settings());
            }
            Ok(_) => {}
            Err(error) => {
                let refusal = format!("{error:#}");
                if self.refusal.as_ref() != Some(&refusal) {
                    tracing::error!("keeping the old settings: {refusal}");
                }
                self.refusal = Some(refusal);
            }
        }
        None
    }

    fn has_stale_roots(&mut self) -> bool {
        if self.looked_for_roots.elapsed() < ROOT_INTERVAL {
            return false;
        }
        self.looked_for_roots = Instant::now();
        self.context.has_stale_roots()
    }
}
