//! Why some code is as it is: who wrote it, what had been asked for, and what was rejected on the way.

use jiff::Timestamp;
use serde::Serialize;
use xscript_ledger::{Kind, NoteId};
use xscript_query::authors::{Author, Request, Subject};
use xscript_query::notes::{Note, Origins};
use xscript_query::{Agent, Archive, Citation, Error};
use xscript_text::units::{count, moment};

use crate::actions::clipped;
use crate::item::{typed, typed_if_any};
use crate::page::short_label;

const LONGEST_REQUEST: usize = 400;
const LONGEST_NOTE: usize = 300;
const LONGEST_CAVEAT: usize = 500;
const MOST_REJECTED: usize = 3;

/// Something that was turned down.
#[derive(Clone, Debug, Serialize)]
pub struct Rejection {
    id: NoteId,
    text: String,
    #[serde(serialize_with = "typed")]
    citation: Citation,
    #[serde(skip)]
    is_recorded: bool,
}

/// One session's part in the code.
#[derive(Clone, Debug, Serialize)]
pub struct Reason {
    pub session: String,
    /// The edit or the commit.
    #[serde(serialize_with = "typed")]
    pub citation: Citation,
    /// The start of what the person had asked for.
    pub request: Option<String>,
    #[serde(serialize_with = "typed_if_any")]
    pub request_citation: Option<Citation>,
    /// What ties it to the code.
    pub evidence: Vec<String>,
    /// What was turned down on the way.
    pub rejected: Vec<Rejection>,
    /// When the work was done.
    pub time: Option<Timestamp>,
    pub agent: Agent,
    /// What the session was about.
    pub title: Option<String>,
}

#[derive(Clone, Debug)]
pub struct Why {
    /// Strongest evidence first.
    pub reasons: Vec<Reason>,
    /// Why there may be more.
    pub caveat: Option<String>,
    pub markdown: String,
}

/// Those from the request to the work.
fn rejections(archive: &Archive, author: &Author, request: &Request) -> Result<Vec<Rejection>, Error> {
    let source = &request.citation.source;
    let asked = request.citation.line;
    let done = if author.citation.source == *source { author.citation.line } else { asked };
    let is_on_the_way = |note: &&Note| {
        note.citation.source == *source && note.citation.line <= done && note.last_line() >= asked
    };
    let notes = archive.conversation(source)?.notes(Origins::LedgerAndRules, &[])?.notes;
    let rejected =
        notes.iter().filter(|note| note.kind == Kind::Rejected && note.holds() && !note.is_covered);
    let rejection = |note: &Note| Rejection {
        id: note.id.clone(),
        text: clipped(&note.text, LONGEST_NOTE),
        citation: note.citation.clone(),
        is_recorded: note.form.is_some(),
    };
    let mut rejections: Vec<Rejection> = rejected.filter(is_on_the_way).map(rejection).collect();
    Ok(rejections.split_off(rejections.len().saturating_sub(MOST_REJECTED)))
}

fn paragraph(reason: &Reason, cite: &dyn Fn(&Citation) -> String) -> String {
    let title = clipped(reason.title.as_deref().unwrap_or("Untitled"), 80);
    let time = reason.time.map(|time| moment(time) + ", ").unwrap_or_default();
    let mut text = format!("\n## {title} ({time}{})\n", reason.agent);
    if let Some((request, citation)) = reason.request.as_ref().zip(reason.request_citation.as_ref()) {
        text += &format!("- Asked: “{request}” {}\n", cite(citation));
    }
    for Rejection { id, text: note, citation, is_recorded } in &reason.rejected {
        let label = if *is_recorded { "" } else { "Rejected: " };
        text += &format!("- {label}{note} {} ({id})\n", cite(citation));
    }
    text + &format!("- Evidence: {}. {}\n", reason.evidence.join("; "), cite(&reason.citation))
}

impl Why {
    /// Of at most `limit` sessions. It fails if it finds none and git could not tell all about the code.
    pub fn of(archive: &Archive, subject: &Subject, limit: usize) -> Result<Why, Error> {
        let authors = archive.authors(subject, None)?;
        if let Some(gap) = &subject.gap
            && authors.is_empty()
        {
            return Err(Error::Unreadable(format!("cannot tell who wrote this: {gap}").into()));
        }
        let caveat = subject.gap.as_ref().map(|gap| format!("Other sessions may be missing: {gap}."));
        let mut reasons = Vec::new();
        for author in authors.iter().take(limit) {
            let request = archive.request_before(author)?;
            reasons.push(Reason {
                session: author.session.id.clone(),
                citation: author.citation.clone(),
                rejected: request
                    .as_ref()
                    .map_or(Ok(Vec::new()), |request| rejections(archive, author, request))?,
                request: request.as_ref().map(|request| clipped(&request.text, LONGEST_REQUEST)),
                request_citation: request.map(|request| request.citation),
                evidence: author.evidence.clone(),
                time: author.time,
                agent: author.session.agent,
                title: author.session.title.clone(),
            });
        }
        let short_ids = archive.short_ids(reasons.iter().map(|reason| reason.session.as_str()))?;
        let cite = |citation: &Citation| short_label(citation, &short_ids);
        let mut markdown = format!("# {}\n", clipped(&archive.secrets().apply(&subject.heading), 200));
        markdown.extend(caveat.iter().map(|caveat| format!("\n> {}\n", clipped(caveat, LONGEST_CAVEAT))));
        markdown.extend(reasons.iter().map(|reason| paragraph(reason, &cite)));
        if authors.len() > limit {
            markdown += &format!(
                "\n{} with weaker evidence left out; a higher limit shows them.\n",
                count(authors.len() - limit, "session")
            );
        } else if authors.is_empty() && subject.is_too_slight() {
            markdown += "\nThat is too little text to tell who wrote it. Give a few more lines.\n";
        } else if authors.is_empty() {
            markdown += "\nNo archived session wrote this.\n";
        }
        Ok(Why { reasons, caveat, markdown })
    }
}
