//! Finds the open items that a later session set out to do, or did.

use super::gathered::{DatedNote, Gathered};
use super::marks::{Fate, Mark};
use crate::actions::clipped;
use crate::notes::{Kind, Terms};

/// Fewer words than this are shared by chance.
const FEWEST_TERMS: usize = 3;

/// Whether something done, such as a commit's subject, is about an open item. Either may be the longer.
pub(super) fn is_about(open: &Terms, done: &Terms) -> bool {
    let shared = open.shared(done);
    let is_most_of_done = done.are_within(open, 75) && shared * 4 >= open.len();
    shared >= FEWEST_TERMS && (open.are_within(done, 65) || is_most_of_done)
}

pub(super) fn mark(open: &DatedNote, evidence: &str, citation: Option<&String>) -> Mark {
    Mark {
        kind: Fate::TakenUp,
        text: format!("{} → {evidence}", clipped(&open.note.text, 160)),
        session: open.session.clone(),
        time: open.time,
        citations: [&open.citation].into_iter().chain(citation).cloned().collect(),
    }
}

impl Gathered {
    /// Takes the open notes for which `evidence` gives a mark out of the notes.
    pub(super) fn close(&mut self, evidence: impl Fn(&Gathered, &DatedNote) -> Option<Mark>) {
        for dated in std::mem::take(&mut self.notes) {
            match (dated.note.kind == Kind::Open).then(|| evidence(self, &dated)).flatten() {
                Some(mark) => self.marks.push(mark),
                None => self.notes.push(dated),
            }
        }
    }

    pub(super) fn close_by_sessions(&mut self) {
        let terms: Vec<Vec<Terms>> = self
            .sessions
            .iter()
            .map(|it| it.deeds.iter().map(|deed| Terms::of(&deed.text)).collect())
            .collect();
        self.close(|gathered, open| {
            let wanted = open.note.terms();
            let mut later = gathered.sessions.iter().zip(&terms).rev().filter(|(it, _)| {
                let session = &it.session;
                session.updated > open.time
                    && session.id != open.session
                    && session.project_name() == open.project
            });
            later.find_map(|(worked, terms)| {
                let mut deeds = worked.deeds.iter().zip(terms);
                let (deed, _) =
                    deeds.find(|(deed, done)| deed.time > open.time && is_about(&wanted, done))?;
                Some(mark(open, &clipped(&deed.text, 200), Some(&deed.citation)))
            })
        });
    }
}
