//! Turns a conversation into the items of its distillate, one at a time.

use std::collections::HashSet;

use xscript_query::{Action, Body, Conversation, Entry, Error, Outcome, Outline, Step, Via};

use crate::actions::{abridged, deeds, plan_in, tally};
use crate::cues::is_pivot;
use crate::grind::Collapser;
use crate::item::{Content, Deed, Item, Place};
use crate::pastes::{Pastes, hash};

/// After this many different calls in a row, another log begins.
const LONGEST_LOG: usize = 2000;

#[derive(Default)]
struct Reader {
    pastes: Pastes,
    plans: HashSet<u64>,
    /// Whether the person has cut the model short since they last spoke.
    has_interrupted: bool,
}

impl Reader {
    fn contents(&mut self, entry: &Entry, result: Option<&Entry>, place: &Place, cwd: &str) -> Vec<Content> {
        let result = match result.map(|result| &result.event.body) {
            Some(Body::ToolResult(result)) => Some(result),
            _ => None,
        };
        let mut contents = Vec::new();
        match &entry.event.body {
            Body::Human { text, via } => {
                let pivot =
                    (self.has_interrupted && text.len() > 20) || *via == Via::Refusal || is_pivot(text);
                self.has_interrupted = false;
                let text = self.pastes.shorten(text, place);
                contents.push(Content::Human { text, via: *via, pivot });
            }
            Body::Assistant { text } => contents.push(Content::Assistant { text: text.clone() }),
            body @ Body::Injected { text, .. } if let Some(relay) = body.relay() => {
                contents.push(Content::Relayed { relay, text: self.pastes.shorten(text, place) });
            }
            body @ Body::Injected { kind, .. } => {
                self.has_interrupted |= body.is_interruption();
                contents.push(Content::Injected { kinds: vec![kind.clone()] });
            }
            Body::ToolCall(call) => {
                let is_refused = result.is_some_and(|result| result.outcome == Outcome::Refused);
                match (&call.action, plan_in(call)) {
                    (Action::Question { text }, _) => contents.push(Content::Question { text: text.clone() }),
                    (_, Some(text)) if self.plans.insert(hash(&text)) => {
                        contents.push(Content::Plan { text })
                    }
                    (_, None) if !is_refused => {
                        let actions = deeds(call, result, place, cwd);
                        contents.push(Content::Actions { last_line: place.line, actions });
                    }
                    _ => {}
                }
                if is_refused {
                    contents.push(Content::Refused {
                        tool: call.tool.clone(),
                        text: abridged(&entry.headline(), 200),
                        automatic: result.is_some_and(|result| result.automatic),
                    });
                }
            }
            _ => {}
        }
        contents
    }
}

/// Joins calls in a row into one log, and gives the injected records between two turns one marker.
#[derive(Default)]
struct Merger {
    /// The log and the marker that can still grow.
    open: Vec<Item>,
}

impl Merger {
    fn push<E>(&mut self, item: Item, visit: &mut dyn FnMut(Item) -> Result<(), E>) -> Result<(), E> {
        let is_routine = matches!(item.content, Content::Actions { .. } | Content::Injected { .. });
        let takes_it = |open: &Item| {
            let is_full =
                matches!(&open.content, Content::Actions { actions, .. } if actions.len() >= LONGEST_LOG);
            !is_full && open.abandoned == item.abandoned && open.place.source == item.place.source
        };
        if !is_routine || !self.open.iter().all(takes_it) {
            self.open.drain(..).try_for_each(&mut *visit)?;
        }
        if !is_routine {
            return visit(item);
        }
        for open in &mut self.open {
            match (&mut open.content, &item.content) {
                (Content::Actions { last_line, actions }, Content::Actions { actions: more, .. }) => {
                    *last_line = item.place.line;
                    more.iter().for_each(|deed| tally(actions, deed.clone()));
                    return Ok(());
                }
                (Content::Injected { kinds }, Content::Injected { kinds: more }) => {
                    let new: Vec<String> =
                        more.iter().filter(|kind| !kinds.contains(kind)).cloned().collect();
                    kinds.extend(new);
                    return Ok(());
                }
                _ => {}
            }
        }
        self.open.push(item);
        Ok(())
    }
}

/// Gives the items in order, until `visit` fails. `note_call` gets every call on the live branch, also within grind.
pub(crate) fn distil<E: From<Error>>(
    conversation: &Conversation<'_>,
    note_call: &mut dyn FnMut(&Deed),
    visit: &mut dyn FnMut(Item) -> Result<(), E>,
) -> Result<(), E> {
    let cwd = conversation.session().cwd.as_deref().unwrap_or_default();
    let mut reader = Reader::default();
    let mut collapser = Collapser::default();
    let mut merger = Merger::default();
    // A subagent has no line of its own, and takes that of the item before it.
    let mut last: Option<(Place, bool)> = None;
    conversation.outline(&Outline::default(), &mut |step| {
        let (contents, (place, abandoned)) = match (step, &last) {
            (Step::Entry { entry, result }, _) => {
                let place = Place::of(&entry.citation(), conversation.source());
                (reader.contents(&entry, result.as_deref(), &place, cwd), (place, entry.abandoned))
            }
            (Step::Subagent(source), Some(last)) => {
                (vec![Content::Subagent { transcript: source }], last.clone())
            }
            _ => return Ok(()),
        };
        for content in contents {
            if !abandoned && let Content::Actions { actions, .. } = &content {
                actions.iter().for_each(&mut *note_call);
            }
            last = Some((place.clone(), abandoned));
            for item in collapser.push(Item { place: place.clone(), abandoned, content }) {
                merger.push(item, visit)?;
            }
        }
        Ok::<_, E>(())
    })?;
    for item in collapser.finish() {
        merger.push(item, visit)?;
    }
    merger.open.into_iter().try_for_each(visit)
}
