//! Why some code is as it is: who wrote it, what had been asked for, and what was chosen and turned down on the way.

mod excerpts;
mod logs;
mod pages;
mod story;
mod topic;

use std::collections::HashSet;

use jiff::Timestamp;
use serde::Serialize;
use xscript_ledger::Kind;
use xscript_query::authors::{Asked, Author, Subject, Written};
use xscript_query::{Agent, Archive, Citation, Error, Session};
use xscript_text::units::count;

use self::story::{Story, Words};
use crate::item::{typed, typed_if_any};
use crate::json::NoteJson;
use crate::page::Section;

/// One session's part in the code.
#[derive(Clone, Debug, Serialize)]
pub struct Reason {
    pub session: String,
    /// The edit or the commit.
    #[serde(serialize_with = "typed")]
    citation: Citation,
    /// The start of what the person had asked for.
    request: Option<String>,
    #[serde(serialize_with = "typed_if_any")]
    request_citation: Option<Citation>,
    reason: Option<Words>,
    /// What ties it to the code.
    pub evidence: Vec<String>,
    rejected: Vec<Words>,
    notes: Vec<NoteJson>,
    /// When the work was done.
    time: Option<Timestamp>,
    agent: Agent,
    title: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Why {
    /// Strongest evidence first, or for a range of commits the oldest.
    pub reasons: Vec<Reason>,
    /// Why there may be more.
    pub caveat: Option<String>,
    pub markdown: String,
}

struct Part {
    author: Author,
    story: Story,
}

impl Part {
    fn of(archive: &Archive, subject: &Subject, author: Author) -> Result<Part, Error> {
        let about = format!("{} {}", subject.words(), author.commit.as_deref().unwrap_or_default());
        Ok(Part { story: Story::of(archive, &author, &about)?, author })
    }

    fn reason(&self) -> Reason {
        let Part { author, story } = self;
        let rejected = story.notes.iter().filter(|note| note.kind == Kind::Rejected && note.holds());
        Reason {
            session: author.session.id.clone(),
            citation: author.citation.clone(),
            request: story.request.as_ref().map(|request| request.text.clone()),
            request_citation: story.request.as_ref().map(|request| request.citation.clone()),
            reason: story.reason().cloned(),
            evidence: author.evidence.clone(),
            rejected: rejected
                .map(|note| Words { text: note.signed_text(), citation: note.citation.clone() })
                .collect(),
            notes: story.notes.iter().map(|note| NoteJson::of(note, &note.citation.source)).collect(),
            time: author.time,
            agent: author.session.agent,
            title: author.session.title.clone(),
        }
    }
}

/// What `why` says of one session's work on a file, which need not be on this machine.
pub fn of_written(archive: &Archive, session: &Session, written: &Written) -> Result<Section, Error> {
    let author = archive.author_of(session, written)?;
    let name = written.path.rsplit(['/', '\\']).next().unwrap_or_default();
    Ok(Part { story: Story::of(archive, &author, name)?, author }.section())
}

impl Why {
    /// Of at most `limit` sessions, if it is about one commit or file. It fails if it finds none and git could not
    /// tell all about the code.
    pub fn of(archive: &Archive, asked: &Asked, limit: usize) -> Result<Why, Error> {
        let mut parts = Vec::new();
        let mut seen = HashSet::new();
        let (mut weaker, mut unexplained) = (0, 0);
        for subject in &asked.subjects {
            let mut authors = archive.authors(subject, asked.checkout.as_ref())?;
            if asked.is_wide {
                if subject.is_commit {
                    // A session that once wrote a like line says nothing of what a commit was for.
                    authors.retain(|author| !author.is_slight);
                    unexplained += usize::from(authors.is_empty());
                }
                let by_request: Result<Vec<_>, _> = authors.iter().map(|it| archive.by_request(it)).collect();
                authors = by_request?.concat();
            } else {
                weaker = authors.split_off(limit.min(authors.len())).len();
            }
            for author in authors {
                let part = Part::of(archive, subject, author)?;
                let request =
                    part.story.request.as_ref().map_or(&part.author.citation, |request| &request.citation);
                if seen.insert((part.author.session.key(), request.to_string())) {
                    parts.push(part);
                }
            }
        }
        let gap = asked.subjects.iter().find_map(|subject| subject.gap.as_ref());
        if let Some(gap) = gap
            && parts.is_empty()
        {
            return Err(Error::Unreadable(format!("cannot tell who wrote this: {gap}").into()));
        }
        let caveat = gap.map(|gap| format!("Other sessions may be missing: {gap}."));
        let closing = if weaker > 0 {
            Some(format!(
                "{} with weaker evidence left out; a higher limit shows them.",
                count(weaker, "session")
            ))
        } else if parts.is_empty() && asked.subjects.iter().all(Subject::is_too_slight) {
            Some("That is too little text to tell who wrote it. Give a few more lines.".into())
        } else if unexplained > 0 {
            Some(format!("No archived session made, or wrote much of, {unexplained} of these commits."))
        } else {
            parts.is_empty().then(|| "No archived session wrote this.".into())
        };
        let markdown = pages::markdown(archive, asked, &parts, caveat.as_deref(), closing)?;
        Ok(Why { reasons: parts.iter().map(Part::reason).collect(), caveat, markdown })
    }
}
