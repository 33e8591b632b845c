//! What a person or an agent says of a note, or adds.

use anyhow::{Context, Result, bail, ensure};
use xscript_agents::start_on_one_line;
use xscript_archive::Addition;
use xscript_ledger::{Author, Change, Closing, Entry, Kind, NoteId, Quote, Statement};
use xscript_query::notes::{Note, Origins};
use xscript_query::{Archive, Body, Filter, Reference, Secrets, Session};

use crate::desk::Desk;

const LONGEST_TEXT: usize = 1000;
const LONGEST_QUOTE: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Correction {
    Close(Closing),
    Reopen,
    /// Takes back one's own closing.
    Undo,
}

fn addition(by: &Author, session: &Session, at: jiff::Timestamp, change: Change) -> Addition {
    Addition { session: session.key(), entries: vec![Entry { at, by: by.clone(), part: None, change }] }
}

fn keep(desk: &impl Desk, additions: &[Addition]) -> Result<()> {
    ensure!(desk.keep(additions)?, "cannot keep that: the note's session was forgotten meanwhile");
    Ok(())
}

/// Its session, and the forks that have a copy of it. Any of them may be forgotten before the others.
fn homes_of<'a>(archive: &Archive, note: &'a Note, sessions: &'a [Session]) -> Result<Vec<&'a Session>> {
    let mut homes = vec![&*note.session];
    for other in sessions.iter().filter(|it| it.started <= note.time && note.time <= it.updated) {
        if note.form.is_some()
            && other.id != note.session.id
            && other.project_name() == note.session.project_name()
        {
            let its = archive.notes(std::slice::from_ref(other), Origins::LedgerAndRules)?;
            homes.extend(its.notes.iter().any(|it| it.id == note.id).then_some(other));
        }
    }
    Ok(homes)
}

/// Returns the note as it was. An agent reaches only the notes of the current folder's project.
pub fn correct(desk: &impl Desk, by: &Author, id: &str, correction: Correction) -> Result<Note> {
    let is_agent = *by == Author::Agent;
    let within = if is_agent { Filter::default().here()? } else { Filter::default() };
    let id = id.trim_matches(['(', ')', ' ']).to_lowercase();
    let (note, additions) = desk.read(|archive| {
        let sessions = archive.sessions(&within)?;
        let notes = archive.notes(&sessions, Origins::LedgerAndRules)?;
        let mut additions = Vec::new();
        // A session that was copied to another project has its notes there too.
        let named: Vec<&Note> = notes.notes.iter().filter(|note| note.id.as_str() == id).collect();
        for &note in &named {
            if is_agent {
                let root = notes.notes.iter().find(|it| Some(&it.id) == note.same_as.as_ref());
                let state = note.state();
                ensure!(
                    root.unwrap_or(note).settled_by != Some(Author::Person),
                    "nothing was changed: the user has set the state of {id} to `{state}`, and only they can change it, with `xscriptd note`"
                );
                let is_finishing = correction != Correction::Reopen;
                ensure!(!is_finishing || note.kind == Kind::Open, "nothing was changed: {id} is no open item, so only the user can close it");
                // That would only put the note beyond the reach of a review.
                ensure!(correction != Correction::Reopen || !note.holds(), "nothing was changed: {id} holds already");
            }
            // It is of this note alone, and so parts it from one that it was joined to.
            let change = match correction {
                Correction::Close(state) => Change::Close { note: note.id.clone(), state, proof: None },
                Correction::Undo => Change::Undo { note: note.id.clone() },
                Correction::Reopen => Change::Reopen { note: note.id.clone() },
            };
            for home in homes_of(archive, note, &sessions)? {
                additions.push(addition(by, home, notes.next_time(), change.clone()));
            }
        }
        let note = named.first().with_context(|| {
            let whose = if is_agent { " of this project" } else { "" };
            format!("no note{whose} has the id {id:?}; `xscriptd brief` and `xscriptd search --kind` print each note's id")
        })?;
        Ok(((*note).clone(), additions))
    })?;
    keep(desk, &additions)?;
    Ok(note)
}

/// What is said in a line. With no line it is the last one in which anything is said, and nothing is quoted.
fn anchor(archive: &Archive, Reference { source, line }: &Reference) -> Result<(Session, Quote)> {
    let conversation = archive.conversation(source)?;
    ensure!(conversation.is_of_a_session(), "cannot add a note to {source}: it belongs to no session");
    let mut found = None;
    for entry in conversation.entries() {
        let entry = entry?;
        let is_said = !matches!(entry.event.body, Body::Usage(_)) && *entry.source == *conversation.source();
        if is_said && line.is_none() {
            found = Some((entry.event.line, String::new()));
        } else if is_said && *line == Some(entry.event.line) {
            found = Some((entry.event.line, start_on_one_line(&entry.text(), LONGEST_QUOTE, "…")));
            break;
        }
    }
    let (line, text) = found.with_context(|| {
        format!("cannot add a note there: nothing is said in that place of {source}; `xscriptd show` gives the lines")
    })?;
    let version = conversation.basis(conversation.source()).map(|basis| basis.version);
    Ok((conversation.session().clone(), Quote { version, line, speaker: "Quoted".into(), text }))
}

/// `place` gives the session that the note belongs to, and perhaps a line.
pub fn add_note(
    desk: &impl Desk,
    by: &Author,
    kind: Kind,
    text: &str,
    place: impl Fn(&Archive) -> Result<Reference>,
) -> Result<NoteId> {
    let text = Secrets::Masked.apply(text).split_whitespace().collect::<Vec<_>>().join(" ");
    ensure!(!text.is_empty(), "cannot add an empty note; give its text");
    ensure!(
        text.chars().count() <= LONGEST_TEXT,
        "cannot add a note of over {LONGEST_TEXT} characters; make several of it"
    );
    let (id, addition) = desk.read(|archive| {
        let (session, quote) = anchor(archive, &place(archive)?)?;
        let mut sessions = archive.noted_sessions()?;
        sessions.retain(|it| it.project_name() == session.project_name() && it.id != session.id);
        sessions.push(session.clone());
        let notes = archive.notes(&sessions, Origins::Ledger)?;
        let at = notes.next_time();
        let statement = Statement::new(&session.id, kind, text.clone(), Some(at), vec![quote]);
        if *by != Author::Person
            && let Some(known) =
                notes.notes.iter().find(|note| note.text.to_lowercase() == text.to_lowercase())
        {
            bail!("nothing was added: {} says that already, and its state is `{}`", known.id, known.state());
        }
        Ok((statement.id.clone(), addition(by, &session, at, Change::Add(statement))))
    })?;
    keep(desk, &[addition])?;
    Ok(id)
}
