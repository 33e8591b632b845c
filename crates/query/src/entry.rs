//! An event with its place, and the plain ways to put it into words.

use std::sync::Arc;

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::Value;
use xscript_render::Item;

use crate::secrets::edit_json;
use crate::{Action, Body, Citation, Event, Source, ToolCall};

/// An [`Event`] of a [`Conversation`](crate::Conversation).
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Entry {
    /// What happened. Its line is a line of `source`.
    pub event: Event,
    /// The file that it is in, which for a Codex fork may be an ancestor's.
    pub source: Arc<Source>,
    /// Whether it is on a branch that was rewound or edited away.
    pub abandoned: bool,
}

/// Replaces a text, given the JSON key that it is the value of; `None` leaves it as it is.
pub(crate) type Edit<'a> = &'a mut dyn FnMut(Option<&str>, &str) -> Option<String>;

/// An input that is nested too deeply stays text.
pub(crate) fn input_of(call: &ToolCall) -> Value {
    serde_json::from_str(&call.input).unwrap_or_else(|_| call.input.as_str().into())
}

impl Entry {
    /// Where it is.
    pub fn citation(&self) -> Citation {
        self.source.at(self.event.line)
    }

    pub(crate) fn edit(&mut self, edit: Edit<'_>) {
        let texts = match &mut self.event.body {
            Body::Human { text, .. }
            | Body::Assistant { text }
            | Body::Injected { text, .. }
            | Body::Thinking { text } => vec![text],
            Body::ToolResult(result) => vec![&mut result.text],
            Body::ToolCall(call) => {
                call.input = edit_json(&call.input, &mut *edit);
                let mut texts = call.action.texts_mut();
                texts.push(&mut call.tool);
                texts
            }
            _ => Vec::new(),
        };
        let answers = self.event.answers.iter_mut().flat_map(|it| [&mut it.question, &mut it.text]);
        for text in texts.into_iter().chain(answers).chain(&mut self.event.branch) {
            if let Some(edited) = edit(None, text) {
                *text = edited;
            }
        }
    }

    /// The gist on one line, which may be long: of a tool call, its command or paths.
    pub fn headline(&self) -> String {
        let text = match &self.event.body {
            Body::ToolCall(call) => {
                let mut action = call.action.clone();
                let texts: Vec<&str> = action.texts_mut().into_iter().map(|text| text.as_str()).collect();
                Some(texts.join(" ")).filter(|text| !text.trim().is_empty()).unwrap_or_else(|| self.text())
            }
            body => body.text().to_owned(),
        };
        text.split_whitespace().take(200).collect::<Vec<_>>().join(" ")
    }

    /// The whole text. A tool call's input is laid out for reading, where [`Body::text`] gives its JSON.
    pub fn text(&self) -> String {
        let Body::ToolCall(call) = &self.event.body else { return self.event.body.text().to_owned() };
        let field = |(name, value): (String, Value)| match value {
            Value::String(text) if text.contains('\n') => format!("{name}:\n{text}"),
            Value::String(text) => format!("{name}: {text}"),
            value => format!("{name}: {value}"),
        };
        match (&call.action, serde_json::from_str(&call.input)) {
            (Action::Shell { command: text } | Action::Plan { text } | Action::Question { text }, _)
                if !text.is_empty() =>
            {
                text.clone()
            }
            (_, Ok(Value::String(text))) => text,
            (_, Ok(Value::Object(fields))) => fields.into_iter().map(field).collect::<Vec<_>>().join("\n"),
            _ => call.input.clone(),
        }
    }
}

#[doc(hidden)]
impl<'a> From<&'a Entry> for Item<'a> {
    fn from(entry: &'a Entry) -> Item<'a> {
        Item {
            event: &entry.event,
            source: entry.source.to_string(),
            is_in_part: entry.source.part.is_some(),
            abandoned: entry.abandoned,
            headline: entry.headline(),
            text: entry.text(),
        }
    }
}

/// `{line, role, text}`, and beside those whatever applies.
impl Serialize for Entry {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (event, mut map) = (&self.event, serializer.serialize_map(None)?);
        map.serialize_entry("line", &event.line)?;
        map.serialize_entry("role", event.body.role().unwrap_or("usage"))?;
        map.serialize_entry("text", &self.text())?;
        map.serialize_entry("citation", &self.citation().to_string())?;
        map.serialize_entry("time", &event.time)?;
        map.serialize_entry("model", &event.model)?;
        map.serialize_entry("branch", &event.branch)?;
        map.serialize_entry("abandoned", &self.abandoned)?;
        map.serialize_entry("inherited", &event.inherited)?;
        match &event.body {
            Body::Human { via, .. } => map.serialize_entry("via", via)?,
            Body::Injected { kind, .. } => map.serialize_entry("kind", kind)?,
            Body::ToolCall(call) => {
                map.serialize_entry("call", &call.id)?;
                map.serialize_entry("tool", &call.tool)?;
                map.serialize_entry("input", &input_of(call))?;
            }
            Body::ToolResult(result) => {
                map.serialize_entry("call", &result.call)?;
                map.serialize_entry("outcome", &result.outcome)?;
                map.serialize_entry("subagent", &result.subagent)?;
            }
            Body::Usage(usage) => map.serialize_entry("tokens", &usage.tokens)?,
            _ => {}
        }
        map.end()
    }
}
