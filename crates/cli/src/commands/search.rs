//! `xscriptd search`

use std::collections::HashMap;

use anyhow::Result;
use console::{style, truncate_str};
use jiff::Timestamp;
use serde::Serialize;
use xscript_query::{Agent, Citation, Excerpt, Hit};

use crate::Outcome;
use crate::context::Context;
use crate::filters::Filters;
use crate::output::progress::Progress;
use crate::output::sessions::{project_name, short_ids, title};
use crate::output::units::moment;
use crate::output::{self, note, say, table, text};

const RANKED_LIMIT: usize = 10;
const RAW_LIMIT: usize = 100;
const INDENT: &str = "          ";

#[derive(Debug, clap::Args)]
pub struct Search {
    /// Words, any of which may match; "quoted words" must occur as a phrase
    #[arg(required = true, allow_negative_numbers = true)]
    query: Vec<String>,
    /// Take QUERY as a regular expression, and search every archived byte, tool output included
    #[arg(long)]
    raw: bool,
    /// The most hits to print [default: 10, or 100 with --raw]
    #[arg(long, short = 'n', value_name = "N")]
    limit: Option<usize>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    filters: Filters,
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
    machine: Option<&'a str>,
    title: Option<&'a str>,
    cwd: Option<&'a str>,
    highlights: &'a [std::ops::Range<usize>],
    proposal: &'a Option<Excerpt>,
    reply: &'a Option<Excerpt>,
}

fn row(hit: &Hit) -> Row<'_> {
    let (session, Excerpt { role, snippet, highlights, .. }) = (hit.session.as_ref(), &hit.excerpt);
    Row {
        place: &hit.citation,
        role,
        snippet,
        citation: hit.citation.to_string(),
        time: hit.time,
        agent: session.map(|session| session.agent),
        machine: session.map(|session| session.machine.as_str()),
        title: session.and_then(|session| session.title.as_deref()),
        cwd: session.and_then(|session| session.cwd.as_deref()),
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
    format!("  {speaker:<8}{}", lines.join(&format!("\n{INDENT}")))
}

fn paragraph(hit: &Hit, short_ids: &HashMap<&str, &str>) -> String {
    let width = table::screen_width().map(|width| width.min(120));
    let mut citation = hit.citation.clone();
    citation.source.session = short_ids
        .get(citation.source.session.as_str())
        .map_or(citation.source.session.clone(), |&id| id.to_owned());
    let about = hit.session.iter().flat_map(|session| {
        let machine = if session.state == xscript_query::State::Elsewhere {
            format!("on {}", text::line(&session.machine))
        } else {
            String::new()
        };
        [moment(hit.time.unwrap_or(session.updated)), machine, project_name(session), title(session)]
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
    [heading].into_iter().chain(excerpts).collect::<Vec<_>>().join("\n")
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

    pub fn run(self, context: &Context) -> Result<Outcome> {
        let limit = self.limit.unwrap_or(if self.raw { RAW_LIMIT } else { RANKED_LIMIT });
        let found = context.read(|reader| {
            reader.note_unread()?;
            let filter = self.filters.current(context, reader)?;
            let hits = if self.raw {
                let _spinner = Progress::spinner("Reading the whole archive");
                reader.query.search_raw(&self.query(), &filter, limit)
            } else {
                reader.query.search(&self.query(), &filter, limit)
            }?;
            let ids = if self.json {
                Vec::new()
            } else {
                reader.view.index.session_states()?.into_keys().map(|key| key.id).collect()
            };
            Ok((hits, ids, !self.raw && reader.view.index.has_work()?))
        });
        let (hits, ids, is_behind): (Vec<Hit>, Vec<String>, bool) = match found {
            Err(error) if matches!(error.downcast_ref(), Some(xscript_query::Error::BadPattern(_))) => {
                super::usage_error(&error)
            }
            found => found?,
        };
        if self.json {
            output::json(&hits.iter().map(row).collect::<Vec<_>>())?;
        } else if hits.is_empty() && !self.raw && !self.query().contains(char::is_alphanumeric) {
            note!("Emoji and punctuation are not indexed; --raw finds them.");
        } else if hits.is_empty() {
            note!("No hits.{}", if self.raw { "" } else { " Tool output is searched only with --raw." });
        } else {
            let short_ids = short_ids(
                ids.iter().map(String::as_str),
                hits.iter().filter_map(|hit| Some(hit.session.as_ref()?.id.as_str())),
            );
            say!("{}", hits.iter().map(|hit| paragraph(hit, &short_ids)).collect::<Vec<_>>().join("\n\n"))?;
            note!("\nRead on from a hit:  xscriptd show CITATION");
        }
        if self.raw && self.limit.is_none() && hits.len() == limit {
            note!("These are the first {limit} lines; --limit gives more.");
        }
        if is_behind {
            note!("Some of the archive is not indexed yet; the daemon or `xscriptd sync` will catch up.");
        }
        Ok(Outcome::Done)
    }
}
