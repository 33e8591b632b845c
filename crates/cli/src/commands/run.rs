//! `xscriptd run`

use std::cell::RefCell;
use std::ffi::OsString;
use std::fs::File;
use std::os::fd::AsFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result};
use clap::builder::{OsStringValueParser, TypedValueParser};
use xscript_agents::Root;
use xscript_archive::Settings;
use xscript_daemon::Options;
use xscript_store::{Stamp, Store};

use crate::context::{Context, Global, absolute};
use crate::pusher::Pusher;
use crate::{Outcome, allocator, logging};

const NOTE_INTERVAL: Duration = Duration::from_secs(10 * 60);

#[derive(Debug, clap::Args)]
pub struct Run {
    /// Archive this folder in place of the agent's usual one; may be repeated
    #[arg(long = "root", value_name = "AGENT=DIR", value_parser = OsStringValueParser::new().try_map(parse_root))]
    roots: Vec<Root>,
    /// Poll for changes, for a file system that sends no events, such as NFS
    #[arg(long)]
    no_events: bool,
    /// Log to this file, which is kept small, and not to stderr
    #[arg(long, value_name = "FILE")]
    log: Option<PathBuf>,
    /// Lets tests see upkeep without waiting for it
    #[arg(long, hide = true, default_value_t = 300)]
    upkeep_seconds: u32,
    /// The least time between two pushes to a remote
    #[arg(long, value_name = "N", default_value_t = 300)]
    push_seconds: u32,
}

fn parse_root(text: OsString) -> Result<Root> {
    let text = text.as_bytes();
    let equals =
        text.iter().position(|&byte| byte == b'=').context("write it as claude=DIR, codex=DIR or pi=DIR")?;
    let path = PathBuf::from(OsString::from_vec(text[equals + 1..].to_vec()));
    Ok(Root { agent: String::from_utf8_lossy(&text[..equals]).parse()?, path: absolute(&path)? })
}

fn stamp(path: &Path) -> Option<Stamp> {
    path.metadata().ok().map(|metadata| Stamp::from(&metadata))
}

fn note_archive(context: &Context) {
    if let Err(error) = context.expect_archive() {
        tracing::warn!("cannot note which archive this is: {error:#}");
    }
}

impl Run {
    pub fn run(self, global: Global) -> Result<Outcome> {
        logging::for_daemon(self.log);
        let context = Context::resolve(&global, &self.roots)?;
        let Context { settings, config_path, .. } = context.clone();
        if let Ok(Some(_)) = context.vanished_archive() {
            tracing::error!(
                "the archive that was at {} is gone; see `xscriptd status`",
                settings.archive.display()
            );
        }
        Store::create(&settings.archive)?;
        note_archive(&context);
        let mut noted = Instant::now();
        let (archive, mut seen, mut is_loaded) = (settings.archive.clone(), None, false);
        // The system's answer changes once an upgrade has replaced the file.
        let program = std::env::current_exe().unwrap_or_else(|_| "xscriptd".into());
        let push_interval = Duration::from_secs(self.push_seconds.into());
        let pusher =
            Rc::new(RefCell::new(Pusher::new(program.clone(), &archive, &config_path, push_interval)));
        let renew = {
            let (pusher, global, roots) = (pusher.clone(), global.clone(), self.roots.clone());
            move |lock: File| {
                // A new program could not keep the old settings, as this one does when the file has a mistake.
                if !pusher.borrow().is_pushing() && Context::resolve(&global, &roots).is_ok() {
                    tracing::debug!("starting again, to give memory back");
                    _ = allocator::again(&program).stdin(lock).exec();
                }
            }
        };
        let reload = move || {
            pusher.borrow_mut().tick();
            if noted.elapsed() >= NOTE_INTERVAL {
                noted = Instant::now();
                note_archive(&context);
            }
            // An editor empties or moves the file as it saves, and reading it then would lift every exclusion.
            let is_at_rest = std::mem::replace(&mut seen, stamp(&config_path)) == seen;
            if std::mem::replace(&mut is_loaded, is_at_rest) || !is_at_rest {
                return None;
            }
            let context = Context::resolve(&global, &self.roots)
                .inspect_err(|error| tracing::error!("keeping the old settings: {error:#}"));
            let context = context.ok().filter(|_| stamp(&config_path) == seen)?;
            Some(Settings { archive: archive.clone(), ..Settings::clone(&context.settings) })
        };
        let upkeep_interval = Duration::from_secs(self.upkeep_seconds.into());
        let inherited = std::io::stdin().as_fd().try_clone_to_owned().ok().map(File::from);
        xscript_daemon::run(
            Settings::clone(&settings),
            Options {
                events: !self.no_events,
                upkeep_interval,
                reload: Box::new(reload),
                renew: Box::new(renew),
                inherited,
            },
        )?;
        Ok(Outcome::Done)
    }
}
