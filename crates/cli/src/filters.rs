//! The filters that mean the same in every command.

use std::path::Path;

use anyhow::Result;
use xscript_agents::Agent;
use xscript_ledger::Kind;
use xscript_query::{Archive, Checkout, Condition, Error, Filter, Nearest};

use crate::context::Context;
use crate::output::{note, text};
use crate::reader::Reader;

#[derive(Debug, clap::Args)]
#[command(next_help_heading = "Filters")]
pub struct Filters {
    #[arg(help = format!("Only this agent's sessions: {}", xscript_query::Agent::names()), long)]
    agent: Option<Agent>,
    /// Only this project: a folder (`.` for this one) with its whole repository, or part of its name or path
    #[arg(long)]
    project: Option<String>,
    /// Only sessions from the machine with this name
    #[arg(long, value_name = "NAME")]
    machine: Option<String>,
    /// Only sessions active, or hits, since then: 7d, 12h, 2026-03-01, "2026-03-01 14:00"
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| checked(Condition::Since, text))]
    since: Option<String>,
    /// Only sessions started, or hits, by then; a date includes its whole day
    #[arg(long, value_name = "WHEN", value_parser = |text: &str| checked(Condition::Until, text))]
    until: Option<String>,
    /// Only sessions that exist nowhere but in the archive
    #[arg(long)]
    pub pruned: bool,
    /// Only sessions whose agent has lost turns that the archive holds; with --pruned, either
    #[arg(long)]
    pub shrunk: bool,
}

fn checked(condition: Condition, text: &str) -> Result<String, Error> {
    Filter::parse([(condition, text)]).map(|_| text.into())
}

pub fn kind_named(name: &str) -> Result<Kind, &'static str> {
    Kind::named(name).ok_or("use intent, decided, rejected, open or outcome")
}

impl Filters {
    pub const NAMES: [&str; 7] = ["agent", "project", "machine", "since", "until", "pruned", "shrunk"];

    /// For a command that is to be copied, each after a space.
    pub fn as_typed(&self) -> String {
        let agent = self.agent.map(|agent| agent.name().to_owned());
        let mut typed = String::new();
        for (name, value) in
            Filters::NAMES.iter().zip([&agent, &self.project, &self.machine, &self.since, &self.until])
        {
            typed.extend(
                value
                    .iter()
                    .map(|value| format!(" --{name} {}", text::shell_word(value).unwrap_or("NAME".into()))),
            );
        }
        typed + if self.pruned { " --pruned" } else { "" } + if self.shrunk { " --shrunk" } else { "" }
    }

    pub fn are_given(&self) -> bool {
        let has_names = self.agent.is_some() || self.project.is_some() || self.machine.is_some();
        has_names || self.since.is_some() || self.until.is_some() || self.pruned || self.shrunk
    }

    /// With `--pruned` or `--shrunk`, this looks at the source folders to learn which sessions are so now.
    pub fn current(&self, context: &Context, reader: &Reader) -> Result<Filter> {
        if !self.pruned && !self.shrunk {
            return self.without_states();
        }
        let states = xscript_archive::changed_states(&context.settings, reader.query.index())?;
        Ok(self.filter()?.with_current_states(states))
    }

    /// For sessions whose states are current.
    pub fn filter(&self) -> Result<Filter> {
        let filter = self.without_states()?;
        let filter = if self.pruned { filter.pruned() } else { filter };
        Ok(if self.shrunk { filter.shrunk() } else { filter })
    }

    pub fn without_states(&self) -> Result<Filter> {
        let conditions = [
            (Condition::Agent, self.agent.map(Agent::name)),
            (Condition::Project, self.project.as_deref()),
            (Condition::Machine, self.machine.as_deref()),
            (Condition::Since, self.since.as_deref()),
            (Condition::Until, self.until.as_deref()),
        ];
        Ok(Filter::parse(conditions.into_iter().filter_map(|(condition, text)| Some((condition, text?))))?)
    }
}

/// A project folder as the clients record it: absolute, with its links resolved.
pub fn real_folder(folder: &Path) -> Result<std::path::PathBuf> {
    folder.canonicalize().or_else(|_| crate::context::absolute(folder))
}

pub fn checkout_here() -> Option<Checkout> {
    Checkout::around(&std::env::current_dir().ok()?)
}

pub fn project_here() -> Result<Filter, Error> {
    Filter::default().here()
}

/// For when nothing matches. If that is because of the project, it names the nearest one.
pub fn note_nearest(archive: &Archive, filter: &Filter) -> Result<()> {
    if let Some(Nearest { name, ask_for, doubt }) = archive.nearest_project(filter)? {
        let value = text::shell_word(&ask_for).unwrap_or_else(|| "NAME".into());
        note!("No session is of that project. The nearest is {}: give --project {value}", text::line(&name));
        if let Some(doubt) = doubt {
            note!("{}", text::line(&doubt));
        } else if filter.checkout().is_some() {
            note!("If it has moved here, say so with `xscriptd restore --map OLD=NEW`.");
        }
    }
    Ok(())
}
