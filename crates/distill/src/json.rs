//! A note as JSON.

use jiff::Timestamp;
use serde::Serialize;
use xscript_ledger::{Kind, NoteId};
use xscript_query::notes::Note;
use xscript_query::{Citation, Source};

use crate::item::Place;

#[derive(Clone, Debug, Serialize)]
pub(crate) struct QuoteJson {
    #[serde(flatten)]
    place: Place,
    speaker: String,
    text: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct ClosedByJson {
    by: String,
    commit: Option<String>,
    citation: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct NoteJson {
    id: NoteId,
    pub kind: Kind,
    pub text: String,
    state: &'static str,
    major: bool,
    by: String,
    /// Those in the file of its first line.
    pub lines: Vec<u64>,
    /// That file, unless it is the one that the page is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
    citation: String,
    citations: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    closed_by: Option<ClosedByJson>,
    pub(crate) quotes: Vec<QuoteJson>,
    session: String,
    project: String,
    time: Timestamp,
    /// How many notes say the same.
    times: usize,
    weight: u8,
}

impl ClosedByJson {
    pub fn of(note: &Note) -> Option<ClosedByJson> {
        let closed_by = note.closed_by.as_ref()?;
        let citation = closed_by.citation.as_ref().map(Citation::to_string);
        Some(ClosedByJson { by: closed_by.by.name().to_owned(), commit: closed_by.commit.clone(), citation })
    }
}

impl NoteJson {
    /// `own` is the file that needs no name.
    pub fn of(note: &Note, own: &Source) -> NoteJson {
        let citations = note.citations();
        let source = &note.citation.source;
        let mut lines: Vec<u64> =
            citations.iter().filter(|it| it.source == *source).map(|it| it.line).collect();
        lines.sort_unstable();
        let quotes = note.quotes.iter().map(|quote| QuoteJson {
            place: Place::of(&quote.citation, own),
            speaker: quote.speaker.clone(),
            text: quote.text.clone(),
        });
        NoteJson {
            id: note.id.clone(),
            kind: note.kind,
            text: note.text.clone(),
            state: note.state(),
            major: note.is_major(),
            by: note.by.name().to_owned(),
            lines,
            source: (source != own).then(|| source.to_string()),
            citation: note.citation.to_string(),
            citations: citations.iter().chain(&note.joined).map(Citation::to_string).collect(),
            closed_by: ClosedByJson::of(note),
            quotes: quotes.collect(),
            session: note.session.id.clone(),
            project: note.session.project_name().to_owned(),
            time: note.time,
            times: 1 + note.joined.len(),
            weight: if note.is_major() { 9 } else { 5 },
        }
    }
}
