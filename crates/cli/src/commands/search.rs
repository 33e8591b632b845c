//! `xscriptd search`

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use console::{style, truncate_str};
use jiff::Timestamp;
use serde::Serialize;
use xscript_distill::ClosedByJson;
use xscript_ledger::{Kind, NoteId};
use xscript_query::{Agent, Archive, Citation, Error, Excerpt, Filter, Hit, Project, State, UnknownWord};

use crate::Outcome;
use crate::context::Context;
use crate::filters::{Filters, kind_named, note_nearest};
use crate::output::progress::Progress;
use crate::output::sessions::{project_name, title};
use crate::output::units::moment;
use crate::output::{self, note, say, table, text};

const RANKED_LIMIT: usize = 10;
const RAW_LIMIT: usize = 100;
const INDENT: &str = "           ";

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
enum By {
    Hit,
    Session,
}

#[derive(Debug, clap::Args)]
pub struct Search {
    /// Words, any of which may match; "quoted words" must occur as a phrase
    #[arg(required_unless_present = "kind", allow_negative_numbers = true)]
    query: Vec<String>,
    /// Take QUERY as a regular expression, and search every archived byte, tool output included
    #[arg(long)]
    raw: bool,
    /// Search only the notes of this kind: intent, decided, rejected, open or outcome
    #[arg(long, conflicts_with = "raw", value_parser = kind_named)]
    kind: Option<Kind>,
    /// Also the notes that are done, superseded or dropped
    #[arg(long, requires = "kind")]
    closed: bool,
    /// What gets a row: each hit, or each session with its best hit
    #[arg(long, value_enum, default_value_t = By::Hit, conflicts_with = "raw")]
    by: By,
    /// The most hits to print [default: 10, or 100 with --raw]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    filters: Filters,
}

struct Found {
    hits: Vec<Hit>,
    short_ids: HashMap<String, String>,
    unknown: Vec<UnknownWord>,
    is_behind: bool,
}

#[derive(Serialize)]
struct Row<'a> {
    #[serde(flatten)]
    place: &'a Citation,
    role: &'a str,
    snippet: &'a str,
    citation: String,
    time: Option<Timestamp>,
    agent: Option<Agent>,
    /// With `--kind` it is the note's, and else the session's.
    state: Option<&'a str>,
    session_state: Option<State>,
    #[serde(flatten)]
    note: Option<NoteRow<'a>>,
    machine: Option<&'a str>,
    title: Option<&'a str>,
    cwd: Option<&'a str>,
    project: Option<&'a Project>,
    highlights: &'a [std::ops::Range<usize>],
    proposal: &'a Option<Excerpt>,
    reply: &'a Option<Excerpt>,
}

#[derive(Serialize)]
struct NoteRow<'a> {
    id: &'a NoteId,
    major: bool,
    by: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    closed_by: Option<ClosedByJson>,
}

fn row(hit: &Hit, is_by_kind: bool) -> Row<'_> {
    let note = hit.note.as_deref();
    let (session, Excerpt { role, snippet, highlights, .. }) = (hit.session.as_ref(), &hit.excerpt);
    Row {
        place: &hit.citation,
        role,
        snippet,
        citation: hit.citation.to_string(),
        time: hit.time,
        agent: session.map(|session| session.agent),
        state: if is_by_kind {
            note.map(|note| note.state())
        } else {
            session.map(|session| session.state.name())
        },
        session_state: session.map(|session| session.state),
        note: note.map(|note| NoteRow {
            id: &note.id,
            major: note.is_major(),
            by: note.by.name(),
            closed_by: ClosedByJson::of(note),
        }),
        machine: session.map(|session| session.machine.as_str()),
        title: session.and_then(|session| session.title.as_deref()),
        cwd: session.and_then(|session| session.cwd.as_deref()),
        project: session.and_then(|session| session.project.as_ref()),
        highlights,
        proposal: &hit.proposal,
        reply: &hit.reply,
    }
}

fn excerpt_lines(hit: &Hit, excerpt: &Excerpt, width: Option<usize>) -> String {
    let (mut marked, mut copied) = (String::new(), 0);
    let piece = |range| text::line(excerpt.snippet.get(range).unwrap_or_default());
    for range in &excerpt.highlights {
        marked += &piece(copied..range.start);
        // Word by word, so that a highlight never runs over the end of a line.
        let words: Vec<String> =
            piece(range.clone()).split(' ').map(|word| style(word).yellow().bold().to_string()).collect();
        marked += &words.join(" ");
        copied = range.end;
    }
    marked += &piece(copied..excerpt.snippet.len());
    let speaker = match excerpt.role {
        "human" => style("you").blue().bright(),
        "assistant" => style(hit.session.as_ref().map_or("", |session| session.agent.name())).green(),
        "tool_call" => style("tool").cyan(),
        "injected" => style("given").blue(),
        role => style(role).dim(),
    };
    let lines = width.map_or(vec![marked.as_str().into()], |width| {
        textwrap::wrap(&marked, width.saturating_sub(INDENT.len()).max(20))
    });
    format!("  {speaker:<9}{}", lines.join(&format!("\n{INDENT}")))
}

fn paragraph(hit: &Hit, short_ids: &HashMap<String, String>) -> String {
    let width = table::screen_width().map(|width| width.min(120));
    let mut citation = hit.citation.clone();
    citation.source.session = short_ids
        .get(citation.source.session.as_str())
        .map_or(citation.source.session.clone(), String::clone);
    let about = hit.session.iter().flat_map(|session| {
        let whereabouts = match session.state {
            State::Elsewhere => format!("on {}", text::line(&session.machine)),
            State::Pruned => State::Pruned.name().into(),
            _ => String::new(),
        };
        [moment(hit.time.unwrap_or(session.updated)), whereabouts, project_name(session), title(session)]
    });
    let about: Vec<String> = about.filter(|fact| !fact.is_empty()).collect();
    let heading = format!(
        "{}  {}",
        style(text::line(&citation.to_string())).cyan().bold(),
        style(about.join(" · ")).dim()
    );
    let excerpts = hit
        .proposal
        .iter()
        .chain([&hit.excerpt])
        .chain(&hit.reply)
        .map(|excerpt| excerpt_lines(hit, excerpt, width));
    let heading =
        truncate_str(&heading, width.unwrap_or(usize::MAX).max(citation.to_string().len() + 1), "…")
            .into_owned();
    let note = hit.note.iter().map(|note| format!("{INDENT}{}", style(text::line(&note.tag())).dim()));
    [heading].into_iter().chain(excerpts).chain(note).collect::<Vec<_>>().join("\n")
}

impl Search {
    /// The shell has removed the quotes around an argument with a space, unless it is the whole question.
    fn query(&self) -> String {
        let is_phrase =
            |word: &String| !self.raw && self.query.len() > 1 && word.contains(' ') && !word.contains('"');
        self.query
            .iter()
            .map(|word| if is_phrase(word) { format!("\"{word}\"") } else { word.clone() })
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn hits(&self, archive: &Archive, filter: &Filter, limit: usize) -> Result<Vec<Hit>, Error> {
        let query = self.query();
        match (self.kind, self.by) {
            _ if self.raw => {
                let _spinner = Progress::spinner("Reading the whole archive");
                archive.search_raw(&query, filter, limit)
            }
            (Some(kind), by) => {
                let mut hits = archive.search_notes(&query, kind, filter, self.closed)?;
                let mut seen = HashSet::new();
                hits.retain(|hit| by == By::Hit || seen.insert(hit.citation.source.session.clone()));
                hits.truncate(limit);
                Ok(hits)
            }
            (None, By::Session) => archive.search_sessions(&query, filter, limit),
            (None, By::Hit) => archive.search(&query, filter, limit),
        }
    }

    pub fn run(self, context: &Context) -> Result<Outcome> {
        let limit = self.limit.unwrap_or(if self.raw { RAW_LIMIT } else { RANKED_LIMIT });
        let found = context.read(|reader| {
            reader.note_unread()?;
            let filter = self.filters.current(context, reader)?;
            let mut hits = self.hits(&reader.query, &filter, limit)?;
            for session in hits.iter_mut().filter_map(|hit| hit.session.as_mut()) {
                session.state = filter.state_of(session);
            }
            if hits.is_empty() {
                note_nearest(&reader.query, &filter)?;
            }
            let ids = hits.iter().filter_map(|hit| Some(hit.session.as_ref()?.id.as_str()));
            Ok(Found {
                short_ids: if self.json { HashMap::new() } else { reader.query.short_ids(ids)? },
                unknown: if self.raw { Vec::new() } else { reader.query.unknown_words(&self.query())? },
                is_behind: !self.raw && reader.query.index().has_work()?,
                hits,
            })
        });
        let Found { hits, short_ids, unknown, is_behind } = match found {
            Err(error) if matches!(error.downcast_ref(), Some(Error::BadPattern(_))) => {
                super::usage_error(&error)
            }
            found => found?,
        };
        unknown.iter().for_each(|word| note!("{}", text::line(&word.to_string())));
        if self.json {
            output::json(&hits.iter().map(|hit| row(hit, self.kind.is_some())).collect::<Vec<_>>())?;
        } else if hits.is_empty()
            && !self.raw
            && self.kind.is_none()
            && !self.query().contains(char::is_alphanumeric)
        {
            note!("Emoji and punctuation are not indexed; --raw finds them.");
        } else if hits.is_empty() {
            note!("No hits.{}", if self.raw { "" } else { " Tool output is searched only with --raw." });
        } else {
            say!("{}", hits.iter().map(|hit| paragraph(hit, &short_ids)).collect::<Vec<_>>().join("\n\n"))?;
            note!("\nRead on from a hit:  xscriptd show CITATION");
        }
        if (self.raw || self.kind.is_some()) && self.limit.is_none() && hits.len() == limit {
            note!(
                "These are the first {limit} {}; --limit gives more.",
                if self.raw { "lines" } else { "notes" }
            );
        }
        if is_behind {
            note!("Some of the archive is not indexed yet; the daemon or `xscriptd sync` will catch up.");
        }
        Ok(Outcome::Done)
    }
}
