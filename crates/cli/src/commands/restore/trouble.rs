//! Says what a restore could not do.

use xscript_agents::STREAMS;
use xscript_archive::{Action, Displaced, Refusal, RestoredSession};

use crate::Outcome;
use crate::context::Context;
use crate::output::units::{agreeing, bytes, count};
use crate::output::{note, text};

pub fn print(context: &Context, restored: &RestoredSession) -> Outcome {
    let mut outcome = if restored.refused { Outcome::Failed } else { Outcome::Done };
    for file in &restored.files {
        let is_stream = file.path.starts_with(restored.root.path.join(STREAMS)) && restored.in_place;
        let path = match &restored.session {
            Some(session) if is_stream => text::line(&session.id),
            _ => context.show(&file.path),
        };
        let message = match &file.action {
            Action::Refused(Refusal::Differs) if is_stream => format!(
                "did not restore {path}: the client has a session of that id that lacks some of its turns; --force \
                 archives that one and replaces it"
            ),
            Action::Refused(Refusal::Differs) => {
                format!(
                    "did not restore {path}: a different file is there; --force archives that one and replaces it"
                )
            }
            Action::Refused(Refusal::InUse) => {
                format!("did not restore {path}: a client has the session open; close it first")
            }
            Action::Refused(Refusal::LiesElsewhere(other)) => format!(
                "did not restore {path}: the session lies at {}, and with two copies the client finds neither; \
                 resume that one, or move it away first",
                context.show(other)
            ),
            Action::Refused(Refusal::Failed(cause)) => {
                format!("did not restore {path}: {}", text::line(cause))
            }
            _ if file.lost > 0 => format!(
                "{path} is incomplete: the archive is damaged, and {} of its {} could not be read and are filled with \
                 NUL bytes; see `xscriptd verify --repair`",
                bytes(file.lost),
                bytes(file.bytes)
            ),
            _ => continue,
        };
        note!("{message}");
        outcome = outcome.max(Outcome::NeedsAttention);
    }
    let differs =
        restored.files.first().is_some_and(|it| matches!(it.action, Action::Refused(Refusal::Differs)));
    if differs && let Some(sentence) = displaced(restored, "That would take") {
        note!("{sentence}");
    }
    if let Some((step, document)) = restored.next_step.as_ref().zip(restored.files.first()) {
        let step = step.replace("FILE", &context.shell_path(&document.path));
        note!(
            "{} holds the session, which its client has yet to import: {step}.",
            context.show(&document.path)
        );
        outcome = outcome.max(Outcome::NeedsAttention);
    }
    let client = restored.root.agent.description().title;
    if let Some((session, number)) = restored.session.as_ref().zip(restored.forked_version) {
        note!(
            "a restored fork points into version {number} of {}, which was rewritten later; {client} may not resume the \
             fork until you restore it by itself with --force, which puts that version in place",
            text::line(&session.id)
        );
        outcome = outcome.max(Outcome::NeedsAttention);
    }
    for rollout in &restored.missing_ancestors {
        note!(
            "a restored thread continues the rollout {}, which is not in the archive; {client} cannot resume it without \
             that file, so `xscriptd import` a backup that has it",
            text::line(rollout)
        );
        outcome = outcome.max(Outcome::NeedsAttention);
    }
    outcome
}

/// Says how many turns a replacement takes out of the client's copy, and where they are kept.
pub fn displaced(restored: &RestoredSession, verb: &str) -> Option<String> {
    let (Displaced { turns, version }, session) = restored.displaced.zip(restored.session.as_ref())?;
    let id = text::line(&session.id);
    let place = match version {
        Some(number) => format!("version {number}: `xscriptd show {id}@{number}`"),
        None => format!("a version: `xscriptd versions {id}`"),
    };
    let them = agreeing(turns, "it", "them");
    Some(format!(
        "{verb} {} out of the client's copy. The archive keeps {them} as {place}.",
        count(turns, "newer turn")
    ))
}
