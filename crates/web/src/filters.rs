//! The filters of the home and search pages.

use std::collections::BTreeSet;

use maud::{Markup, html};
use serde::Deserialize;
use xscript_query::{Condition, Error, Filter, Session};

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
    pub since: String,
    pub until: String,
    pub page: usize,
}

/// A filter's name, its label, its setting, and what a session has for it.
type Field<'a> = (&'static str, &'static str, &'a str, fn(&Session) -> &str);

impl Filters {
    fn fields(&self) -> [Field<'_>; 4] {
        [
            ("project", "All projects", &self.project, |it| {
                it.project.as_ref().map_or("", |project| project.folder())
            }),
            ("agent", "All agents", &self.agent, |it| it.agent.name()),
            ("machine", "All machines", &self.machine, |it| &it.machine),
            ("state", "Any state", &self.state, |it| it.state.name()),
        ]
    }

    /// Those that are set, each with its name in an address.
    fn conditions(&self) -> impl Iterator<Item = (&'static str, Condition, &str)> {
        let all = [
            ("project", Condition::Project, self.project.as_str()),
            ("agent", Condition::Agent, &self.agent),
            ("machine", Condition::Machine, &self.machine),
            ("state", Condition::State, &self.state),
            ("since", Condition::Since, &self.since),
            ("until", Condition::Until, &self.until),
        ];
        all.into_iter().filter(|(_, _, text)| !text.is_empty())
    }

    pub(crate) fn filter(&self) -> Result<Filter, Error> {
        Filter::parse(self.conditions().map(|(_, condition, text)| (condition, text)))
    }

    /// The query that leads to them.
    fn link(&self) -> String {
        let mut pairs = Vec::new();
        if !self.q.is_empty() {
            pairs.push(format!("q={}", encoded(&self.q)));
        }
        pairs.extend(self.conditions().map(|(name, _, text)| format!("{name}={}", encoded(text))));
        if self.page > 0 {
            pairs.push(format!("page={}", self.page));
        }
        format!("?{}", pairs.join("&"))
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
                @for (name, day) in [("since", &self.since), ("until", &self.until)] {
                    @if !day.is_empty() { input type="hidden" name=(name) value=(day); span.faint { (name) " " (day) } }
                }
                button { "Filter" }
                @if self.conditions().next().is_some() { a href=(Filters { q: self.q.clone(), ..Filters::default() }.link()) { "Clear" } }
            }
        }
    }
}
