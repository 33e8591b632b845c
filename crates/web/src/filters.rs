//! The filters of the home and search pages.

use std::collections::BTreeSet;

use jiff::civil::Date;
use jiff::tz::TimeZone;
use maud::{Markup, html};
use serde::Deserialize;
use xscript_query::Session;

use crate::frame::project_name;
use crate::links::encoded;

/// An empty field is no condition.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Filters {
    pub q: String,
    project: String,
    agent: String,
    machine: String,
    state: String,
    pub since: Option<Date>,
    pub until: Option<Date>,
    pub page: usize,
}

/// A filter's name, its label, its setting, and what a session has for it.
type Field<'a> = (&'static str, &'static str, &'a str, fn(&Session) -> &str);

pub(crate) fn day(session: &Session) -> Date {
    TimeZone::system().to_datetime(session.updated).date()
}

impl Filters {
    fn fields(&self) -> [Field<'_>; 4] {
        [
            ("project", "All projects", &self.project, |it| it.cwd.as_deref().unwrap_or_default()),
            ("agent", "All agents", &self.agent, |it| it.agent.name()),
            ("machine", "All machines", &self.machine, |it| &it.machine),
            ("state", "Any state", &self.state, |it| it.state.name()),
        ]
    }

    pub(crate) fn is_set(&self) -> bool {
        self.fields().iter().any(|(_, _, wanted, _)| !wanted.is_empty())
            || self.since.or(self.until).is_some()
    }

    pub(crate) fn matches(&self, session: &Session) -> bool {
        self.fields().iter().all(|(_, _, wanted, value)| wanted.is_empty() || *wanted == value(session))
            && self.since.is_none_or(|since| day(session) >= since)
            && self.until.is_none_or(|until| day(session) <= until)
    }

    /// The query that leads to them.
    pub(crate) fn link(&self) -> String {
        let texts = self.fields().map(|(name, _, wanted, _)| (name, wanted.to_owned()));
        let dates = [("since", self.since), ("until", self.until)]
            .map(|(name, day)| (name, day.map(|it| it.to_string()).unwrap_or_default()));
        let page = ("page", if self.page > 0 { self.page.to_string() } else { String::new() });
        let pairs = [("q", self.q.clone())]
            .into_iter()
            .chain(texts)
            .chain(dates)
            .chain([page])
            .filter(|(_, value)| !value.is_empty());
        format!(
            "?{}",
            pairs.map(|(name, value)| format!("{name}={}", encoded(&value))).collect::<Vec<_>>().join("&")
        )
    }

    pub(crate) fn on_page(&self, page: usize) -> String {
        Filters { page, ..self.clone() }.link()
    }

    pub(crate) fn form(&self, sessions: &[Session]) -> Markup {
        html! {
            form.filters {
                @if !self.q.is_empty() { input type="hidden" name="q" value=(self.q); }
                @for (name, label, wanted, value) in self.fields() {
                    @let choices: BTreeSet<&str> = sessions.iter().map(value).chain([wanted]).filter(|it| !it.is_empty()).collect();
                    select name=(name) aria-label=(name) {
                        option value="" { (label) }
                        @for choice in choices.into_iter().map(|it| (project_name(it), it)).collect::<BTreeSet<_>>() {
                            option value=(choice.1) selected[choice.1 == wanted] {
                                (choice.0) @if choice.0 != choice.1 { " — " (choice.1) }
                            }
                        }
                    }
                }
                @for (name, day) in [("since", self.since), ("until", self.until)] {
                    @if let Some(day) = day { input type="hidden" name=(name) value=(day); span.faint { (name) " " (day) } }
                }
                button { "Filter" }
                @if self.is_set() { a href=(Filters { q: self.q.clone(), ..Filters::default() }.link()) { "Clear" } }
            }
        }
    }
}
