//! The first call: a model's notes on one session.

use xscript_distill::write_markdown;
use xscript_ledger::{Author, Change, Entry, Reading};
use xscript_query::notes::{Note, Notes, Origins};
use xscript_query::{Conversation, Error};

use crate::caller::Caller;
use crate::check::check;
use crate::client::Failure;
use crate::prompts;

/// The wish for notes on one conversation, which must mask its secrets.
pub struct Request<'a> {
    caller: &'a Caller<'a>,
    max_bytes: usize,
    refresh: bool,
    /// A read is run again if the catalog proves corrupt, and the call must not be.
    answer: Option<Result<String, Failure>>,
}

/// The notes that a model is shown, so that it adds only new ones.
fn earlier(notes: &Notes, is_afresh: bool) -> Vec<&Note> {
    let stays = |note: &&Note| note.settled_by.is_some() || (!is_afresh && note.form.is_none());
    notes.notes.iter().filter(stays).collect()
}

pub(crate) fn prompt(
    conversation: &Conversation<'_>,
    earlier: &[&Note],
    max_bytes: usize,
) -> Result<String, Error> {
    let mut distillate = String::new();
    write_markdown(conversation, &mut |piece| {
        distillate.push_str(piece);
        Ok::<_, Error>(())
    })?;
    let line = |note: &&Note| {
        let state = if note.holds() { String::new() } else { format!(" ({})", note.state()) };
        format!("{}: {}{state}\n", note.kind.name(), note.text)
    };
    let earlier: String = earlier.iter().map(line).collect();
    Ok(prompts::for_notes(&distillate, &earlier, max_bytes))
}

impl<'a> Request<'a> {
    /// With `refresh`, the new notes replace those that nobody has corrected.
    pub fn new(caller: &'a Caller<'a>, max_bytes: usize, refresh: bool) -> Request<'a> {
        Request { caller, max_bytes, refresh, answer: None }
    }

    fn is_like(&self, notes: &Notes) -> bool {
        let read = notes.readings.first();
        read.is_some_and(|read| {
            read.model == self.caller.model.name && read.reading.max_bytes == self.max_bytes
        })
    }

    /// Whether the notes that are kept make the call needless.
    pub fn is_met_by(&self, notes: &Notes) -> bool {
        !self.refresh && self.is_like(notes) && notes.readings.iter().all(|read| !read.is_stale)
    }

    /// The entries that come of the model's answer. None is kept yet.
    pub fn write(&mut self, conversation: &Conversation<'_>) -> Result<Result<Vec<Entry>, Failure>, Error> {
        let notes = conversation.notes(Origins::LedgerAndRules, &[])?;
        let is_afresh = self.refresh || notes.readings.iter().all(|read| !read.is_stale);
        let earlier = earlier(&notes, is_afresh);
        let answer = match self.answer.take() {
            Some(answer) => answer,
            None => self.caller.ask(&prompt(conversation, &earlier, self.max_bytes)?),
        };
        let answer = match self.answer.insert(answer) {
            Ok(answer) => answer,
            Err(failure) => return Ok(Err(failure.clone())),
        };
        let mut checked = check(answer, conversation)?;
        let is_title_alone = checked.title.is_some() && answer.matches('{').count() == 1;
        let would_replace = is_afresh && notes.notes.iter().any(|note| note.by.is_model());
        let has_nothing_to_add = is_title_alone && !would_replace;
        if checked.passed.is_empty() && !has_nothing_to_add {
            return Ok(Err(Failure::NoAnswer("its answer cites no line of the transcript rightly".into())));
        }
        checked.passed.retain(|statement| earlier.iter().all(|note| note.id != statement.id));
        let source = conversation.source();
        let reading = Reading {
            title: checked.title.or_else(|| notes.readings.first()?.reading.title.clone()),
            basis: conversation.basis(source),
            reach: conversation.is_main().then(|| conversation.session().reach()),
            max_bytes: self.max_bytes,
            is_afresh,
            failed: checked.failed,
        };
        let at = notes.next_time();
        let by = Author::Model(self.caller.model.name.clone());
        // The reading comes last, so that what is cut short is read again.
        let changes = checked.passed.into_iter().map(Change::Add).chain([Change::Read(reading)]);
        Ok(Ok(changes
            .map(|change| Entry { at, by: by.clone(), part: source.part.clone(), change })
            .collect()))
    }
}
