use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context as _, Result};
use clap::builder::{OsStringValueParser, TypedValueParser};
use xscript_agents::{Agent, Root};
use xscript_daemon::{Ending, Options};
use xscript_health::alerts;
use xscript_setup::Setup;

use crate::context::{Global, absolute};
use crate::output::desktop;
use crate::{Outcome, logging};

/// A push has no limit as a whole, since a first one can take hours. One pack on the slowest line takes half of this.
const LONGEST_STALL: Duration = Duration::from_secs(60 * 60);
/// Lets tests see a stall without waiting for it.
const STALL_VARIABLE: &str = "XSCRIPTD_PUSH_STALL_SECONDS";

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
    /// Show the alert on stdin on the desktop, and exit
    #[arg(long, hide = true)]
    notify: bool,
    /// Raise an alert if the service keeps failing, and exit
    #[arg(long, hide = true)]
    after_stop: bool,
    /// Only see whether the daemon could start with these options; a daemon asks this of its successor
    #[arg(long, hide = true)]
    trial: bool,
    /// Ask git for the worktrees of excluded projects, print every excluded folder, and exit
    #[arg(long, hide = true)]
    excluded: bool,
}

fn parse_root(text: OsString) -> Result<Root> {
    let text = text.as_bytes();
    let equals = text
        .iter()
        .position(|&byte| byte == b'=')
        .with_context(|| format!("write it as AGENT=DIR, where AGENT is {}", Agent::names()))?;
    let path = PathBuf::from(OsString::from_vec(text[equals + 1..].to_vec()));
    Ok(Root { agent: String::from_utf8_lossy(&text[..equals]).parse()?, path: absolute(&path)? })
}

impl Run {
    pub fn run(self, global: &Global) -> Result<Outcome> {
        if self.notify {
            return desktop::notify().map(|()| Outcome::Done);
        }
        if self.after_stop {
            let result = std::env::var("SERVICE_RESULT").unwrap_or_default();
            return alerts::after_stop(&global.flags(), &result).map(|()| Outcome::Done);
        }
        if self.trial {
            return xscript_daemon::try_out(&global.flags(), &self.roots).map(|()| Outcome::Done);
        }
        if self.excluded {
            let mut setup = Setup::for_service(&global.flags(), &self.roots)?;
            // `status` reports the same failures.
            setup.learn_excluded_kin();
            for folder in &setup.settings.excluded {
                write!(io::stdout(), "{}\0", folder.display())?;
            }
            return Ok(Outcome::Done);
        }
        logging::for_daemon(self.log);
        let program = xscript_setup::program::as_started();
        let stall_seconds = std::env::var(STALL_VARIABLE).ok().and_then(|text| text.parse().ok());
        let options = Options {
            flags: global.flags(),
            roots: self.roots,
            events: !self.no_events,
            upkeep_interval: Duration::from_secs(self.upkeep_seconds.into()),
            push_interval: Duration::from_secs(self.push_seconds.into()),
            longest_stall: stall_seconds.map_or(LONGEST_STALL, Duration::from_secs),
            program: program.clone(),
            arguments: std::env::args_os().skip(1).collect(),
        };
        match xscript_daemon::run(options)? {
            Ending::Stopped => Ok(Outcome::Done),
            // The process id stays, so a service manager sees neither an exit nor a failure.
            Ending::Upgraded => {
                let error = Command::new(&program).args(std::env::args_os().skip(1)).exec();
                Err(error).with_context(|| format!("cannot start the new {}", program.display()))
            }
        }
    }
}
