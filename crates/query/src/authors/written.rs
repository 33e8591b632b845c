//! The files that a session wrote.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, HashSet};

use jiff::Timestamp;
use xscript_index::{Done, LineDigest};
use xscript_text::units::count;

use super::Author;
use crate::{Archive, Citation, Error, Relation, Session};

#[derive(Clone, Debug)]
pub struct Written {
    /// As the agent wrote it.
    pub path: String,
    /// The lines that it added and did not take out again.
    pub lines: HashSet<LineDigest>,
    pub edits: usize,
    /// The last of those.
    pub citation: Citation,
    pub time: Option<Timestamp>,
    /// The edit that added most.
    main_edit: Done,
}

impl Archive {
    /// `written` is one of the files that `session` wrote.
    pub fn author_of(&self, session: &Session, written: &Written) -> Result<Author, Error> {
        let done = written.main_edit;
        let source = self.source_of_version(done.version)?;
        Ok(Author {
            session: session.clone(),
            citation: source.map_or(written.citation.clone(), |source| source.at(done.line)),
            time: done.time(),
            evidence: vec![format!("made {}", count(written.edits, "edit"))],
            has_written: true,
            has_edited: true,
            is_slight: false,
            commit: None,
            strength: 0.0,
            done,
            edits: Vec::new(),
        })
    }

    pub fn written_by(&self, session: &Session) -> Result<Vec<Written>, Error> {
        let mut edits = self.index.edits_of(&session.key())?;
        for subagent in self.index.children(&session.key(), Relation::Subagent)? {
            edits.extend(self.index.edits_of(&subagent)?);
        }
        edits.sort_by_key(|edit| edit.done.second);
        let mut by_path: BTreeMap<&str, Vec<_>> = BTreeMap::new();
        edits.iter().for_each(|edit| by_path.entry(&edit.path).or_default().push(edit));
        let mut sources = BTreeMap::new();
        let mut written = Vec::new();
        for (path, edits) in by_path {
            let mut lines = HashSet::new();
            for edit in &edits {
                edit.removed.iter().for_each(|line| _ = lines.remove(line));
                lines.extend(&edit.added);
            }
            let Some(done) = edits.last().map(|edit| edit.done) else { continue };
            let main_edit =
                edits.iter().rev().max_by_key(|edit| edit.added.len()).map_or(done, |edit| edit.done);
            if let Entry::Vacant(unknown) = sources.entry(done.version) {
                unknown.insert(self.source_of_version(done.version)?);
            }
            let Some(Some(source)) = sources.get(&done.version) else { continue };
            let path = self.secrets.apply(path).into_owned();
            let citation = source.at(done.line);
            written.push(Written { path, lines, edits: edits.len(), citation, time: done.time(), main_edit });
        }
        Ok(written)
    }
}
