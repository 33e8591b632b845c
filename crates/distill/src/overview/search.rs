//! Finds notes of one kind.

use xscript_query::{Archive, Error, Filter, Hit, Reference};

use super::gathered::Gathered;
use crate::notes::Kind;

/// A note quotes its session, so it is in one of those that the words are found in.
const MOST_SESSIONS: usize = 200;

/// First those with most of the words, and of equals the newest. With no words, all.
pub fn search_notes(
    archive: &Archive,
    query: &str,
    kind: Kind,
    filter: &Filter,
    limit: usize,
) -> Result<Vec<Hit>, Error> {
    let mut filter = filter.clone();
    if !query.trim().is_empty() {
        let sessions = archive.search_sessions(query, &filter, MOST_SESSIONS)?.into_iter();
        filter = filter.ids(sessions.filter_map(|hit| Some(hit.session?.id)));
    }
    let mut gathered = Gathered::notes_of(archive, &filter, true)?;
    gathered.notes.retain(|dated| dated.note.kind == kind);
    let mut hits = Vec::new();
    for dated in gathered.notes {
        let Some(worked) = gathered.sessions.iter().find(|it| it.session.id == dated.session) else {
            continue;
        };
        let Reference { source, line } = archive.resolve(&dated.citation)?;
        let citation = source.at(line.unwrap_or(1));
        hits.push(Hit::of_text(
            worked.session.clone(),
            citation,
            Some(dated.time),
            kind.name(),
            &dated.note.text,
        ));
    }
    let mut hits = Hit::matching(archive, hits, query)?;
    hits.truncate(limit);
    Ok(hits)
}
