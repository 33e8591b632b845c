//! Every turn of the person beside the prose that it answers, with tool calls reduced to a log.
//!
//! The text is verbatim, and as untrusted as the transcript. Secrets are masked if they are in the conversation.

use std::io;

use serde::Serialize;
use xscript_query::{Conversation, Error};

use crate::actions::abridged;
use crate::distiller::distil;
use crate::facts::{Calls, Facts};
use crate::item::Item;
use crate::markdown;

/// A model that reads it is not told what an earlier one called the session.
fn heading(conversation: &Conversation<'_>) -> String {
    markdown::heading(
        conversation,
        conversation.own_title().as_deref().unwrap_or("Untitled session"),
        abridged,
    )
}

/// Gives the distillate as Markdown, in pieces that end with a line, until `write` fails.
pub fn write_markdown<E: From<Error>>(
    conversation: &Conversation<'_>,
    write: &mut dyn FnMut(&str) -> Result<(), E>,
) -> Result<(), E> {
    write(&heading(conversation))?;
    distil(conversation, &mut |_| {}, &mut |item| write(&markdown::item(&item)))
}

fn indented_json(value: &impl Serialize, indent: &str) -> Result<String, Error> {
    let json = serde_json::to_string_pretty(value).map_err(|cause| Error::Output(io::Error::from(cause)))?;
    Ok(json.replace('\n', &format!("\n{indent}")))
}

/// The same as `{session, source, items}`, where each item has a `kind` and a `line`.
pub fn write_json<E: From<Error>>(
    conversation: &Conversation<'_>,
    write: &mut dyn FnMut(&str) -> Result<(), E>,
) -> Result<(), E> {
    let session = indented_json(conversation.session(), "  ")?;
    let source = indented_json(&conversation.source().to_string(), "")?;
    write(&format!("{{\n  \"session\": {session},\n  \"source\": {source},\n  \"items\": ["))?;
    let mut separator = "";
    distil(conversation, &mut |_| {}, &mut |item| {
        write(&format!("{separator}\n    {}", indented_json(&item, "    ")?))?;
        separator = ",";
        Ok::<_, E>(())
    })?;
    write("\n  ]\n}\n")
}

/// A whole distillate in memory, for turning its pages.
pub struct Distillate {
    pub items: Vec<Item>,
    heading: String,
    pub facts: Facts,
}

impl Distillate {
    pub fn of(conversation: &Conversation<'_>) -> Result<Distillate, Error> {
        let mut items = Vec::new();
        let mut calls = Calls::default();
        distil(conversation, &mut |deed| calls.add(deed), &mut |item| {
            items.push(item);
            Ok::<_, Error>(())
        })?;
        Ok(Distillate { items, heading: heading(conversation), facts: calls.facts() })
    }

    pub fn markdown(&self) -> String {
        self.heading.clone() + &self.items.iter().map(markdown::item).collect::<String>()
    }
}
