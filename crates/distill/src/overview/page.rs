//! Fits the notes of many sessions to one page.

use std::collections::{BTreeSet, HashMap, HashSet};

use jiff::Timestamp;
use serde::Serialize;
use xscript_query::{Archive, Error};
use xscript_text::printable::block;
use xscript_text::units::{count, day};

use super::gathered::{DatedNote, Gathered, Worked};
use super::marks::{Fate, Mark};
use crate::actions::clipped;
use crate::item::short_label;
use crate::notes::{Kind, RULES};

/// The most that a page takes unless another size is asked for.
pub const DEFAULT_OVERVIEW_BYTES: usize = 16_000;
const LONGEST_NOTE: usize = 320;
const LONGEST_TITLE: usize = 80;
/// Room for the lines that say what was left out.
const FOOTNOTE_BYTES: usize = 330;

/// One dated page. As JSON it is `{sessions, notes, marks, not_compared, left_out, markdown}`.
#[derive(Clone, Debug, Serialize)]
pub struct Overview {
    /// Every session that was read, newest first.
    pub sessions: Vec<Worked>,
    pub notes: Vec<DatedNote>,
    pub marks: Vec<Mark>,
    /// Why marks may be missing, if git could not be asked about everything.
    pub not_compared: Option<String>,
    /// How many lines did not fit.
    pub left_out: usize,
    pub markdown: String,
}

#[derive(Clone, Copy)]
enum Item<'a> {
    Note(&'a DatedNote),
    Mark(&'a Mark),
    Session(&'a Worked),
}

struct Line<'a> {
    item: Item<'a>,
    text: String,
    /// The lowest go on the page first.
    rank: usize,
    is_shown: bool,
}

struct Section<'a> {
    heading: &'static str,
    /// Its part of a full page, in hundredths.
    share: usize,
    says_if_empty: bool,
    lines: Vec<Line<'a>>,
}

impl Section<'_> {
    /// Shows more lines within `room`, and returns the bytes that they take.
    fn fill(&mut self, room: usize) -> usize {
        let mut hidden: Vec<&mut Line<'_>> = self.lines.iter_mut().filter(|line| !line.is_shown).collect();
        hidden.sort_by_key(|line| line.rank);
        let mut used = 0;
        for line in hidden {
            if used + line.text.len() > room {
                break;
            }
            used += line.text.len();
            line.is_shown = true;
        }
        used
    }

    fn hidden(&self) -> usize {
        self.lines.iter().filter(|line| !line.is_shown).count()
    }

    fn markdown(&self) -> String {
        let shown: String =
            self.lines.iter().filter(|line| line.is_shown).map(|line| line.text.as_str()).collect();
        match self.lines.is_empty() {
            true if self.says_if_empty => format!("\n## {}\nNone found.\n", self.heading),
            _ if shown.is_empty() => String::new(),
            _ => format!("\n## {}\n{shown}", self.heading),
        }
    }
}

/// How the lines of a page are written.
pub(super) struct Style<'a> {
    /// Makes the label of a citation.
    pub(super) cite: &'a dyn Fn(&str) -> String,
    /// Makes transcript text harmless where the page is going.
    pub(super) escape: fn(&str) -> String,
    pub(super) longest_note: usize,
}

impl Gathered {
    fn projects(&self) -> BTreeSet<&str> {
        self.sessions.iter().map(|it| it.session.project_name()).collect()
    }

    fn sections(&self, style: &Style<'_>) -> Vec<Section<'_>> {
        let names_projects = self.projects().len() > 1;
        let bullet = |time: Timestamp, project: &str, text: &str, citations: &[String]| {
            let project = if names_projects { format!(" ({})", clipped(project, 40)) } else { String::new() };
            let labels: Vec<String> = citations.iter().map(|citation| (style.cite)(citation)).collect();
            format!("- {}{} {}\n", day(time), (style.escape)(&format!("{project} {text}")), labels.join(" "))
        };
        let rejected: HashSet<&str> = self
            .notes
            .iter()
            .filter(|it| it.note.kind == Kind::Rejected)
            .map(|it| it.citation.as_str())
            .collect();
        let notes = |kind: Kind, heading: &'static str, share: usize| {
            let mut earlier: HashMap<&str, usize> = HashMap::new();
            let line = |dated: &DatedNote| {
                let repeats =
                    if dated.times > 1 { format!(" (said {} times)", dated.times) } else { String::new() };
                let by = if dated.note.by == RULES { "" } else { " *" };
                let text = format!("{}{repeats}{by}", clipped(&dated.note.text, style.longest_note));
                bullet(dated.time, &dated.project, &text, std::slice::from_ref(&dated.citation))
            };
            let mut lines = Vec::new();
            // The note on what was turned down tells what was chosen too.
            let is_told = |it: &DatedNote| {
                kind == Kind::Decided && it.note.by == RULES && rejected.contains(&*it.citation)
            };
            for (age, dated) in
                self.notes.iter().filter(|it| it.note.kind == kind && !is_told(it)).enumerate()
            {
                let text = line(dated);
                // A point of weight is worth twenty newer notes, and no one session may fill the section.
                let crowding = earlier.entry(&dated.session).or_default();
                *crowding += 1;
                let lightness = 12_usize.saturating_sub(usize::from(dated.note.weight) + dated.times.min(3));
                lines.push(Line {
                    item: Item::Note(dated),
                    text,
                    rank: age + 20 * lightness + 10 * *crowding,
                    is_shown: false,
                });
            }
            Section { heading, share, says_if_empty: kind != Kind::Decided, lines }
        };
        let marks = |fate: Fate| {
            let marks = self.marks.iter().filter(|mark| mark.kind == fate).enumerate().map(|(rank, mark)| {
                let session =
                    self.sessions.iter().map(|it| &it.session).find(|session| session.id == mark.session);
                let text = bullet(
                    mark.time,
                    session.map_or("", |it| it.project_name()),
                    &mark.text,
                    &mark.citations,
                );
                Line { item: Item::Mark(mark), text, rank, is_shown: false }
            });
            Section { heading: fate.heading(), share: 5, says_if_empty: false, lines: marks.collect() }
        };
        let worked = self.without_forks().enumerate().map(|(rank, worked)| {
            let session = &worked.session;
            let title = clipped(session.title.as_deref().unwrap_or("Untitled"), LONGEST_TITLE);
            let by = if session.title_by.is_some() { " *" } else { "" };
            let commits = if worked.commits > 0 {
                format!(" ({})", count(worked.commits, "commit"))
            } else {
                String::new()
            };
            let citation = std::slice::from_ref(&worked.citation);
            let text =
                bullet(session.updated, session.project_name(), &format!("{title}{by}{commits}"), citation);
            Line { item: Item::Session(worked), text, rank, is_shown: false }
        });
        vec![
            notes(Kind::Open, "Still open", 27),
            marks(Fate::Uncommitted),
            notes(Kind::Rejected, "Rejected", 23),
            marks(Fate::Reverted),
            notes(Kind::Decided, "Decided", 13),
            marks(Fate::TakenUp),
            Section { heading: "Worked on", share: 22, says_if_empty: true, lines: worked.collect() },
        ]
    }

    pub(super) fn heading(&self) -> String {
        let name = match Vec::from_iter(self.projects())[..] {
            [] => return "No session matches".into(),
            [only] => clipped(only, 80),
            ref several => count(several.len(), "project"),
        };
        let first = self.sessions.iter().map(|it| it.session.started).min().map(day).unwrap_or_default();
        let last = self.sessions.iter().map(|it| it.session.updated).max().map(day).unwrap_or_default();
        let days = if first == last { first } else { format!("{first} to {last}") };
        format!("{name}: {}, {days}", count(self.sessions.len(), "session"))
    }

    fn remarks(&self) -> String {
        let has_models = self.notes.iter().any(|it| it.note.by != RULES);
        let by_model = has_models
            .then(|| "A star marks what a model wrote. Its quotes were found in the transcript.".to_owned());
        let trouble = self
            .trouble
            .as_ref()
            .map(|cause| format!("Not compared with the commits: {}", clipped(cause, 400)));
        [self.provenance.clone(), by_model, trouble]
            .into_iter()
            .flatten()
            .map(|it| format!("\n> {}\n", block(&it)))
            .collect()
    }

    fn footnote(&self, sections: &[Section<'_>]) -> String {
        let hidden = sections.iter().filter(|section| section.hidden() > 0);
        let mut parts: Vec<String> =
            hidden.map(|it| format!("{} of “{}”", it.hidden(), it.heading)).collect();
        parts.extend((self.unread > 0).then(|| count(self.unread, "older session")));
        if parts.is_empty() {
            return String::new();
        }
        format!(
            "\nLeft out: {}. See more with `--max-bytes`, `--since` and `--until`, or `search --kind`.\n",
            parts.join(", ")
        )
    }

    /// The sections whose headings pass `is_wanted`, below `top`.
    pub(super) fn laid_out(
        &self,
        top: String,
        style: &Style<'_>,
        is_wanted: fn(&str) -> bool,
        max_bytes: usize,
    ) -> Overview {
        let mut sections = self.sections(style);
        sections.retain(|section| is_wanted(section.heading));
        let mut markdown = top + &self.remarks();
        let headings: usize =
            sections.iter().map(|section| section.heading.len() + "\n## \nNone found.\n".len()).sum();
        let mut room = max_bytes.saturating_sub(markdown.len() + headings + FOOTNOTE_BYTES);
        // What a short section leaves goes to the others, by their shares.
        for _ in 0..4 {
            let shares: usize = sections.iter().filter(|it| it.hidden() > 0).map(|it| it.share).sum();
            let each = room / shares.max(1);
            sections
                .iter_mut()
                .for_each(|section| room -= section.fill(each.saturating_mul(section.share).min(room)));
        }
        sections.iter_mut().for_each(|section| room -= section.fill(room));
        markdown.extend(sections.iter().map(Section::markdown));
        markdown += &self.footnote(&sections);
        markdown.truncate(markdown.floor_char_boundary(max_bytes));

        let left_out = sections.iter().map(Section::hidden).sum();
        let mut overview = Overview {
            sessions: self.sessions.clone(),
            notes: Vec::new(),
            marks: Vec::new(),
            not_compared: self.trouble.clone(),
            left_out,
            markdown,
        };
        for line in sections.iter().flat_map(|section| &section.lines).filter(|line| line.is_shown) {
            match line.item {
                Item::Note(dated) => overview.notes.push(dated.clone()),
                Item::Mark(mark) => overview.marks.push(mark.clone()),
                Item::Session(worked) => {
                    let intent = self
                        .notes
                        .iter()
                        .find(|it| it.note.kind == Kind::Intent && it.citation == worked.citation);
                    overview.notes.extend(intent.cloned());
                }
            }
        }
        overview
    }

    fn for_reading(
        &self,
        archive: &Archive,
        top: String,
        is_wanted: fn(&str) -> bool,
        max_bytes: usize,
    ) -> Result<Overview, Error> {
        let short_ids = archive.short_ids(self.sessions.iter().map(|it| it.session.id.as_str()))?;
        let cite = |citation: &str| short_label(citation, &short_ids);
        Ok(self.laid_out(
            top,
            &Style { cite: &cite, escape: block, longest_note: LONGEST_NOTE },
            is_wanted,
            max_bytes,
        ))
    }

    /// A page whose Markdown is at most `max_bytes` long.
    pub fn page(&self, archive: &Archive, max_bytes: usize) -> Result<Overview, Error> {
        let top = format!(
            "# {}\nNewest first. `xscriptd show ID:LINE` opens a citation.\n",
            block(&self.heading())
        );
        self.for_reading(archive, top, |_| true, max_bytes)
    }

    /// Only what is open and what was rejected.
    pub fn loose_ends(&self, archive: &Archive, max_bytes: usize) -> Result<String, Error> {
        let is_wanted = |heading: &str| matches!(heading, "Still open" | "Rejected");
        Ok(self.for_reading(archive, String::new(), is_wanted, max_bytes)?.markdown)
    }
}
