//! `xscriptd brief`

mod many;
mod one;
mod overview;

use std::time::Duration;

use anyhow::Result;
use serde::Serialize;
use xscript_distill::DEFAULT_BRIEF_BYTES;
use xscript_notetaker::{Model, run_for_service};
use xscript_query::Secrets;

use crate::Outcome;
use crate::context::Context;
use crate::filters::Filters;
use crate::output::scrubbing::Scrubbing;

#[derive(Debug, clap::Args)]
pub struct Brief {
    /// A session's id or the start of one, a citation, or the path of a transcript
    #[arg(conflicts_with_all = Filters::NAMES, conflicts_with_all = ["all", "dry_run", "yes"])]
    session: Option<String>,
    /// The most bytes of Markdown; a model is asked to keep to it [default: 8000, or 16000 for many sessions]
    #[arg(long, value_name = "N")]
    max_bytes: Option<usize>,
    #[arg(long, value_name = "NAME")]
    #[arg(help = format!("Have a model take the notes and review them: {}, or one of the [models] in config.toml", Model::built_in().join(", ")))]
    model: Option<String>,
    /// One page on all sessions, as a filter gives for some
    #[arg(long)]
    all: bool,
    /// With --all or a filter: say how much --model would send, and call no model
    #[arg(long, requires = "model")]
    dry_run: bool,
    /// With --all or a filter: do not ask first
    #[arg(long, short, requires = "model")]
    yes: bool,
    /// Call the model even if its notes are up to date
    #[arg(long, requires = "model")]
    refresh: bool,
    /// How long to wait for the model
    #[arg(long, value_name = "SECONDS", default_value_t = 600, requires = "model")]
    timeout: u32,
    /// Print a session's notes as the model gave them, with those that failed their check
    #[arg(long, requires = "session", conflicts_with_all = ["model", "max_bytes", "all"])]
    #[arg(conflicts_with_all = Filters::NAMES)]
    kept: bool,
    /// Give only what the records prove, even if a model's notes are kept
    #[arg(long, conflicts_with_all = ["model", "kept"])]
    no_model: bool,
    /// Also remove home paths, user names and e-mail addresses
    #[arg(long)]
    scrub: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Do not use a pager
    #[arg(long)]
    no_pager: bool,
    /// Marks the daemon's own runs
    #[arg(long, hide = true)]
    service: bool,
    #[command(flatten)]
    filters: Filters,
}

impl Brief {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        // `--no-redact` is about what is printed, never about what is sent away.
        let mut masked = context.clone();
        masked.secrets = Secrets::Masked;
        if self.service {
            return Ok(Outcome::attention_if(run_for_service(&masked, &masked)?));
        }
        if self.session.is_none() && !self.all && !self.filters.are_given() {
            super::usage_error(&"give a SESSION, or --all, or a filter such as --project . or --since 7d");
        }
        let model = self.model.as_deref().map(|name| Model::named(name, context)).transpose()?;
        match (&self.session, model) {
            (Some(wanted), Some(model)) => self.by_model(&masked, wanted, &model),
            (Some(wanted), None) if self.kept => {
                context.converse(wanted, None, |it| self.print_kept(context, it))
            }
            (Some(wanted), None) => context.converse(wanted, None, |it| self.print_best(context, it)),
            (None, Some(model)) => self.many_by_model(&masked, &model),
            (None, None) => self.print_overview(context),
        }
    }

    /// Prints `page`, or with `--json` the `data`.
    fn show(&self, context: &Context, page: &str, data: &impl Serialize) -> Result<()> {
        let scrubbing = Scrubbing::new(context, self.scrub, page)?;
        match self.json {
            true => scrubbing.print_json(data)?,
            false => scrubbing.print_page(page, !self.no_pager)?,
        }
        scrubbing.finish();
        Ok(())
    }

    fn max_bytes(&self) -> usize {
        self.max_bytes.unwrap_or(DEFAULT_BRIEF_BYTES)
    }

    fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout.into())
    }
}
