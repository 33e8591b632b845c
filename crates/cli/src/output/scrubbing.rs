//! `--scrub`, which takes out of a page what identifies a person.

use std::cell::RefCell;
use std::collections::BTreeSet;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;
use xscript_query::{Archive, Filter, Scrubbed, Scrubber, Session};

use super::{markdown, note, text};
use crate::access::is_archive_missing;
use crate::context::Context;

const SHORTEST_ID: usize = 8;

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
    /// It learns user names from the folders of all sessions, and from all of those that `page` cites.
    pub fn new(context: &Context, is_wanted: bool, page: &str) -> Result<Scrubbing> {
        if !is_wanted {
            return Ok(Scrubbing(None));
        }
        let scrubber = Scrubber::new(&own_names(context).iter().map(String::as_str).collect::<Vec<_>>());
        let scrubbing = Scrubbing(Some(RefCell::new(scrubber)));
        let learnt = context.read(|reader| {
            let mut sessions = reader.query.sessions(&Filter::default())?;
            sessions.iter().flat_map(|session| &session.cwd).for_each(|cwd| scrubbing.learn(cwd));
            sessions.retain(|session| page.contains(session.id.get(..SHORTEST_ID).unwrap_or(&session.id)));
            scrubbing.learn_from(&reader.query, &sessions)
        });
        match learnt {
            Err(error) if !is_archive_missing(&error) => Err(error),
            _ => Ok(scrubbing),
        }
    }

    fn learn(&self, text: &str) {
        self.0.iter().for_each(|scrubber| scrubber.borrow_mut().learn(text));
    }

    pub fn is_on(&self) -> bool {
        self.0.is_some()
    }

    /// A name may be given away only by a path that the page does not show.
    pub fn learn_from(&self, archive: &Archive, sessions: &[Session]) -> Result<()> {
        let Some(scrubber) = &self.0 else { return Ok(()) };
        for session in sessions {
            archive.conversation(&archive.cite(session)?)?.teach(&mut scrubber.borrow_mut())?;
        }
        Ok(())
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
        self.learn(&value.to_string());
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
