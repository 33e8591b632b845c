//! What every page of notes is made of, and the one way to fit one to a length.

use std::collections::HashMap;

use jiff::Timestamp;
use xscript_query::Citation;
use xscript_query::notes::Note;
use xscript_text::printable::block;
use xscript_text::units::{count, day};

#[derive(Clone, Debug)]
pub struct Line {
    pub day: Option<Timestamp>,
    pub text: String,
    pub citations: Vec<Citation>,
    pub note: Option<Note>,
    /// Within a tier, the lowest go on the page first. So each section gets its turn.
    pub(crate) rank: usize,
}

/// The first tier fills a page before the next gets any room.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Tier {
    First,
    Second,
}

#[derive(Clone, Debug)]
pub struct Section {
    pub heading: String,
    pub lines: Vec<Line>,
    pub(crate) tier: Tier,
}

#[derive(Clone, Debug, Default)]
pub struct Page {
    /// How far the notes reach, and what could not be looked at.
    pub remarks: Vec<String>,
    pub sections: Vec<Section>,
    /// What is not on the page, and how to get it. It holds no text of a transcript.
    pub closing: Vec<String>,
    /// Whether the ids of its notes can be given to `note`.
    pub has_ids: bool,
    /// How many sessions gave it no lines, because there would be no room for them.
    pub older_sessions: usize,
}

/// How a page is written where it is going.
pub struct Style<'a> {
    /// Makes the label of a citation.
    pub cite: &'a dyn Fn(&Citation) -> String,
    /// Makes transcript text harmless.
    pub escape: &'a dyn Fn(&str) -> String,
}

#[derive(Clone, Debug)]
pub struct Fitted {
    pub markdown: String,
    /// Those that are in it.
    pub notes: Vec<Note>,
    pub left_out: usize,
}

impl Line {
    pub(crate) fn plain(text: String, citations: Vec<Citation>) -> Line {
        Line { day: None, text, citations, note: None, rank: 0 }
    }

    pub(crate) fn of(note: &Note) -> Line {
        Line { note: Some(note.clone()), ..Line::plain(note.signed_text(), note.citations()) }
    }

    fn markdown(&self, style: &Style<'_>, with_id: bool) -> String {
        let mut words: Vec<String> = self.day.map(day).into_iter().collect();
        words.push((style.escape)(&self.text));
        words.extend(self.citations.iter().map(style.cite));
        if let Some(note) = &self.note {
            words.extend(note.fate(style.cite).map(|fate| format!("({})", block(&fate))));
            if with_id {
                words.push(format!("({})", note.id));
            }
        }
        format!("- {}\n", words.join(" "))
    }
}

impl Section {
    /// The first of `lines` are the first to go on a page.
    pub(crate) fn new(
        heading: impl Into<String>,
        tier: Tier,
        lines: impl IntoIterator<Item = Line>,
    ) -> Section {
        let lines = lines.into_iter().enumerate().map(|(rank, line)| Line { rank, ..line }).collect();
        Section { heading: heading.into(), lines, tier }
    }

    /// Its lines take at least this much, if they have a day, a citation and an id.
    pub(crate) fn least_bytes(&self) -> usize {
        self.lines.iter().map(|line| line.text.len() + "- 2026-03-01  [a:1] (n4k7x2qa)".len()).sum()
    }

    fn title(&self, style: &Style<'_>) -> String {
        format!("\n## {}\n", (style.escape)(&self.heading))
    }
}

/// `[03ce845f:12]`
pub(crate) fn short_label(citation: &Citation, short_ids: &HashMap<String, String>) -> String {
    let mut citation = citation.clone();
    if let Some(short) = short_ids.get(&citation.source.session) {
        citation.source.session.clone_from(short);
    }
    format!("[{citation}]")
}

struct Candidate<'a> {
    section: usize,
    line: &'a Line,
    /// Its Markdown, if it is shown.
    text: Option<String>,
}

impl Page {
    pub fn filled_sections(&self) -> impl Iterator<Item = &Section> {
        self.sections.iter().filter(|section| !section.lines.is_empty())
    }

    fn footnote(&self, candidates: &[Candidate<'_>]) -> String {
        let mut parts = Vec::new();
        for of_section in candidates.chunk_by(|one, next| one.section == next.section) {
            let hidden = of_section.iter().filter(|it| it.text.is_none()).count();
            if hidden > 0 {
                parts.push(format!("{hidden} of “{}”", self.sections[of_section[0].section].heading));
            }
        }
        if self.older_sessions > 0 {
            parts.push(format!("and what was said in {}", count(self.older_sessions, "older session")));
        }
        if parts.is_empty() {
            String::new()
        } else {
            format!("\nLeft out for lack of room: {}.\n", parts.join(", "))
        }
    }

    /// Marks as shown as many as have room.
    fn choose(&self, candidates: &mut [Candidate<'_>], style: &Style<'_>, mut room: usize) {
        let mut by_rank: Vec<&mut Candidate<'_>> = candidates.iter_mut().collect();
        by_rank.sort_by_key(|it| (self.sections[it.section].tier, it.line.rank));
        let mut is_begun = vec![false; self.sections.len()];
        for candidate in by_rank {
            candidate.text = None;
            // Most lines of a large project come when the page is full, and need not be written to be turned away.
            if candidate.line.text.len() > room {
                continue;
            }
            let text = candidate.line.markdown(style, self.has_ids);
            let mut bytes = text.len();
            if !is_begun[candidate.section] {
                bytes += self.sections[candidate.section].title(style).len();
            }
            if bytes <= room {
                candidate.text = Some(text);
                room -= bytes;
                is_begun[candidate.section] = true;
            }
        }
    }

    /// Markdown of at most `max_bytes`, which begins with `head`. A line is on it whole, or counted as left out.
    pub fn fit(&self, head: &str, style: &Style<'_>, max_bytes: usize) -> Fitted {
        let mut markdown = head.to_owned();
        markdown.extend(self.remarks.iter().map(|remark| format!("\n> {}\n", (style.escape)(remark))));
        let closing: String = self.closing.iter().map(|line| format!("\n{line}\n")).collect();
        let mut candidates = Vec::new();
        for (section, Section { lines, .. }) in self.sections.iter().enumerate() {
            candidates.extend(lines.iter().map(|line| Candidate { section, line, text: None }));
        }
        let longest_footnote = self.footnote(&candidates).len();
        let room = max_bytes.saturating_sub(markdown.len() + closing.len());
        self.choose(&mut candidates, style, room);
        if candidates.iter().any(|it| it.text.is_none()) {
            self.choose(&mut candidates, style, room.saturating_sub(longest_footnote));
        }
        let footnote = self.footnote(&candidates);
        let all = candidates.len();
        candidates.retain(|it| it.text.is_some());
        for of_section in candidates.chunk_by(|one, next| one.section == next.section) {
            markdown += &self.sections[of_section[0].section].title(style);
            markdown.extend(of_section.iter().filter_map(|it| it.text.as_deref()));
        }
        markdown += &footnote;
        markdown += &closing;
        if markdown.len() > max_bytes {
            let fitting = &markdown[..markdown.floor_char_boundary(max_bytes.saturating_sub(1))];
            markdown.truncate(fitting.rfind('\n').or(fitting.rfind(' ')).unwrap_or(0));
        }
        let notes = candidates.iter().filter_map(|it| it.line.note.clone()).collect();
        Fitted { markdown, notes, left_out: all - candidates.len() }
    }
}

/// The model that a page suggests.
pub(crate) fn usual_model() -> &'static str {
    let mut agents = xscript_query::Agent::descriptions();
    agents.find(|agent| agent.prompting.is_some()).map_or("NAME", |agent| agent.name)
}
