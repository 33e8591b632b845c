//! The answer to `why` as a page: a section for each session, or for a range or a folder one for each question.

use std::collections::HashSet;

use xscript_ledger::{Form, Kind};
use xscript_query::authors::{Asked, Author};
use xscript_query::notes::Note;
use xscript_query::{Archive, Error};
use xscript_text::printable::block;
use xscript_text::units::moment;

use super::Part;
use super::story::Words;
use crate::actions::clipped;
use crate::overview::DEFAULT_OVERVIEW_BYTES;
use crate::page::{Line, Page, Section, Style, Tier, short_label};

const MOST_NOTES: usize = 5;
const LONGEST_CAVEAT: usize = 500;

fn quoting(label: &str, words: Option<&Words>) -> Option<Line> {
    let Words { text, citation } = words?;
    Some(Line::plain(format!("{label}: “{text}”"), vec![citation.clone()]))
}

fn noted(note: &Note) -> Line {
    let line = Line::of(note);
    if note.form.is_some() {
        return line;
    }
    let kind = if note.kind == Kind::Open { "Left open" } else { note.kind.heading() };
    let since = if note.holds() { "" } else { ", and no longer so" };
    Line { text: format!("{kind}{since}: {}", line.text), ..line }
}

impl Part {
    fn title(&self) -> String {
        let session = &self.author.session;
        let time = self.author.time.map(|time| moment(time) + ", ").unwrap_or_default();
        format!("{} ({time}{})", clipped(session.title.as_deref().unwrap_or("Untitled"), 80), session.agent)
    }

    fn evidence(&self, label: &str) -> Line {
        let Author { evidence, citation, .. } = &self.author;
        Line::plain(format!("{label}: {}.", evidence.join("; ")), vec![citation.clone()])
    }

    pub(super) fn section(&self) -> Section {
        let story = &self.story;
        let planned = quoting("Asked, in the session that made the plan", story.planned.as_ref());
        let mut requests = story.requests();
        let mut quotes = vec![quoting("Asked", requests.pop())];
        quotes.extend(requests.into_iter().map(|request| quoting("Asked earlier", Some(request))));
        quotes.push(quoting("The plan", story.problem.as_ref()));
        quotes.push(quoting("The agent", story.agent.as_ref()));
        // In any other order, a proposal would read as the reply to its own approval.
        let mut quotes: Vec<Line> = quotes.into_iter().flatten().collect();
        quotes.sort_by_key(|quote| quote.citations[0].line);
        // That something was later reversed is the most useful thing to know.
        let mut notes: Vec<&Note> = story.notes.iter().rev().collect();
        notes.sort_by_key(|note| (note.holds(), !note.is_major(), note.kind == Kind::Open));
        let notes = notes.into_iter().take(MOST_NOTES).map(noted);
        let lines = planned.into_iter().chain(quotes).chain(notes).chain([self.evidence("Evidence")]);
        Section::new(self.title(), Tier::First, lines)
    }
}

fn by_session(parts: &[Part]) -> Vec<Section> {
    // One that is known only by its commit has no share to go by, and may be all that there is.
    let is_only_lead = |part: &Part| !part.author.has_written && std::ptr::eq(part, &parts[0]);
    let (slight, main): (Vec<&Part>, Vec<&Part>) =
        parts.iter().partition(|part| part.author.is_slight && !is_only_lead(part));
    let slight =
        Section::new("A small part", Tier::First, slight.iter().map(|part| part.evidence(&part.title())));
    main.into_iter().map(Part::section).chain([slight]).collect()
}

fn by_question(parts: &[Part]) -> Vec<Section> {
    let mut asked: Vec<Line> = Vec::new();
    for Part { author, story } in parts {
        // The agent's words stand only beside the request that they answer.
        let is_by_agent = story.problem.is_none() && story.explanation().is_some();
        let answered = if is_by_agent { &story.answered } else { &None };
        let mut requests = [answered, &story.planned, &story.origin, &story.request].into_iter().flatten();
        let is_new = |request: &&Words| asked.iter().all(|line| line.citations[0] != request.citation);
        let Some(request) = requests.find(is_new) else { continue };
        let mut line = Line {
            day: author.time,
            ..Line::plain(format!("“{}”", request.text), vec![request.citation.clone()])
        };
        let reason = story.explanation().filter(|_| !is_by_agent || answered.as_ref() == Some(request));
        if let Some(reason) = reason.filter(is_new).filter(|reason| *reason != request) {
            let whose = if is_by_agent { "The agent" } else { "The plan" };
            line.text += &format!(" {whose}: “{}”", reason.text);
            line.citations.push(reason.citation.clone());
        }
        asked.push(line);
    }
    let mut seen = HashSet::new();
    let notes = parts.iter().flat_map(|part| part.story.notes.iter().chain(&part.story.left_open));
    let notes: Vec<&Note> =
        notes.filter(|note| seen.insert(note.same_as.as_ref().unwrap_or(&note.id))).collect();
    let section = |heading: &str, is_its: fn(&Note) -> bool| {
        Section::new(heading, Tier::First, notes.iter().copied().filter(|it| is_its(it)).map(Line::of))
    };
    let writers = parts.chunk_by(|one, next| one.author.citation == next.author.citation).map(|run| &run[0]);
    vec![
        Section::new("What was asked", Tier::First, asked),
        section("Chosen", |note| note.holds() && note.kind == Kind::Decided),
        section("Turned down", |note| note.holds() && note.kind == Kind::Rejected && note.form.is_none()),
        section("Where the person stopped the agent", |note| note.holds() && note.form == Some(Form::Stop)),
        section("Left open by these sessions", |note| note.holds() && note.kind == Kind::Open),
        section("No longer so", |note| !note.holds()),
        Section::new("Who wrote it", Tier::Second, writers.map(|part| part.evidence(&part.title()))),
    ]
}

/// `closing` says what is not among the parts.
pub(super) fn markdown(
    archive: &Archive,
    asked: &Asked,
    parts: &[Part],
    caveat: Option<&str>,
    closing: Option<String>,
) -> Result<String, Error> {
    let page = Page {
        older_sessions: 0,
        remarks: caveat.iter().map(|caveat| clipped(caveat, LONGEST_CAVEAT)).collect(),
        sections: if asked.is_wide { by_question(parts) } else { by_session(parts) },
        closing: Vec::from_iter(closing),
        has_ids: true,
    };
    let lines = || page.sections.iter().flat_map(|section| &section.lines);
    let proofs = lines().filter_map(|line| line.note.as_ref()?.closed_by.as_ref()?.citation.as_ref());
    let cited = lines().flat_map(|line| &line.citations).chain(proofs);
    let short_ids = archive.short_ids(cited.map(|citation| citation.source.session.as_str()))?;
    let head = format!("# {}\n", block(&clipped(&archive.secrets().apply(&asked.heading), 200)));
    let style = Style { cite: &|citation| block(&short_label(citation, &short_ids)), escape: &block };
    Ok(page.fit(&head, &style, if asked.is_wide { DEFAULT_OVERVIEW_BYTES } else { usize::MAX }).markdown)
}
