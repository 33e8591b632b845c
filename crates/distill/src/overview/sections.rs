//! What the page of a project or a week says.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use xscript_ledger::{Form, Kind, Weight};
use xscript_query::notes::{ClosedBy, Note};
use xscript_query::{Archive, Citation, Error, Session};
use xscript_text::printable::block;
use xscript_text::units::{count, day};

use super::marks::{Fate, Mark};
use super::reach::is_unreviewed;
use super::survey::Survey;
use crate::actions::clipped;
use crate::page::{Fitted, Line, Page, Section, Style, Tier, short_label};

/// The most that a page takes unless another size is asked for.
pub const DEFAULT_OVERVIEW_BYTES: usize = 16_000;
const LONGEST_REQUEST: usize = 200;
const LONGEST_TITLE: usize = 80;
/// A session's next request or commit goes on the page with the first of one that is so many sessions older.
const SESSIONS_PER_LINE: usize = 8;
/// The story of the work gets so many lines for each that another section gets.
const STORY_SHARE: usize = 4;

fn dated(note: &Note) -> Line {
    Line { day: Some(note.time), citations: vec![note.citation.clone()], ..Line::of(note) }
}

/// The major notes of one kind that hold, in the order given.
pub(crate) fn standing<'a>(kind: Kind, notes: impl Iterator<Item = &'a Note>) -> Section {
    let heading = if kind == Kind::Open { "Still open" } else { kind.heading() };
    let major =
        notes.filter(|note| note.kind == kind && note.is_major() && note.holds() && note.stands_alone());
    Section::new(heading, Tier::First, major.map(dated))
}

fn with_kind(note: &Note) -> Line {
    let kind = if note.holds() { note.kind.heading().into() } else { format!("Was {}", note.kind.name()) };
    Line { text: format!("{kind}: {}", note.signed_text()), ..dated(note) }
}

/// Where each session begins, by its id. `notes` are oldest first.
pub(super) fn beginnings(notes: &[Note]) -> HashMap<&str, &Citation> {
    let requests = notes.iter().rev().filter(|note| note.form == Some(Form::Request));
    requests.map(|note| (note.session.id.as_str(), &note.citation)).collect()
}

impl Survey<'_> {
    /// If a commit closed it and a session made that commit, it cites that exchange too.
    fn with_proof(&self, note: &Note) -> Note {
        let mut note = note.clone();
        if let Some(ClosedBy { commit: Some(hash), citation, .. }) = note.closed_by.as_deref_mut() {
            let is_it = |made: &&Note| made.quotes.first().is_some_and(|short| hash.starts_with(&short.text));
            *citation = self.recorded(Form::Commit).find(is_it).map(|made| made.citation.clone());
        }
        note
    }

    /// The minor notes, and the closed ones.
    pub fn set_aside(&self) -> [Section; 2] {
        let minor =
            self.current().filter(|it| it.holds() && it.kind.can_change() && it.weight == Weight::Minor);
        let closed =
            self.current().filter(|note| !note.holds()).map(|note| with_kind(&self.with_proof(note)));
        [
            Section::new("Minor notes", Tier::Second, minor.map(with_kind)),
            Section::new("Closed notes", Tier::Second, closed),
        ]
    }

    fn recorded(&self, form: Form) -> impl Iterator<Item = &Note> {
        self.current().filter(move |note| note.form == Some(form) && note.holds())
    }

    /// What is older may have been done since, and only a review can tell.
    fn loose_ends(&self) -> Section {
        let projects = self.projects();
        let is_latest = |note: &&Note| {
            let latest = projects.get(note.session.project_name()).and_then(|sessions| sessions.first());
            latest.is_some_and(|latest| latest.id == note.session.id)
        };
        let ends = self.recorded(Form::LooseEnd).filter(|note| !note.is_major());
        let heading = match projects.len() {
            1 => "Loose ends of the last of these sessions",
            _ => "Loose ends of the last of each project's sessions",
        };
        Section::new(heading, Tier::First, ends.filter(is_latest).map(dated))
    }

    fn is_read(&self) -> HashMap<&str, bool> {
        let readings = self.notes.readings.iter().filter(|read| read.part.is_none());
        readings.map(|read| (read.session.id.as_str(), !read.is_stale)).collect()
    }

    /// Of the sessions that no model has told.
    pub(super) fn story(&self) -> Section {
        let is_read = self.is_read();
        let ages: HashMap<&str, usize> =
            self.sessions.iter().enumerate().map(|(age, it)| (it.id.as_str(), age)).collect();
        let is_told = |note: &&Note| match note.form {
            Some(Form::Request) => note.holds(),
            Some(Form::Commit) => note.holds() && is_read.get(note.session.id.as_str()) != Some(&true),
            _ => false,
        };
        let mut told: Vec<&Note> = self.current().filter(is_told).collect();
        told.reverse();
        let mut earlier: HashMap<(&str, Option<Form>), usize> = HashMap::new();
        let mut lines = Vec::new();
        for note in told {
            let id = note.session.id.as_str();
            let place = earlier.entry((id, note.form)).or_default();
            let rank = ages.get(id).copied().unwrap_or_default() + SESSIONS_PER_LINE * *place;
            *place += 1;
            let mut text = clipped(&note.text, LONGEST_REQUEST);
            if text.len() < note.text.len() && note.text.ends_with('”') {
                text.push('”');
            }
            lines.push(Line { text, rank, ..dated(note) });
        }
        lines.reverse();
        let mut by_rank: Vec<&mut Line> = lines.iter_mut().collect();
        by_rank.sort_by_key(|line| line.rank);
        by_rank.into_iter().enumerate().for_each(|(place, line)| line.rank = place / STORY_SHARE);
        Section {
            heading: "What the person asked and said, and what was committed".into(),
            lines,
            tier: Tier::Second,
        }
    }

    fn titles(&self) -> Section {
        let (beginnings, is_read) = (beginnings(&self.notes.notes), self.is_read());
        let line = |session: &Arc<Session>| {
            let title = clipped(session.title.as_deref().unwrap_or("Untitled"), LONGEST_TITLE);
            let citations = Vec::from_iter(beginnings.get(session.id.as_str()).copied().cloned());
            Line { day: Some(session.updated), ..Line::plain(self.of_project(session, &title), citations) }
        };
        let read = self.sessions.iter().filter(|session| is_read.contains_key(session.id.as_str()));
        Section::new("Sessions that a model has read", Tier::Second, read.map(line))
    }

    fn marks(&self, heading: &str, fate: Fate) -> Section {
        let line = |mark: &Mark| {
            let session = self.sessions.iter().find(|session| session.id == mark.session);
            let text = session.map_or(mark.text.clone(), |session| self.of_project(session, &mark.text));
            Line { day: Some(mark.time), ..Line::plain(text, mark.citations.clone()) }
        };
        let marks = self.compared.marks.iter().filter(|it| it.kind == fate);
        Section::new(heading, Tier::Second, marks.map(line))
    }

    fn of_project(&self, session: &Session, text: &str) -> String {
        if self.is_of_one_project {
            text.into()
        } else {
            format!("({}) {text}", self.shown(session.project_name()))
        }
    }

    pub fn heading(&self) -> String {
        let name = match Vec::from_iter(self.projects().into_keys())[..] {
            [] => return "No session matches".into(),
            [only] => self.shown(only),
            ref several => count(several.len(), "project"),
        };
        let first = self.sessions.iter().map(|it| it.started).min().map(day).unwrap_or_default();
        let last = self.sessions.iter().map(|it| it.updated).max().map(day).unwrap_or_default();
        let days = if first == last { first } else { format!("{first} to {last}") };
        format!("{name}: {}, {days}", count(self.sessions.len(), "session"))
    }

    /// `flags` are those of `brief` that choose these sessions, each after a space.
    pub fn page(&self, flags: &str) -> Page {
        let mut page = self.main_page(flags);
        let [minor, closed] = self.set_aside().map(|section| section.lines.len());
        if minor + closed > 0 {
            page.closing.insert(0, format!(
                "Not shown: {} and {}. `xscriptd search --kind open --closed{flags}` lists those of a kind, with what closed them.",
                count(minor, "minor note"),
                count(closed, "closed note"),
            ));
        }
        page
    }

    /// It says nothing of what is set aside.
    pub fn main_page(&self, flags: &str) -> Page {
        let is_of_a_time = !self.filter.includes(Timestamp::MIN);
        let is_finished = |note: &&Note| note.kind == Kind::Outcome && note.form.is_none() && note.holds();
        let finished = self.current().filter(is_finished).filter(|note| is_of_a_time || note.is_major());
        let unreviewed = self.current().filter(|note| is_unreviewed(note)).map(with_kind);
        let mut sections = vec![
            Section::new("Finished", Tier::First, finished.map(dated)),
            standing(Kind::Open, self.current()),
            standing(Kind::Rejected, self.current()),
            standing(Kind::Decided, self.current()),
            standing(Kind::Intent, self.current()),
            Section::new("As each session left it, and not reviewed since", Tier::Second, unreviewed),
            self.loose_ends(),
            self.marks("Written, and in no commit", Fate::Uncommitted),
            self.marks("Committed, and later reverted", Fate::Reverted),
            Section::new(
                "Questions, and the person's answers",
                Tier::Second,
                self.recorded(Form::Answer).map(dated),
            ),
            self.story(),
            self.titles(),
        ];
        for line in sections.iter_mut().flat_map(|section| &mut section.lines) {
            if let Some(note) = &line.note {
                line.text = self.of_project(&note.session, &line.text);
            }
        }
        let mut page =
            Page { sections, has_ids: true, older_sessions: self.older.len(), ..self.reach(flags) };
        if let Some(trouble) = &self.compared.trouble {
            page.remarks.push(format!("Not compared with the commits: {}", clipped(trouble, 400)));
        }
        page
    }

    /// Its Markdown is at most `max_bytes` long.
    pub fn fitted(&self, archive: &Archive, flags: &str, max_bytes: usize) -> Result<Fitted, Error> {
        let short_ids = archive.short_ids(self.sessions.iter().map(|it| it.id.as_str()))?;
        let head = format!(
            "# {}\nNewest first. `xscriptd show ID:LINE` opens a citation, and `xscriptd note` corrects a note by its (id).\n",
            block(&self.heading())
        );
        let style = Style { cite: &|citation| block(&short_label(citation, &short_ids)), escape: &block };
        Ok(self.page(flags).fit(&head, &style, max_bytes))
    }
}
