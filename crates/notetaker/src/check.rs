//! Reads a model's notes, and looks for each of their quotes in the transcript.

use std::collections::HashMap;

use jiff::Timestamp;
use serde::Deserialize;
use xscript_ledger::{BriefLine, Evidence, Kind, Quote, Statement, Support, title_in};
use xscript_query::{Body, Conversation, Error, Reference};

use crate::prompts::objects_in;

/// A shorter quote is found almost anywhere, so it must be all that was said.
const SHORTEST_QUOTE: usize = 8;
/// A note is a sentence, and a page has room for no essay.
const LONGEST_NOTE: usize = 1000;
const MOST_NOTES: usize = 500;
const MOST_QUOTES: usize = 4;

#[derive(Deserialize)]
#[serde(untagged)]
enum Label {
    Line(u64),
    Text(String),
}

#[derive(Deserialize)]
struct Cited {
    line: Label,
    quote: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Answered {
    Note {
        kind: String,
        text: String,
        #[serde(default)]
        evidence: Vec<Cited>,
    },
    Title {
        title: String,
    },
}

struct Piece {
    evidence: Evidence,
    speaker: &'static str,
    time: Option<Timestamp>,
}

struct Claim {
    kind: Kind,
    text: String,
    pieces: Vec<Piece>,
}

#[derive(Default)]
pub(crate) struct Checked {
    pub(crate) title: Option<String>,
    pub(crate) passed: Vec<Statement>,
    pub(crate) failed: Vec<BriefLine>,
}

fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Without what changes in honest copying: case, spacing, quotation marks, Markdown, and the punctuation at the ends.
fn plain(text: &str) -> String {
    let text = text.replace(['*', '`', '\\', '>', '"', '“', '”', '\'', '‘', '’'], "").to_lowercase();
    on_one_line(&text).trim_matches(['.', ',', '…', ' ']).to_owned()
}

fn support(quote: &str, said: &str) -> Support {
    let quote = plain(quote);
    if quote.len() < SHORTEST_QUOTE && (quote.is_empty() || quote != said) {
        Support::NoQuote
    } else if said.contains(&quote) {
        Support::Found
    } else {
        Support::NotFound
    }
}

fn piece(Cited { line, quote }: Cited) -> Piece {
    let (source, line) = match &line {
        Label::Line(line) => (None, *line),
        Label::Text(text) => {
            let label = text.trim_matches(['[', ']']);
            Reference::split_label(label).unwrap_or((None, label.parse().unwrap_or(0)))
        }
    };
    let source = source.map(str::to_owned);
    let evidence =
        Evidence { source, version: None, line, quote: on_one_line(&quote), support: Support::NoSuchLine };
    Piece { evidence, speaker: "", time: None }
}

fn look_in(conversation: &Conversation<'_>, claims: &mut [Claim]) -> Result<(), Error> {
    let mut by_line: HashMap<u64, Vec<&mut Piece>> = HashMap::new();
    for piece in claims.iter_mut().flat_map(|claim| &mut claim.pieces) {
        by_line.entry(piece.evidence.line).or_default().push(piece);
    }
    for entry in conversation.entries() {
        let entry = entry?;
        let speaker = match entry.event.body {
            Body::Usage(_) => continue,
            Body::Human { .. } => "Person",
            Body::Assistant { .. } => "Agent",
            _ => "Quoted",
        };
        let Some(pieces) = by_line.get_mut(&entry.event.line) else { continue };
        let source = entry.source.to_string();
        let is_own = *entry.source == *conversation.source();
        let said = plain(&entry.text());
        // One line can hold several events, and any of them will do.
        for piece in pieces.iter_mut().filter(|piece| piece.evidence.support != Support::Found) {
            let evidence = &mut piece.evidence;
            if evidence.source.as_ref().map_or(is_own, |cited| *cited == source) {
                evidence.support = support(&evidence.quote, &said);
                evidence.version = conversation.basis(&entry.source).map(|basis| basis.version);
                piece.speaker = speaker;
                piece.time = entry.event.time;
            }
        }
    }
    Ok(())
}

pub(crate) fn check(answer: &str, conversation: &Conversation<'_>) -> Result<Checked, Error> {
    let mut checked = Checked::default();
    let mut claims = Vec::new();
    for answered in objects_in(answer).take(MOST_NOTES) {
        match answered {
            Answered::Title { title } => {
                checked.title = checked.title.or(title_in(&on_one_line(&title)).map(Into::into))
            }
            Answered::Note { kind, text, evidence } => {
                let text = on_one_line(&text);
                let Some(kind) = Kind::named(&kind) else { continue };
                if text.len() <= LONGEST_NOTE && text.contains(char::is_alphanumeric) {
                    claims.push(Claim { kind, text, pieces: evidence.into_iter().map(piece).collect() });
                }
            }
        }
    }
    look_in(conversation, &mut claims)?;
    for Claim { kind, text, pieces } in claims {
        let line = BriefLine::of_claim(kind, &text, pieces.iter().map(|it| it.evidence.clone()).collect());
        if line.holds != Some(true) {
            checked.failed.push(line);
            continue;
        }
        let time = pieces.iter().filter_map(|piece| piece.time).max();
        let quotes = pieces.into_iter().take(MOST_QUOTES).map(|Piece { evidence, speaker, .. }| Quote {
            version: evidence.version,
            line: evidence.line,
            speaker: speaker.into(),
            text: evidence.quote,
        });
        checked.passed.push(Statement::new(&conversation.session().id, kind, text, time, quotes.collect()));
    }
    Ok(checked)
}
