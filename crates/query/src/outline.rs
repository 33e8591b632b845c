//! A conversation as people read it: each result with its call, and each subagent under the call that started it.

use std::ops::RangeInclusive;

use crate::{Body, Conversation, Entry, Error, Source};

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
    lines: Option<RangeInclusive<u64>>,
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
        Outline { lines: Some(lines), ..self }
    }

    /// Only these lines of the file that was opened, in a time that does not depend on its length.
    #[doc(hidden)]
    pub fn page(self, lines: RangeInclusive<u64>) -> Outline {
        Outline { is_page: true, ..self.lines(lines) }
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
        while outline.lines.is_none() && self.source().part.is_none() && !walk.unplaced.is_empty() {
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
        let (lines, own) = (self.outline.lines.as_ref().filter(|_| depth == 0), conversation.source());
        for entry in
            conversation.entries_from(lines.filter(|_| self.outline.is_page).map(|lines| *lines.start()))
        {
            let entry = entry?;
            if lines.is_some_and(|lines| *entry.source == *own && entry.event.line > *lines.end()) {
                break;
            }
            let is_outside = lines.is_some_and(|lines| {
                entry.source.session != own.session || !lines.contains(&entry.event.line)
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
            let index = started.and_then(|id| {
                self.unplaced.iter().position(|it| it.part.as_ref().unwrap_or(&it.session).ends_with(id))
            });
            (self.visit)(Step::Entry { entry, result })?;
            index.map_or(Ok(()), |index| self.subagent(conversation, index, depth))?;
        }
        Ok(())
    }

    fn subagent(&mut self, parent: &Conversation<'_>, index: usize, depth: usize) -> Result<(), E> {
        let source = self.unplaced.remove(index);
        (self.visit)(Step::Subagent(source.clone()))?;
        if let Some(archive) = parent.archive.filter(|_| self.outline.subagents && depth < DEEPEST) {
            let qualified =
                Source { session: format!("{}:{}", parent.session().agent, source.session), ..source };
            self.conversation(&archive.conversation(&qualified)?, depth + 1)?;
        }
        (self.visit)(Step::SubagentEnd)
    }
}
