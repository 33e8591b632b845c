//! A conversation as people read it: each result with its call, and each subagent under the call that started it.

use std::collections::VecDeque;
use std::ops::RangeInclusive;

use crate::{Body, Conversation, Entry, Error, Outcome, Source, Window};

/// No client nests subagents nearly this deep.
const DEEPEST: usize = 16;
/// Calls wait for their results, but one that never comes holds back only so many entries, or so much text.
const MOST_WAITING: usize = 1000;
const MOST_WAITING_BYTES: usize = 16 << 20;

/// What [`Conversation::outline`] gives.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Outline {
    subagents: bool,
    unpaired: bool,
    window: Option<Window>,
    /// Whether the window also applies to the earlier rollouts of a Codex thread.
    spans_files: bool,
    is_page: bool,
}

impl Outline {
    /// Also the events of subagents.
    pub fn with_subagents(self) -> Outline {
        Outline { subagents: true, ..self }
    }

    /// Calls and results as separate entries, in the order that they were recorded.
    pub fn unpaired(self) -> Outline {
        Outline { unpaired: true, ..self }
    }

    /// Only these lines of the session's own files.
    pub fn lines(self, lines: RangeInclusive<u64>) -> Outline {
        Outline { spans_files: true, ..self.window(Window { first: *lines.start(), last: *lines.end() }) }
    }

    /// Only these lines of the file that was opened. What comes before them is not parsed.
    pub fn window(self, window: Window) -> Outline {
        Outline { window: Some(window), spans_files: false, ..self }
    }

    /// As [`Outline::window`], in a time that does not depend on the length of the file.
    #[doc(hidden)]
    pub fn page(self, window: Window) -> Outline {
        Outline { is_page: true, ..self.window(window) }
    }
}

/// One piece of an outline.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Step {
    /// An event other than token usage. A tool call comes with its result, if that was recorded soon after.
    Entry {
        /// The event.
        entry: Entry,
        /// Its result.
        result: Option<Box<Entry>>,
    },
    /// A subagent begins. Its steps follow, if they were asked for.
    Subagent(Source),
    /// That subagent ends.
    SubagentEnd,
}

struct Walk<'v, E> {
    outline: &'v Outline,
    visit: &'v mut dyn FnMut(Step) -> Result<(), E>,
    unplaced: Vec<Source>,
    known: Vec<Source>,
}

impl Conversation<'_> {
    /// Gives the steps in order, until `visit` fails.
    pub fn outline<E: From<Error>>(
        &self,
        outline: &Outline,
        visit: &mut dyn FnMut(Step) -> Result<(), E>,
    ) -> Result<(), E> {
        let mut walk = Walk { outline, visit, unplaced: Vec::new(), known: vec![self.source().clone()] };
        walk.conversation(self, 0)?;
        while outline.window.is_none() && self.source().part.is_none() && !walk.unplaced.is_empty() {
            walk.subagent(self, 0, 0)?;
        }
        Ok(())
    }
}

/// Entries in order, held back while the first is a call that has not ended.
#[derive(Default)]
struct Waiting {
    steps: VecDeque<(Entry, Option<Box<Entry>>)>,
    bytes: usize,
}

/// The id of a call whose end has not been told.
fn open_call<'a>(entry: &'a Entry, answer: &Option<Box<Entry>>) -> Option<&'a str> {
    let Body::ToolCall(call) = &entry.event.body else { return None };
    let is_open =
        |answer: &Entry| matches!(&answer.event.body, Body::ToolResult(it) if it.outcome == Outcome::Unknown);
    answer.as_deref().is_none_or(is_open).then_some(&call.id)
}

impl Waiting {
    fn push(&mut self, entry: Entry) {
        self.bytes += entry.event.body.text().len();
        let Body::ToolResult(result) = &entry.event.body else { return self.steps.push_back((entry, None)) };
        let call =
            self.steps.iter_mut().rfind(|(call, answer)| open_call(call, answer) == Some(&result.call));
        match call {
            Some((_, Some(earlier))) => {
                if let Body::ToolResult(earlier) = &mut earlier.event.body {
                    earlier.outcome = result.outcome;
                    earlier.text += &result.text;
                }
            }
            Some((_, answer)) => *answer = Some(Box::new(entry)),
            None => self.steps.push_back((entry, None)),
        }
    }

    /// The first entry, unless it `may_wait` and should.
    fn pop(&mut self, may_wait: bool) -> Option<(Entry, Option<Box<Entry>>)> {
        let may_wait = may_wait && self.steps.len() < MOST_WAITING && self.bytes < MOST_WAITING_BYTES;
        let (entry, answer) =
            self.steps.pop_front_if(|(entry, answer)| !may_wait || open_call(entry, answer).is_none())?;
        self.bytes -=
            entry.event.body.text().len() + answer.as_ref().map_or(0, |it| it.event.body.text().len());
        Some((entry, answer))
    }
}

impl<E: From<Error>> Walk<'_, E> {
    fn conversation(&mut self, conversation: &Conversation<'_>, depth: usize) -> Result<(), E> {
        if depth == 0 || conversation.source().part.is_none() {
            let new: Vec<Source> =
                conversation.subagents()?.into_iter().filter(|source| !self.known.contains(source)).collect();
            self.known.extend(new.clone());
            self.unplaced.extend(new);
        }
        let mut waiting = Waiting::default();
        let window = if depth == 0 { self.outline.window } else { None };
        let own = conversation.source();
        let entries = match window {
            Some(window) if !self.outline.spans_files => {
                let follows_branches = !self.outline.is_page || conversation.pages_show_abandoned();
                conversation.read_from(conversation.earlier_sources().count(), window.first, follows_branches)
            }
            _ => conversation.read_from(0, 0, true),
        };
        for entry in entries {
            let entry = entry?;
            let line = entry.event.line;
            if window.is_some_and(|window| *entry.source == *own && line > window.last) {
                break;
            }
            let is_outside = window.is_some_and(|window| {
                entry.source.session != own.session || line < window.first || line > window.last
            });
            // What a subagent copied from its parent has just been shown.
            let is_repeat = depth > 0 && entry.event.inherited;
            if !is_outside && !is_repeat && !matches!(entry.event.body, Body::Usage(_)) {
                waiting.push(entry);
                self.flush(conversation, &mut waiting, !self.outline.unpaired, depth)?;
            }
        }
        self.flush(conversation, &mut waiting, false, depth)
    }

    fn flush(
        &mut self,
        conversation: &Conversation<'_>,
        waiting: &mut Waiting,
        may_wait: bool,
        depth: usize,
    ) -> Result<(), E> {
        while let Some((entry, result)) = waiting.pop(may_wait) {
            let started = match &result.as_deref().unwrap_or(&entry).event.body {
                Body::ToolResult(result) => result.subagent.as_deref().filter(|id| !id.is_empty()),
                _ => None,
            };
            let index = started.and_then(|id| self.unplaced.iter().position(|it| it.name().ends_with(id)));
            (self.visit)(Step::Entry { entry, result })?;
            index.map_or(Ok(()), |index| self.subagent(conversation, index, depth))?;
        }
        Ok(())
    }

    fn subagent(&mut self, parent: &Conversation<'_>, index: usize, depth: usize) -> Result<(), E> {
        let source = self.unplaced.remove(index);
        (self.visit)(Step::Subagent(source.clone()))?;
        if self.outline.subagents
            && depth < DEEPEST
            && let Some(archive) = parent.archive
        {
            self.conversation(&archive.conversation(&source)?, depth + 1)?;
        }
        (self.visit)(Step::SubagentEnd)
    }
}
