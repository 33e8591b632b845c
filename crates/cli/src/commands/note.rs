//! `xscriptd note`

use anyhow::{Context as _, Result};
use xscript_distill::overview::has_substance;
use xscript_ledger::{Author, Closing, Kind};
use xscript_notetaker::{Correction, Model, add_note, correct, try_as_service, try_model};
use xscript_query::{Archive, Reference, Session};
use xscript_setup::Setup;

use crate::Outcome;
use crate::context::Context;
use crate::filters::{kind_named, project_here};
use crate::output::progress::Progress;
use crate::output::units::{count, number};
use crate::output::{say, text, wrapped};

#[derive(Debug, clap::Subcommand)]
pub enum Note {
    /// Say that it is finished
    Done {
        /// The note's id, as `brief` prints it
        id: String,
    },
    /// Say that it is wrong, or of no interest
    Drop {
        /// The note's id, as `brief` prints it
        id: String,
    },
    /// Say that it holds after all; no review closes it again
    Reopen {
        /// The note's id, as `search --closed` prints it
        id: String,
    },
    /// Add a note of your own
    Add {
        /// open, rejected, decided, intent or outcome
        #[arg(value_parser = kind_named)]
        kind: Kind,
        /// What it says
        #[arg(required = true)]
        text: Vec<String>,
        /// The session or line that it is about [default: this project's latest session]
        #[arg(long, value_name = "CITATION")]
        at: Option<String>,
    },
    /// Have the service take and review notes with a model, or stop that
    Auto {
        /// claude, codex, one of the [models] in config.toml, or off
        model: String,
        /// Marks the run that stands in for the service
        #[arg(long, hide = true)]
        trial: bool,
    },
}

fn change(context: &Context, id: &str, correction: Correction) -> Result<Outcome> {
    let note = correct(context, &Author::Person, id, correction)?;
    let words = text::line(&note.text);
    match correction {
        Correction::Close(state) => {
            say!("Now {}: {words}\nTo take that back:  xscriptd note reopen {}", state.name(), note.id)?
        }
        Correction::Reopen | Correction::Undo => say!("It holds: {words}")?,
    }
    Ok(Outcome::Done)
}

pub fn latest_session(archive: &Archive) -> Result<Reference> {
    latest_of(archive, archive.sessions(&project_here()?)?)
}

/// `sessions` are those of a project, newest first.
pub fn latest_of(archive: &Archive, mut sessions: Vec<Session>) -> Result<Reference> {
    sessions.retain(|session| session.is_by_person());
    let latest = sessions.iter().find(|session| has_substance(session)).or(sessions.first());
    let latest = latest.context("cannot add a note: no session of this project is archived; run this in its folder, or give --at SESSION")?;
    Ok(Reference { source: archive.cite(latest)?, line: None })
}

fn turn_on(context: &Context, name: &str) -> Result<Outcome> {
    let model = Model::named(name, context)?;
    let spinner = Progress::spinner("Making a trial call");
    let trial = try_as_service(name, context)?;
    drop(spinner);
    let wishes = context.set_briefs_model(Some(name))?.context("the model was not set")?;
    let projects = if wishes.covers(None, &context.home) {
        "every project"
    } else {
        "the projects named under [briefs]"
    };
    let limits = if model.is_a_client() {
        " The calls count against your subscription's limits, if you have one."
    } else {
        ""
    };
    let paragraphs = [
        text::line(&trial),
        format!(
            "Note-taking is on, for {projects}. Once a session has been quiet for {}, the service sends the model its \
             conversation, without tool output and with known secrets masked. The newest go first. At most once a day \
             it also sends a project's notes and the subjects of its commits, for a review.",
            count(wishes.quiet_minutes, "minute")
        ),
        format!(
            "It makes at most {} and uses about {} tokens at most in 24 hours.{limits} `xscriptd status` shows what was used.",
            count(wishes.per_day, "call"),
            number(wishes.tokens_per_day)
        ),
        format!(
            "The limits are under [briefs] in {}. To stop:  xscriptd note auto off",
            context.show(&context.config_path)
        ),
    ];
    say!("{}", paragraphs.map(|paragraph| wrapped(&paragraph, 0)).join("\n\n"))?;
    if !context.has_service() {
        say!("\nThe service is not installed yet:  xscriptd install")?;
    }
    Ok(Outcome::Done)
}

fn trial(setup: &Setup, name: &str) -> Result<Outcome> {
    let tried = try_model(name, setup);
    let outcome = if tried.is_ok() { Outcome::Done } else { Outcome::Failed };
    say!("{}", tried.unwrap_or_else(|error| format!("{error:#}")))?;
    Ok(outcome)
}

impl Note {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        match self {
            Note::Done { id } => change(context, &id, Correction::Close(Closing::Done)),
            Note::Drop { id } => change(context, &id, Correction::Close(Closing::Dropped)),
            Note::Reopen { id } => change(context, &id, Correction::Reopen),
            Note::Add { kind, text, at } => {
                let place = |archive: &Archive| {
                    at.as_ref().map_or_else(|| latest_session(archive), |at| Ok(archive.resolve(at)?))
                };
                say!("Added as {}.", add_note(context, &Author::Person, kind, &text.join(" "), place)?)?;
                Ok(Outcome::Done)
            }
            Note::Auto { model, trial: true } => trial(context, &model),
            Note::Auto { model, .. } if model == "off" => {
                context.set_briefs_model(None)?;
                say!("The service takes no notes. Those that are kept stay.")?;
                Ok(Outcome::Done)
            }
            Note::Auto { model, .. } => turn_on(context, &model),
        }
    }
}
