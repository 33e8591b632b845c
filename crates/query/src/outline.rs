//! A conversation as people read it: each result with its call, and each subagent under the call that started it.

use std::ops::RangeInclusive;

use crate::{Body, Conversation, Entry, Error, Source, Window};

/// No client nests subagents nearly this deep.
const DEEPEST: usize = 16;
/// Calls wait for their results, but a result that never comes must not hold back the rest.
const MOST_WAITING: usize = 64;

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
    /// The subagents that no call has been found for yet.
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

fn call_of(entry: &Entry) -> Option<&str> {
    if let Body::ToolCall(call) = &entry.event.body { Some(&call.id) } else { None }
}

impl<E: From<Error>> Walk<'_, E> {
    fn conversation(&mut self, conversation: &Conversation<'_>, depth: usize) -> Result<(), E> {
        if depth == 0 || conversation.source().part.is_none() {
            let new: Vec<Source> =
                conversation.subagents()?.into_iter().filter(|source| !self.known.contains(source)).collect();
            self.known.extend(new.clone());
            self.unplaced.extend(new);
        }
        let mut waiting: Vec<(Entry, Option<Box<Entry>>)> = Vec::new();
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
            match &entry.event.body {
                Body::Usage(_) => continue,
                // What a subagent copied from its parent has just been shown.
                _ if is_outside || (depth > 0 && entry.event.inherited) => continue,
                Body::ToolResult(result) => match waiting
                    .iter_mut()
                    .find(|(call, answer)| answer.is_none() && call_of(call) == Some(&result.call))
                {
                    Some((_, answer)) => *answer = Some(Box::new(entry)),
                    None => waiting.push((entry, None)),
                },
                _ => waiting.push((entry, None)),
            }
            let is_complete =
                waiting.iter().all(|(entry, answer)| call_of(entry).is_none() || answer.is_some());
            if is_complete || self.outline.unpaired || waiting.len() >= MOST_WAITING {
                self.flush(conversation, &mut waiting, depth)?;
            }
        }
        self.flush(conversation, &mut waiting, depth)
    }

    fn flush(
        &mut self,
        conversation: &Conversation<'_>,
        waiting: &mut Vec<(Entry, Option<Box<Entry>>)>,
        depth: usize,
    ) -> Result<(), E> {
        for (entry, result) in waiting.drain(..) {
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
