//! Builds a distillate from a conversation.

use std::collections::HashSet;

use serde::Serialize;
use xscript_query::{Action, Body, Conversation, Entry, Error, Outcome, Outline, Session, Source, Step, Via};

use crate::actions::{clipped, deeds, plan_in, tally};
use crate::cues::is_pivot;
use crate::grind;
use crate::item::{Content, Deed, Item, Place};
use crate::pastes::Pastes;

/// Every turn of the person beside the prose that it answers, with tool calls reduced to a log.
///
/// As JSON it is `{session, source, items}`, and each item has a `kind` and a `line`.
#[derive(Clone, Debug, Serialize)]
pub struct Distillate {
    pub(crate) session: Session,
    pub(crate) source: String,
    pub(crate) items: Vec<Item>,
    /// Every call on the live branch, those within grind included.
    #[serde(skip)]
    pub(crate) deeds: Vec<Deed>,
}

struct Builder<'a> {
    source: &'a Source,
    cwd: &'a str,
    items: Vec<Item>,
    pastes: Pastes,
    plans: HashSet<String>,
    /// Whether the person has cut the model short since they last spoke.
    has_interrupted: bool,
}

impl Builder<'_> {
    fn add(&mut self, entry: &Entry, result: Option<&Entry>) {
        let place = Place {
            line: entry.event.line,
            source: (*entry.source != *self.source).then(|| entry.source.to_string()),
        };
        let result = result.and_then(|result| {
            if let Body::ToolResult(result) = &result.event.body { Some(result) } else { None }
        });
        let mut push =
            |content| self.items.push(Item { place: place.clone(), abandoned: entry.abandoned, content });
        match &entry.event.body {
            Body::Human { text, via } => {
                let pivot = std::mem::take(&mut self.has_interrupted) && text.len() > 20
                    || *via == Via::Refusal
                    || is_pivot(text);
                push(Content::Human { text: self.pastes.shorten(text, &place), via: *via, pivot });
            }
            Body::Assistant { text } => push(Content::Assistant { text: text.clone() }),
            Body::Injected { kind, .. } => {
                self.has_interrupted |= kind == "interrupt";
                push(Content::Injected { kinds: vec![kind.clone()] });
            }
            Body::ToolCall(call) => {
                let is_refused = result.is_some_and(|result| result.outcome == Outcome::Refused);
                match (&call.action, plan_in(call)) {
                    (Action::Question { text }, _) => push(Content::Question { text: text.clone() }),
                    (_, Some(text)) if self.plans.insert(text.clone()) => push(Content::Plan { text }),
                    (_, None) if !is_refused => push(Content::Actions {
                        last_line: place.line,
                        actions: deeds(call, result, &place, self.cwd),
                    }),
                    _ => {}
                }
                if is_refused {
                    push(Content::Refused { tool: call.tool.clone(), text: clipped(&entry.headline(), 200) });
                }
            }
            _ => {}
        }
    }
}

/// Joins calls in a row into one log, and gives the injected records between two turns one marker.
fn merged(items: Vec<Item>) -> Vec<Item> {
    let mut merged: Vec<Item> = Vec::new();
    for item in items {
        let is_routine = |earlier: &&mut Item| {
            matches!(earlier.content, Content::Actions { .. } | Content::Injected { .. })
                && (earlier.abandoned, &earlier.place.source) == (item.abandoned, &item.place.source)
        };
        let same_kind = |earlier: &&mut Item| {
            std::mem::discriminant(&earlier.content) == std::mem::discriminant(&item.content)
        };
        match (
            merged
                .iter_mut()
                .rev()
                .take_while(is_routine)
                .find(same_kind)
                .map(|earlier| &mut earlier.content),
            &item.content,
        ) {
            (Some(Content::Actions { last_line, actions }), Content::Actions { actions: more, .. }) => {
                *last_line = item.place.line;
                more.iter().for_each(|deed| tally(actions, deed.clone()));
            }
            (Some(Content::Injected { kinds }), Content::Injected { kinds: more }) => {
                kinds.extend(more.iter().filter(|kind| !kinds.contains(kind)).cloned().collect::<Vec<_>>());
            }
            _ => merged.push(item),
        }
    }
    merged
}

impl Distillate {
    /// Its pieces, in order.
    pub fn items(&self) -> &[Item] {
        &self.items
    }

    /// Reads the whole conversation. Secrets are masked if they are in `conversation`.
    pub fn of(conversation: &Conversation<'_>) -> Result<Distillate, Error> {
        let (session, source) = (conversation.session(), conversation.source());
        let (items, pastes, plans, has_interrupted) = Default::default();
        let mut builder = Builder {
            source,
            cwd: session.cwd.as_deref().unwrap_or_default(),
            items,
            pastes,
            plans,
            has_interrupted,
        };
        conversation.outline(&Outline::default(), &mut |step| {
            match (step, builder.items.last()) {
                (Step::Entry { entry, result }, _) => builder.add(&entry, result.as_deref()),
                (Step::Subagent(subagent), Some(Item { place, abandoned, .. })) => {
                    let content = Content::Subagent { transcript: subagent.to_string() };
                    builder.items.push(Item { place: place.clone(), abandoned: *abandoned, content });
                }
                _ => {}
            }
            Ok::<_, Error>(())
        })?;
        let live = builder.items.iter().filter(|item| !item.abandoned);
        let deeds = live
            .flat_map(
                |item| if let Content::Actions { actions, .. } = &item.content { &actions[..] } else { &[] },
            )
            .cloned()
            .collect();
        Ok(Distillate {
            session: session.clone(),
            source: source.to_string(),
            items: merged(grind::collapse(&builder.items)),
            deeds,
        })
    }
}
