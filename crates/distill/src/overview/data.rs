//! The page of many sessions as data.

use std::collections::HashSet;
use std::sync::Arc;

use serde::Serialize;
use xscript_ledger::Form;
use xscript_query::notes::{Note, Origins};
use xscript_query::{Archive, Citation, Error, Session, Source};

use super::marks::Mark;
use super::sections::beginnings;
use super::survey::Survey;
use crate::item::typed;
use crate::json::NoteJson;
use crate::page::Fitted;

#[derive(Clone, Debug, Serialize)]
struct Listed {
    #[serde(flatten)]
    session: Arc<Session>,
    /// Its first request.
    #[serde(serialize_with = "typed")]
    citation: Citation,
}

/// One dated page, as Markdown and as data.
#[derive(Clone, Debug, Serialize)]
pub struct Overview {
    sessions: Vec<Listed>,
    /// Those on the page.
    notes: Vec<NoteJson>,
    marks: Vec<Mark>,
    /// Why marks may be missing, if git could not be asked about everything.
    not_compared: Option<String>,
    /// How many lines did not fit.
    left_out: usize,
    pub markdown: String,
}

/// Whether a note on an older session, which nobody has touched, would be a line of a page with room for it.
fn is_line(note: &Note) -> bool {
    matches!(note.form, Some(Form::Request | Form::Commit | Form::Answer))
}

impl Survey<'_> {
    /// It accounts for every session, and so reads those too that the page had no room for.
    pub fn overview(&self, archive: &Archive, fitted: Fitted) -> Result<Overview, Error> {
        let mut older = archive.notes_where(&self.older, Origins::LedgerAndRules, is_line)?.notes;
        // A fork has copies of its parent's.
        let known: HashSet<_> = self.notes.notes.iter().map(|note| &note.id).collect();
        older.retain(|note| !known.contains(&note.id));
        let mut first_requests = beginnings(&older);
        first_requests.extend(beginnings(&self.notes.notes));
        let listed = |session: &Arc<Session>| {
            let first_request = first_requests.get(session.id.as_str()).copied().cloned();
            Listed {
                citation: first_request.unwrap_or(Source::of(&session.id).at(1)),
                session: session.clone(),
            }
        };
        Ok(Overview {
            sessions: self.sessions.iter().map(listed).collect(),
            notes: fitted.notes.iter().map(|note| NoteJson::of(note, &note.citation.source)).collect(),
            marks: self.compared.marks.clone(),
            not_compared: self.compared.trouble.clone(),
            left_out: fitted.left_out + older.iter().filter(|note| self.filter.includes(note.time)).count(),
            markdown: fitted.markdown,
        })
    }
}
