//! Whether a session is safe, and the commands that can be copied for it.

use anyhow::Result;
use maud::{Markup, html};
use xscript_health::summary::Summary;
use xscript_query::{File, Session, State};

use super::Opened;
use crate::Commands;
use crate::frame::badge;
use crate::server::Site;

struct Safety {
    is_alarming: bool,
    text: &'static str,
}

fn safety(state: State, files: &[File], is_waiting: bool) -> Safety {
    let (is_alarming, text) = match state {
        _ if files.iter().any(|file| file.best().damaged) => {
            (true, "Part of it is damaged in the archive. Run xscriptd verify --repair.")
        }
        State::Shrunk => {
            (true, "The agent's copy has lost turns, which are safe in the archive. Restore puts them back.")
        }
        _ if is_waiting => (true, "Its latest changes are not archived yet."),
        State::Pruned => {
            (false, "Safe in the archive. The agent no longer has it, so Resume restores it first.")
        }
        State::Elsewhere => {
            (false, "Safe in the archive. It came from another machine, so Resume restores it first.")
        }
        _ => (false, "Safe in the archive, and the agent still has it."),
    };
    Safety { is_alarming, text }
}

pub(super) fn render(
    site: &Site,
    opened: &Opened<'_>,
    health: &Summary,
    session: &Session,
) -> Result<Markup> {
    let (own, transcript) = (opened.conversation.source(), opened.archive.transcript(session)?);
    let Commands { restore: plain, resume, handoff } = site.host.commands(session, &transcript)?;
    let restore = plain.clone().map(|it| if session.state == State::Shrunk { it + " --force" } else { it });
    let resume = match session.state {
        State::Present => resume,
        _ => restore.as_ref().zip(resume).map(|(restore, resume)| format!("{restore} && {resume}")),
    };
    // Nobody wants the stub that took a session's place.
    let earlier =
        transcript.versions().iter().find(|it| own.part.is_none() && own.version == Some(it.number));
    let earlier = earlier.filter(|version| !version.current && version.assistant_turns > 0);
    let restore_earlier =
        plain.zip(earlier).map(|(plain, it)| format!("{plain} --version {} --force", it.number));
    let safety = safety(session.state, &opened.archive.files(session)?, health.is_waiting(session));
    let buttons = [
        ("Restore", restore),
        ("Resume", resume),
        ("Hand off", handoff),
        ("Put this version back", restore_earlier),
    ];
    Ok(html! {
        div.safety.alarm[safety.is_alarming] {
            p { (badge(session.state)) " " (safety.text) }
            div.buttons role="group" aria-label="Copy a command" {
                @for (label, command) in buttons {
                    @if let Some(command) = command { button type="button" data-copy=(command) title=(command) { (label) } }
                }
            }
            output #copied {}
        }
    })
}
