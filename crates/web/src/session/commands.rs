//! Whether a session is safe, and the commands that can be copied for it.

use anyhow::Result;
use maud::{Markup, html};
use xscript_health::summary::Summary;
use xscript_query::{Archive, File, Session, State};
use xscript_text::units::count;

use super::Opened;
use crate::frame::badge;
use crate::server::Site;
use crate::{Commands, links};

/// Whether it is alarming, and the words for it.
fn safety(state: State, files: &[File], is_waiting: bool) -> (bool, &'static str) {
    match state {
        _ if files.iter().any(|file| file.best().damaged) => {
            (true, "Part of it is damaged in the archive. Run xscriptd verify --repair.")
        }
        State::Shrunk => (true, "The agent's copy has lost turns, which are safe in the archive."),
        _ if is_waiting => (true, "Its latest changes are not archived yet."),
        State::Pruned => {
            (false, "Safe in the archive. The agent no longer has it, so Resume restores it first.")
        }
        State::Elsewhere => {
            (false, "Safe in the archive. It came from another machine, so Resume restores it first.")
        }
        _ => (false, "Safe in the archive, and the agent still has it."),
    }
}

/// The first turn of the agent's copy that the best version lacks, once that is archived.
fn first_newer_turn(archive: &Archive, session: &Session, transcript: &File) -> Result<Option<String>> {
    let Some(current) = transcript.versions().iter().rfind(|it| it.current && !it.best) else {
        return Ok(None);
    };
    let mut source = archive.cite(session)?;
    let kept = archive.conversation(&source)?.turns()?;
    source.version = Some(current.number);
    let copy = archive.conversation(&source)?;
    let mut turns = copy.turns()?;
    turns.retain(|turn| !kept.iter().any(|it| it.line == turn.line && it.opening == turn.opening));
    Ok(Some(links::line(&source, turns.first().map_or(copy.last_line()?, |turn| turn.line))))
}

pub(super) fn render(
    site: &Site,
    opened: &Opened<'_>,
    health: &Summary,
    session: &Session,
) -> Result<Markup> {
    let (own, transcript) = (opened.conversation.source(), opened.archive.transcript(session)?);
    let Commands { restore: plain, resume, handoff } = site.host.commands(session, &transcript)?;
    let census = &health.report.census;
    let is_shrunk = session.state == State::Shrunk;
    let has_most = census.diverged.contains(&session.key());
    let newer = census.displaced.get(&session.key()).copied().unwrap_or(0);
    let restore = match plain.clone() {
        _ if has_most => None,
        Some(plain) if is_shrunk => Some(plain + " --force"),
        plain => plain,
    };
    let resume = match session.state {
        // Resume never takes turns out of the agent's copy.
        _ if has_most || newer > 0 => resume,
        State::Present => resume,
        _ => restore.as_ref().zip(resume).map(|(restore, resume)| format!("{restore} && {resume}")),
    };
    // Nobody wants the stub that took a session's place.
    let earlier =
        transcript.versions().iter().find(|it| own.part.is_none() && own.version == Some(it.number));
    let earlier = earlier.filter(|version| !version.current && version.assistant_turns > 0);
    let restore_earlier =
        plain.zip(earlier).map(|(plain, it)| format!("{plain} --version {} --force", it.number));
    let (is_alarming, verdict) =
        safety(session.state, &opened.archive.files(session)?, health.is_waiting(session));
    let buttons = [
        ("Restore", restore),
        ("Resume", resume),
        ("Hand off", handoff),
        ("Put this version back", restore_earlier),
    ];
    Ok(html! {
        div.safety.alarm[is_alarming] {
            p {
                (badge(session.state)) " " (verdict) " "
                @if has_most {
                    "It still has the most of the conversation. "
                } @else if newer > 0 {
                    strong { "It also has " (count(newer, "newer turn")) ", yours and the agent's, which Restore would take out. " }
                    "Resume goes on in that copy. "
                    @match first_newer_turn(opened.archive, session, &transcript)? {
                        Some(address) => { a href=(address) { "Read the newer turns" } ". " }
                        None => { "To read them here, run " code { "xscriptd sync" } ". " }
                    }
                } @else if is_shrunk {
                    "Restore puts them back. "
                }
                @if is_shrunk && transcript.versions().len() > 1 { a href="#versions" { "See the versions" } "." }
            }
            div.buttons role="group" aria-label="Copy a command" {
                @for (label, command) in buttons {
                    @if let Some(command) = command { button type="button" data-copy=(command) title=(command) { (label) } }
                }
            }
            output #copied {}
        }
    })
}
