//! Finds notes.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use xscript_index::{Highlighter, Query};
use xscript_ledger::{Change, Kind};
use xscript_store::VersionId;

use super::snippet::{Favour, cut, one_line};
use super::{Excerpt, Hit};
use crate::notes::{Note, Notes, Origins};
use crate::{Archive, Error, Filter, Session};

fn hit_of(note: Note) -> Hit {
    let citation = note.citation.clone();
    let excerpt = Excerpt {
        line: citation.line,
        role: note.kind.name(),
        snippet: one_line(&note.text),
        highlights: Vec::new(),
    };
    let session = Some(Session::clone(&note.session));
    Hit {
        session,
        citation,
        time: Some(note.time),
        excerpt,
        proposal: None,
        reply: None,
        note: Some(Box::new(note)),
    }
}

/// The notes that a ranked search has come across, by project.
#[derive(Default)]
pub(super) struct Claims(HashMap<String, Notes>);

impl Claims {
    /// The note that a ledger's passage stands for, if it holds and has not been given before.
    pub(super) fn take(
        &mut self,
        archive: &Archive,
        session: &Session,
        version: VersionId,
        place: u64,
    ) -> Result<Option<Note>, Error> {
        let entries = archive.index.entries_of_version(version)?;
        let entry = usize::try_from(place).ok().and_then(|place| entries.get(place));
        let Some(Change::Add(statement)) = entry.map(|entry| &entry.change) else { return Ok(None) };
        let known = match self.0.entry(session.project_name().to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => {
                let mut sessions = archive.noted_sessions()?;
                sessions.retain(|other| other.project_name() == session.project_name());
                unknown.insert(archive.notes(&sessions, Origins::Ledger)?)
            }
        };
        let index = known.notes.iter().position(|note| note.id == statement.id && note.holds());
        Ok(index.map(|index| known.notes.swap_remove(index)))
    }
}

impl Archive {
    /// The notes of one kind: first those with most of the words, and of equals the newest. With no words, all.
    #[doc(hidden)]
    pub fn search_notes(
        &self,
        words: &str,
        kind: Kind,
        filter: &Filter,
        with_closed: bool,
    ) -> Result<Vec<Hit>, Error> {
        let mut sessions = self.sessions(filter)?;
        sessions.retain(Session::is_by_person);
        let is_wanted = |note: &Note| {
            note.kind == kind
                && note.stands_alone()
                && (with_closed || note.holds())
                && filter.includes(note.time)
        };
        let notes = self.notes(&sessions, Origins::LedgerAndRules)?.notes;
        let hits = notes.into_iter().rev().filter(is_wanted).map(hit_of);
        let Some(mut query) = Query::parse(words).map(Query::without_verbs) else {
            return Ok(hits.collect());
        };
        self.index.widen(&mut query)?;
        let highlighter = Highlighter::new(&query)?;
        let mut matching = Vec::new();
        for mut hit in hits {
            let text = &hit.excerpt.snippet;
            let matches = highlighter.matches_in(text)?;
            let words = matches.iter().filter_map(|range| text.get(range.clone()));
            let stems: HashSet<String> =
                words.map(|word| word.to_lowercase().chars().take(5).collect()).collect();
            if !stems.is_empty() {
                (hit.excerpt.snippet, hit.excerpt.highlights) = cut(text, &matches, Favour::Start);
                matching.push((stems.len(), hit));
            }
        }
        matching.sort_by_key(|(words, _)| std::cmp::Reverse(*words));
        Ok(matching.into_iter().map(|(_, hit)| hit).collect())
    }
}
