//! Which sessions a page of limited length has to read. The notes of the others would find no room on it.

use std::collections::HashSet;
use std::sync::Arc;

use xscript_query::{Archive, Error, Session};

use super::survey::has_substance;

pub(super) struct Recent {
    pub(super) read: Vec<Arc<Session>>,
    /// Newest first.
    pub(super) older: Vec<Arc<Session>>,
}

/// What a session has in common with those that it may have copied lines from, or they from it.
fn ties(session: &Session) -> impl Iterator<Item = &String> {
    let parent = session.parent.as_ref().map(|parent| &parent.id);
    [Some(&session.id), parent, session.lineage.as_ref()].into_iter().flatten()
}

impl Recent {
    /// Of `sessions`, which are newest first: all that anybody has taken notes on, the last of each project, the first
    /// `most` of the others, and as many of those with an answer.
    pub(super) fn among(archive: &Archive, sessions: &[Arc<Session>], most: usize) -> Result<Recent, Error> {
        let noted: HashSet<_> = archive.index().noted_sessions()?.into_iter().collect();
        let answered = archive.index().sessions_with_answers()?;
        let mut recent = Recent { read: Vec::new(), older: Vec::new() };
        let mut projects = HashSet::new();
        let (mut unnoted, mut answers) = (0, 0);
        for session in sessions {
            let key = session.key();
            let mut is_read = noted.contains(&key);
            if has_substance(session) {
                let is_latest = projects.insert(session.project_name());
                let has_answer = !is_read && answered.contains(&key);
                unnoted += usize::from(!is_read);
                answers += usize::from(has_answer);
                is_read |= is_latest || unnoted <= most || (has_answer && answers <= most);
            }
            if is_read { &mut recent.read } else { &mut recent.older }.push(session.clone());
        }
        recent.add_families();
        recent.older.retain(|session| has_substance(session));
        Ok(recent)
    }

    /// Only beside its parent's can a fork's own lines be told from those that it copied.
    fn add_families(&mut self) {
        loop {
            let known: HashSet<&String> = self.read.iter().flat_map(|session| ties(session)).collect();
            let is_kin = |session: &mut Arc<Session>| ties(session).any(|tie| known.contains(tie));
            let kin: Vec<_> = self.older.extract_if(.., is_kin).collect();
            if kin.is_empty() {
                return;
            }
            self.read.extend(kin);
        }
    }
}
