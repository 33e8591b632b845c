//! The options that every command takes, and what they come to.

use std::ops::Deref;
use std::path::PathBuf;

use anyhow::Result;
use xscript_query::Secrets;
use xscript_setup::{Flags, Setup};

use crate::output::{note, text};
pub use xscript_setup::absolute;

#[derive(Clone, Debug, clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The archive's folder [default: xscriptd in your data folder; env: XSCRIPTD_ARCHIVE]
    #[arg(long, global = true, value_name = "DIR")]
    archive: Option<PathBuf>,
    /// The configuration file [default: xscriptd/config.toml in your config folder]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    /// Do not mask credentials in what is printed
    #[arg(long, global = true)]
    no_redact: bool,
}

impl Global {
    pub fn flags(&self) -> Flags {
        Flags { archive: self.archive.clone(), config: self.config.clone() }
    }
}

#[derive(Clone)]
pub struct Context {
    setup: Setup,
    pub secrets: Secrets,
}

impl Context {
    pub fn resolve(global: &Global) -> Result<Context> {
        Ok(Context::of(Setup::resolve(&global.flags())?, global))
    }

    /// For `sync`, which stands in for the service, and so goes on despite a mistake in the configuration.
    pub fn for_capture(global: &Global) -> Result<Context> {
        Ok(Context::of(Setup::for_service(&global.flags(), &[])?, global))
    }

    fn of(setup: Setup, global: &Global) -> Context {
        let secrets = if global.no_redact { Secrets::Shown } else { Secrets::Masked };
        Context { setup, secrets }
    }

    /// For a command that fills the archive, or says what is in it that should not be.
    pub fn knowing_excluded_kin(mut self) -> Context {
        for failure in self.setup.learn_excluded_kin() {
            let failure = text::line(&format!("{failure:#}"));
            note!("warning: `exclude` may miss a project's worktrees and clones: {failure}");
        }
        self
    }
}

impl Deref for Context {
    type Target = Setup;

    fn deref(&self) -> &Setup {
        &self.setup
    }
}
