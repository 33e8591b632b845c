//! Why some code is as it is: who wrote it, what had been asked for, and what was rejected on the way.

use jiff::Timestamp;
use serde::Serialize;
use xscript_query::authors::{Author, Request, Subject};
use xscript_query::{Agent, Archive, Error};
use xscript_text::units::{count, moment};

use crate::actions::clipped;
use crate::brief::Findings;
use crate::item::short_label;
use crate::notes::{Kind, Terms};

const LONGEST_REQUEST: usize = 400;
const LONGEST_NOTE: usize = 300;
const LONGEST_CAVEAT: usize = 500;
const MOST_REJECTED: usize = 3;
/// A session's notes may have to be taken first, so only the strongest get theirs.
const MOST_WITH_NOTES: usize = 3;

/// Something that was turned down.
#[derive(Clone, Debug, Serialize)]
pub struct Rejection {
    pub text: String,
    pub citation: String,
}

/// One session's part in the code.
#[derive(Clone, Debug, Serialize)]
pub struct Reason {
    pub session: String,
    /// The edit or the commit.
    pub citation: String,
    /// The start of what the person had asked for.
    pub request: Option<String>,
    pub request_citation: Option<String>,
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

/// Those from the request to the work, and earlier ones that are about the same.
fn rejections(
    archive: &Archive,
    author: &Author,
    request: &Request,
    subject: &Subject,
) -> Result<Vec<Rejection>, Error> {
    let conversation = archive.conversation(&request.citation.source)?;
    let kept = conversation.kept_brief()?;
    let asked = request.citation.line;
    let done = if author.citation.source == request.citation.source { author.citation.line } else { asked };
    let topic = Terms::of(&format!("{} {}", subject.heading, clipped(&request.text, LONGEST_REQUEST)));
    let mut rejections = Vec::new();
    for note in Findings::of(&conversation)?.notes(&conversation, kept.as_ref()) {
        let (Some(&first), Some(&last)) = (note.lines.first(), note.lines.last()) else { continue };
        let is_on_the_way = first <= done && (last >= asked || note.terms().shared(&topic) >= 3);
        if note.kind == Kind::Rejected && note.source.is_none() && is_on_the_way {
            let citation = conversation.source().at(first).to_string();
            rejections.push(Rejection { text: clipped(&note.text, LONGEST_NOTE), citation });
        }
    }
    Ok(rejections.split_off(rejections.len().saturating_sub(MOST_REJECTED)))
}

fn paragraph(reason: &Reason, cite: &dyn Fn(&str) -> String) -> String {
    let title = clipped(reason.title.as_deref().unwrap_or("Untitled"), 80);
    let time = reason.time.map(|time| moment(time) + ", ").unwrap_or_default();
    let mut text = format!("\n## {title} ({time}{})\n", reason.agent);
    if let Some((request, citation)) = reason.request.as_ref().zip(reason.request_citation.as_ref()) {
        text += &format!("- Asked: “{request}” {}\n", cite(citation));
    }
    // A request that turns something down would otherwise be quoted twice.
    let repeated = format!("Person: “{}”", reason.request.as_deref().unwrap_or_default());
    for rejection in &reason.rejected {
        let note = rejection.text.trim_end_matches(&repeated).trim_end();
        if !note.is_empty() {
            text += &format!("- Rejected: {note} {}\n", cite(&rejection.citation));
        }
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
            let noted = request.as_ref().filter(|_| reasons.len() < MOST_WITH_NOTES);
            reasons.push(Reason {
                session: author.session.id.clone(),
                citation: author.citation.to_string(),
                rejected: noted
                    .map_or(Ok(Vec::new()), |request| rejections(archive, author, request, subject))?,
                request: request.as_ref().map(|request| clipped(&request.text, LONGEST_REQUEST)),
                request_citation: request.map(|request| request.citation.to_string()),
                evidence: author.evidence.clone(),
                time: author.time,
                agent: author.session.agent,
                title: author.session.title.clone(),
            });
        }
        let short_ids = archive.short_ids(reasons.iter().map(|reason| reason.session.as_str()))?;
        let cite = |citation: &str| short_label(citation, &short_ids);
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
