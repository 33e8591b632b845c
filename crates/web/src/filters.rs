//! The one form of the home and search pages.

use std::collections::BTreeMap;

use jiff::civil::Date;
use maud::{Markup, html};
use serde::Deserialize;
use xscript_ledger::Kind;
use xscript_query::{Archive, Condition, Error, Filter, Session, worth_listing};

use crate::links::encoded;

/// An empty field is no condition.
#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub(crate) struct Filters {
    pub q: String,
    kind: String,
    project: String,
    agent: String,
    machine: String,
    state: String,
    since: String,
    until: String,
    pub page: usize,
    /// On a project's page, the file whose row is open.
    pub file: String,
    /// On a project's page, the id of the note that has just been changed.
    pub changed: String,
}

/// One value of a list, by the label under which it is sorted and shown.
type Choices<'a> = BTreeMap<&'a str, &'a str>;

fn select(name: &str, label: &str, any: &str, wanted: &str, choices: &Choices<'_>) -> Markup {
    html! {
        label {
            span { (label) }
            select name=(name) {
                option value="" { (any) }
                @if !wanted.is_empty() && !choices.values().any(|value| *value == wanted) { option selected { (wanted) } }
                @for (shown, value) in choices { option value=(value) selected[*value == wanted] { (shown) } }
            }
        }
    }
}

/// A date field cannot hold a span such as `7d`, which an address may have.
fn date_field(name: &str, label: &str, value: &str) -> Markup {
    let is_date = value.is_empty() || value.parse::<Date>().is_ok_and(|date| date.to_string() == value);
    html! { label { span { (label) } input type=(if is_date { "date" } else { "text" }) name=(name) value=(value); } }
}

impl Filters {
    pub(crate) fn of_project(self, folder: &str) -> Filters {
        Filters { project: folder.into(), ..self }
    }

    pub(crate) fn between(&self, first: Date, last: Date) -> Filters {
        Filters { since: first.to_string(), until: last.to_string(), page: 0, ..self.clone() }
    }

    pub(crate) fn at_any_time(&self) -> Filters {
        Filters { since: String::new(), until: String::new(), ..self.clone() }
    }

    pub(crate) fn is_search(&self) -> bool {
        !self.q.trim().is_empty() || !self.kind.is_empty()
    }

    /// Those that are set, each with its name in an address.
    fn fields(&self) -> impl Iterator<Item = (&'static str, Option<Condition>, &str)> {
        let all = [
            ("kind", None, self.kind.as_str()),
            ("project", Some(Condition::Project), &self.project),
            ("agent", Some(Condition::Agent), &self.agent),
            ("machine", Some(Condition::Machine), &self.machine),
            ("state", Some(Condition::State), &self.state),
            ("since", Some(Condition::Since), &self.since),
            ("until", Some(Condition::Until), &self.until),
        ];
        all.into_iter().filter(|(_, _, text)| !text.is_empty())
    }

    pub(crate) fn is_narrowed(&self) -> bool {
        self.fields().next().is_some()
    }

    pub(crate) fn kind(&self) -> Result<Option<Kind>, Error> {
        let names = Kind::ALL.map(Kind::name).join(", ");
        let unknown = || Error::BadFilter(format!("{:?} is not one of {names}", self.kind));
        (!self.kind.is_empty()).then(|| Kind::named(&self.kind).ok_or_else(unknown)).transpose()
    }

    /// A project of the list means just that one, and not also those that lie below its folder.
    pub(crate) fn filter(&self, sessions: &[Session]) -> Result<Filter, Error> {
        let is_its =
            |session: &&Session| session.project.as_ref().is_some_and(|it| it.folder() == self.project);
        let ids: Vec<String> = sessions.iter().filter(is_its).map(|session| session.id.clone()).collect();
        let conditions = self.fields().filter_map(|(_, condition, text)| Some((condition?, text)));
        let filter = Filter::parse(conditions.filter(|(it, _)| *it != Condition::Project || ids.is_empty()))?;
        Ok(if ids.is_empty() { filter } else { filter.ids(ids) })
    }

    /// Those of the matches that are shown. The verdict counts every session in a state, so a list of one has them all.
    pub(crate) fn shown<'a>(&self, matches: Vec<&'a Session>) -> Vec<&'a Session> {
        if self.state.is_empty() { worth_listing(matches) } else { matches }
    }

    /// The query that leads to them, less the fields that `is_dropped` names.
    fn query(&self, page: usize, is_dropped: impl Fn(&str) -> bool) -> String {
        let question = (!self.q.is_empty()).then(|| format!("q={}", encoded(&self.q)));
        let kept = self.fields().filter(|(name, ..)| !is_dropped(name));
        let fields = kept.map(|(name, _, text)| format!("{name}={}", encoded(text)));
        let pairs = question.into_iter().chain(fields).chain((page > 0).then(|| format!("page={page}")));
        format!("?{}", pairs.collect::<Vec<_>>().join("&"))
    }

    pub(crate) fn on_page(&self, page: usize) -> String {
        self.query(page, |_| false)
    }

    /// For a project of which there is no session.
    pub(crate) fn nearest(&self, archive: &Archive, filter: &Filter) -> Result<Markup, Error> {
        Ok(html! {
            @if let Some(nearest) = archive.nearest_project(filter)? {
                p { "The nearest project is " a href=(self.clone().of_project(&nearest.ask_for).on_page(0)) { bdi { (nearest.name) } } "." }
            }
        })
    }

    /// For a page on which the filters have left nothing.
    pub(crate) fn ways_out(&self) -> Markup {
        html! {
            ul.ways-out {
                @for (name, _, text) in self.fields() {
                    li { a href=(self.query(0, |other| other == name)) { "Drop the filter “" (name) ": " bdi { (text) } "”" } }
                }
                @if self.fields().count() > 1 { li { a href=(self.query(0, |_| true)) { "Drop all filters" } } }
            }
        }
    }

    pub(crate) fn form(&self, sessions: &[Session]) -> Markup {
        let choices =
            |of: fn(&Session) -> &str| sessions.iter().map(|it| (of(it), of(it))).collect::<Choices<'_>>();
        let projects =
            sessions.iter().filter_map(|it| it.project.as_ref()).map(|it| (it.name(), it.folder())).collect();
        let kinds = Kind::ALL.iter().map(|kind| (kind.heading(), kind.name())).collect();
        html! {
            // Otherwise Back would bring back choices that this page was not made with.
            form #filters .filters autocomplete="off" {
                (select("project", "Project", "All", &self.project, &projects))
                (select("agent", "Agent", "All", &self.agent, &choices(|it| it.agent.name())))
                (select("machine", "Machine", "All", &self.machine, &choices(|it| &it.machine)))
                (select("state", "State", "All", &self.state, &choices(|it| it.state.name())))
                (date_field("since", "From", &self.since))
                (date_field("until", "To", &self.until))
                (select("kind", "Notes", "Any text", &self.kind, &kinds))
                button { "Filter" }
                @if self.is_narrowed() { a.button href=(self.query(0, |_| true)) { "Clear" } }
            }
        }
    }
}
