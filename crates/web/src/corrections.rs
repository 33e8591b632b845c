//! The forms by which the person corrects a project's notes. They are sent to the page that they are on.

use anyhow::Result;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect, Response};
use maud::{Markup, html};
use xscript_ledger::{Author, Closing, Kind};
use xscript_query::notes::{Note, Origins};

use crate::notes::with_code;
use crate::server::Site;
use crate::{Noting, failure, links};

/// Afterwards the browser is at the element with the id `anchor`.
pub(crate) fn buttons(note: &Note, anchor: &str) -> Markup {
    html! {
        form.correct method="post" action={ "#" (anchor) } {
            input type="hidden" name="id" value=(note.id);
            @if let Some(closed) = &note.closed_by {
                @if closed.by == Author::Person { button name="change" value="undo" { "Undo" } }
                @else { button name="change" value="reopen" { "Reopen" } }
            } @else {
                button name="change" value="done" { "Done" }
                button name="change" value="drop" { "Wrong" }
            }
        }
    }
}

/// Of the note that has just been changed or added.
pub(crate) fn receipt(note: &Note) -> Markup {
    html! {
        div.receipt role="status" {
            span { b { @if note.holds() { "It holds: " } @else { "Now " (note.state()) ": " } } (with_code(&note.text)) }
            @if !note.holds() { (buttons(note, "")) }
        }
    }
}

pub(crate) fn new_note() -> Markup {
    html! {
        form.filters.add method="post" action="#" {
            label {
                span { "Kind" }
                select name="kind" { @for kind in Kind::ALL { option value=(kind.name()) selected[kind == Kind::Open] { (kind.heading()) } } }
            }
            label { span { "A note of your own, kept with the latest session" } input name="text" required maxlength="1000" autocomplete="off"; }
            button name="change" value="add" { "Add" }
        }
    }
}

/// A page offers to close only what holds, so it is out of date if the person has closed the note otherwise.
fn conflict(site: &Site, project: &str, noting: &Noting) -> Result<Option<Note>> {
    let (id, wanted) = match noting {
        Noting::Done { id } => (id, Closing::Done),
        Noting::Drop { id } => (id, Closing::Dropped),
        _ => return Ok(None),
    };
    let mut notes = Vec::new();
    site.host.read(&mut |archive| {
        let mut sessions = archive.noted_sessions()?;
        sessions.retain(|session| session.project_name() == project);
        notes = archive.notes(&sessions, Origins::LedgerAndRules)?.notes;
        Ok(())
    })?;
    let note = notes.into_iter().find(|note| note.id.as_str() == id);
    Ok(note.filter(|note| {
        note.closed_by.as_ref().is_some_and(|it| it.by == Author::Person && it.state != wanted)
    }))
}

pub(crate) fn keep(site: &Site, project: &str, noting: &Noting) -> Result<Response> {
    if !site.host.is_writable()? {
        return Ok(failure::refused(StatusCode::FORBIDDEN, "The archive is read-only."));
    }
    if let Some(note) = conflict(site, project, noting)? {
        let message =
            format!("You have marked this note as {} since the page was loaded: {}", note.state(), note.text);
        return Ok(failure::refused(StatusCode::CONFLICT, &message));
    }
    Ok(match site.host.note(project, noting) {
        Ok(id) => Redirect::to(&format!("/project/{}?changed={id}", links::encoded(project))).into_response(),
        Err(error) => failure::refused(StatusCode::UNPROCESSABLE_ENTITY, &format!("{error:#}")),
    })
}
