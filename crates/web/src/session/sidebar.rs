//! Whether a session is safe, what can be done with it, and what belongs to it.

use anyhow::Result;
use maud::{Markup, html};
use xscript_query::{Archive, Conversation, File, Relation, Source, State};

use crate::frame::{badge, count, moment};
use crate::links;
use crate::server::Site;

/// More subagents than this are folded.
const MOST_LISTED: usize = 6;

fn safety(state: State, files: &[File], is_waiting: bool) -> (bool, &'static str) {
    match state {
        _ if files.iter().any(|file| file.best().damaged) => {
            (true, "Part of it is damaged in the archive. Run xscriptd verify --repair.")
        }
        _ if is_waiting => (true, "Its latest changes are not archived yet."),
        State::Pruned => (false, "Safe in the archive. The agent no longer has it."),
        State::Shrunk => (true, "Safe in the archive, which holds turns that the agent's copy has lost."),
        State::Elsewhere => (false, "Safe in the archive. It came from another machine."),
        _ => (false, "Safe in the archive, and the agent still has it."),
    }
}

pub(super) fn render(
    site: &Site,
    archive: &Archive,
    conversation: &Conversation<'_>,
    version: usize,
) -> Result<Markup> {
    let (health, own) = (site.host.health()?, conversation.source());
    let session = health.update(conversation.session().clone());
    let (transcript, subagents) = (archive.transcript(&session)?, conversation.subagents()?);
    let mut commands = site.host.commands(&session, &transcript);
    if let (Some(restore), Some(number), None) = (&mut commands.restore, own.version, &own.part) {
        *restore += &format!(" --version {number}");
    }
    // Every file of a session has its id in its path, even one that the archive has not seen yet.
    let is_waiting = health.waiting.iter().any(|path| path.to_string_lossy().contains(&session.id));
    let (is_alarming, safety) = safety(session.state, &archive.files(&session)?, is_waiting);
    let main = archive.cite(&session)?;
    let in_version = |number| {
        let mut source = main.clone();
        source.version = Some(number);
        links::session(&source)
    };
    Ok(html! {
        aside {
            p.safety.alarm[is_alarming] { (badge(session.state)) " " (safety) }
            h2 { "Copy a command" }
            div.buttons {
                @for (label, command) in [("Restore", commands.restore), ("Resume", commands.resume), ("Hand off", commands.handoff)] {
                    @if let Some(command) = command { button type="button" data-copy=(command) title=(command) { (label) } }
                }
            }
            output #copied {}
            h2 { "Download" }
            div.buttons {
                @for (label, format) in [("Markdown", "md"), ("HTML", "html"), ("JSON", "json")] {
                    a.button href={ (links::to("export", own)) "?format=" (format) } download { (label) }
                }
            }
            h2 { "About" }
            dl {
                dt { "Agent" } dd { (session.agent) " " (session.client_version.as_deref().unwrap_or_default()) }
                @if let Some(cwd) = &session.cwd { dt { "Project" } dd { (cwd) } }
                @if let Some(branch) = &session.branch { dt { "Branch" } dd { (branch) } }
                @if !session.models.is_empty() { dt { "Models" } dd { (session.models.join(", ")) } }
                dt { "Machine" } dd { (session.machine) }
                dt { "Started" } dd { (moment(session.started)) }
                dt { "Last turn" } dd { (moment(session.updated)) }
                dt { "Size" } dd { (count(session.human_turns as usize, "turn")) ", " (count(session.tool_calls as usize, "call")) }
                dt { "Id" } dd { a href=(links::session(&main)) { (session.id) } }
                @if let Some(parent) = &session.parent {
                    dt { @if parent.relation == Relation::Fork { "Fork of" } @else { "Started by" } }
                    dd {
                        @if archive.session(&parent.id).is_ok() { a href=(links::session(&Source::of(&parent.id))) { (parent.id) } }
                        @else { (parent.id) ", which is not archived" }
                    }
                }
            }
            @if transcript.versions().len() > 1 {
                h2 { "Versions" }
                ol.versions {
                    @for it in transcript.versions() {
                        li {
                            a href=(in_version(it.number)) aria-current=[(own.part.is_none() && it.number == version).then_some("page")] { (moment(it.archived)) }
                            " " (count((it.human_turns + it.assistant_turns) as usize, "message"))
                            @for (applies, mark) in [(it.best, "best"), (it.current, "current"), (it.damaged, "damaged")] { @if applies { ", " (mark) } }
                        }
                    }
                }
            }
            @if !subagents.is_empty() {
                details open[subagents.len() <= MOST_LISTED] {
                    summary { h2 { (count(subagents.len(), "subagent")) } }
                    ul { @for it in &subagents { li { a href=(links::session(it)) { (it.name()) } } } }
                }
            }
        }
    })
}
