//! `--scrub`, which takes out of a page what identifies a person.

use std::cell::RefCell;
use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use xscript_query::{Filter, Scrubbed, Scrubber};

use super::{markdown, note, text};
use crate::access::is_archive_missing;
use crate::context::Context;

/// Without the flag it changes nothing.
pub struct Scrubbing(Option<RefCell<Scrubber>>);

pub fn own_names(context: &Context) -> Vec<String> {
    let of_home = context.home.file_name().and_then(|name| name.to_str()).map(str::to_owned);
    std::env::var("USER").into_iter().chain(of_home).collect()
}

pub fn report(Scrubbed { homes, users, addresses, .. }: &Scrubbed) {
    let list = |what: &str, items: &BTreeSet<String>| {
        let shown: Vec<String> = items.iter().take(20).map(|item| text::line(item)).collect();
        note!("  {what}: {}{}{}", items.len(), if shown.is_empty() { "" } else { ", " }, shown.join(", "));
    };
    note!("Removed:");
    list("home paths", homes);
    list("user names", users);
    list("e-mail addresses", addresses);
    note!("This goes by patterns. Read the result before you share it.");
}

impl Scrubbing {
    /// A page has few paths, so the user names are learnt from the folders of all sessions.
    pub fn new(context: &Context, is_wanted: bool) -> Result<Scrubbing> {
        if !is_wanted {
            return Ok(Scrubbing(None));
        }
        let mut scrubber = Scrubber::new(&own_names(context).iter().map(String::as_str).collect::<Vec<_>>());
        let sessions = match context.read(|reader| Ok(reader.query.sessions(&Filter::default())?)) {
            Err(error) if is_archive_missing(&error) => Vec::new(),
            sessions => sessions?,
        };
        sessions.iter().flat_map(|session| &session.cwd).for_each(|cwd| scrubber.learn(cwd));
        Ok(Scrubbing(Some(RefCell::new(scrubber))))
    }

    pub fn text(&self, text: &str) -> String {
        let mut text = text.to_owned();
        if let Some(mut scrubber) = self.0.as_ref().map(RefCell::borrow_mut) {
            scrubber.learn(&text);
            scrubber.string(&mut text);
        }
        text
    }

    fn value(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.value(item)),
            Value::Object(fields) => fields.values_mut().for_each(|field| self.value(field)),
            _ => {}
        }
    }

    pub fn print_json(&self, data: &impl Serialize) -> Result<()> {
        if self.0.is_none() {
            return Ok(super::json(data)?);
        }
        let mut value = serde_json::to_value(data)?;
        // A name that only a later field gives away must go from the earlier ones too.
        self.text(&value.to_string());
        self.value(&mut value);
        Ok(super::json(&value)?)
    }

    pub fn print_page(&self, page: &str, wants_pager: bool) -> Result<()> {
        markdown::print(&self.text(page), wants_pager)
    }

    /// Says what was removed.
    pub fn finish(self) {
        self.0.into_iter().for_each(|scrubber| report(&scrubber.into_inner().report()));
    }
}
