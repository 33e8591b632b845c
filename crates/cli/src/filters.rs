//! The filters that mean the same in every command.

use std::path::Path;

use anyhow::Result;
use jiff::civil::{Date, DateTime};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use xscript_agents::Agent;
use xscript_query::{Filter, State};

use crate::context::Context;
use crate::reader::Reader;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    /// Only this agent's sessions: claude, codex or pi
    #[arg(long)]
    agent: Option<Agent>,
    /// Only this project: a folder (`.` for this one) with all below it, or any part of its path
    #[arg(long)]
    project: Option<String>,
    /// Only sessions from the machine with this name
    #[arg(long, value_name = "NAME")]
    machine: Option<String>,
    /// Only sessions active since then: 7d, 12h, 2026-03-01, "2026-03-01 14:00"
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| moment(text, false))]
    since: Option<Timestamp>,
    /// Only sessions started by then; a date includes its whole day
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| moment(text, true))]
    until: Option<Timestamp>,
    /// Only sessions that exist nowhere but in the archive
    #[arg(long)]
    pub pruned: bool,
    /// Only sessions whose agent has lost turns that the archive holds; with --pruned, either
    #[arg(long)]
    pub shrunk: bool,
}

/// A time given as how long ago, or in local time unless it has an offset.
fn moment(text: &str, end_of_day: bool) -> Result<Timestamp, &'static str> {
    let zone = TimeZone::system();
    let exact = || text.parse::<Timestamp>().ok();
    let local = || {
        let time = match text.parse::<Date>() {
            Ok(date) if end_of_day && !text.contains(':') => date.tomorrow().ok()?.into(),
            _ => text.parse::<DateTime>().ok()?,
        };
        zone.to_timestamp(time).ok()
    };
    let ago = || {
        Some(
            Timestamp::now()
                .to_zoned_datetime(zone.clone())
                .checked_sub(text.parse::<Span>().ok()?.abs())
                .ok()?
                .timestamp(),
        )
    };
    exact()
        .or_else(local)
        .or_else(ago)
        .ok_or("give a span such as 30m, 12h, 7d, 2w or 3mo, or a date such as 2026-03-01")
}

impl Filters {
    /// The names of its flags.
    pub const NAMES: [&str; 7] = ["agent", "project", "machine", "since", "until", "pruned", "shrunk"];

    pub fn are_given(&self) -> bool {
        let has_names = self.agent.is_some() || self.project.is_some() || self.machine.is_some();
        has_names || self.since.is_some() || self.until.is_some() || self.pruned || self.shrunk
    }

    /// With `--pruned` or `--shrunk`, this looks at the source folders to learn which sessions are so now.
    pub fn current(&self, context: &Context, reader: &Reader) -> Result<Filter> {
        if !self.pruned && !self.shrunk {
            return self.without_states();
        }
        let mut states = reader.index.session_states()?;
        states.extend(xscript_archive::changed_states(&context.settings, &reader.index)?);
        states.retain(|_, state| {
            (self.pruned && *state == State::Pruned) || (self.shrunk && *state == State::Shrunk)
        });
        Ok(self.without_states()?.ids(states.into_keys().map(|key| key.id)))
    }

    /// For sessions whose states are current.
    pub fn filter(&self) -> Result<Filter> {
        let filter = self.without_states()?;
        let filter = if self.pruned { filter.pruned() } else { filter };
        Ok(if self.shrunk { filter.shrunk() } else { filter })
    }

    pub fn without_states(&self) -> Result<Filter> {
        let mut filter = Filter::default();
        if let Some(agent) = self.agent {
            filter = filter.agent(agent);
        }
        if let Some(project) = &self.project {
            let is_relative_folder =
                Path::new(project).starts_with(".") || Path::new(project).starts_with("..");
            filter = filter.project(match is_relative_folder {
                true => real_folder(Path::new(project))?.to_string_lossy().into_owned(),
                false if project.len() > 1 => project.trim_end_matches('/').to_owned(),
                false => project.clone(),
            });
        }
        if let Some(machine) = &self.machine {
            filter = filter.machine(machine);
        }
        if let Some(since) = self.since {
            filter = filter.since(since);
        }
        Ok(if let Some(until) = self.until { filter.until(until) } else { filter })
    }
}

/// A project folder as the clients record it: absolute, with its links resolved.
pub fn real_folder(folder: &Path) -> Result<std::path::PathBuf> {
    folder.canonicalize().or_else(|_| crate::context::absolute(folder))
}
