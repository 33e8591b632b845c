//! A title and notes: those of a model where one has been kept, and otherwise those of the rules.

mod facts;
mod page;

use serde::{Deserialize, Serialize};
use xscript_query::{Conversation, Error, KeptBrief};

pub use self::facts::Fact;
use self::facts::{Calls, Facts};
pub use self::page::Brief;
use crate::distiller::distil;
use crate::item::Item;
use crate::model::claims;
use crate::notes::{Kind, Note, RULES_VERSION, Taker};

/// The most that a brief takes unless another size is asked for.
pub const DEFAULT_BRIEF_BYTES: usize = 8000;

/// What the rules find in a conversation. It takes a few megabytes at most.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Findings {
    notes: Vec<Note>,
    facts: Facts,
}

impl Findings {
    /// From the index, or else by reading the whole conversation. Secrets are masked if they are in `conversation`.
    pub fn of(conversation: &Conversation<'_>) -> Result<Findings, Error> {
        if let Some(indexed) = conversation.indexed_notes(RULES_VERSION) {
            return Ok(indexed);
        }
        let findings = Findings::watching(conversation, &mut |_| {})?;
        conversation.index_notes(RULES_VERSION, &findings);
        Ok(findings)
    }

    /// From the index alone, and perhaps of only the start of the conversation.
    pub(crate) fn so_far(conversation: &Conversation<'_>) -> Option<Findings> {
        conversation.notes_so_far(RULES_VERSION)
    }

    /// `hash subject`, oldest first.
    pub(crate) fn commits(&self) -> &[Fact] {
        &self.facts.commits
    }

    pub(crate) fn watching(
        conversation: &Conversation<'_>,
        watch: &mut dyn FnMut(Item),
    ) -> Result<Findings, Error> {
        let mut calls = Calls::default();
        let mut taker = Taker::default();
        distil(conversation, &mut |deed| calls.add(deed), &mut |item| {
            taker.push(&item);
            watch(item);
            Ok::<_, Error>(())
        })?;
        Ok(Findings { notes: taker.finish(), facts: Facts::of(&calls) })
    }

    /// The notes that everyone gets, in the order of a page.
    pub fn notes(&self, conversation: &Conversation<'_>, kept: Option<&KeptBrief>) -> Vec<Note> {
        let Some(kept) = kept else { return self.notes.clone() };
        let claims = claims(kept, conversation.source());
        let has_kinds = claims.iter().any(|claim| claim.has_kind);
        let has_intent = claims.iter().any(|claim| claim.note.kind == Kind::Intent);
        let is_unread = |note: &Note| {
            kept.stale
                && note.source.is_none()
                && note.lines.last().is_some_and(|&last| last > kept.lines_read)
        };
        // A brief that does not sort its claims says nothing of whether anything was rejected or is open.
        let is_needed = |note: &&Note| {
            is_unread(note)
                || (note.kind == Kind::Intent && !has_intent)
                || (!has_kinds && note.kind != Kind::Decided)
        };
        let mut notes: Vec<Note> = claims.into_iter().map(|claim| claim.note).collect();
        notes.extend(self.notes.iter().filter(is_needed).cloned());
        notes.sort_by_key(|note| note.kind);
        notes
    }

    /// A brief whose Markdown is at most `max_bytes` long.
    pub fn brief(
        &self,
        conversation: &Conversation<'_>,
        kept: Option<&KeptBrief>,
        max_bytes: usize,
    ) -> Brief {
        Brief::new(conversation, kept, self.notes(conversation, kept), &self.facts, max_bytes)
    }
}

impl Brief {
    /// The brief that everyone gets.
    pub fn of(conversation: &Conversation<'_>, max_bytes: usize) -> Result<Brief, Error> {
        let kept = conversation.kept_brief()?;
        Ok(Findings::of(conversation)?.brief(conversation, kept.as_ref(), max_bytes))
    }
}
