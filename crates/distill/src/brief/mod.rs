//! The page of one session.

mod kept;
mod sections;

use serde::Serialize;
use xscript_ledger::{Form, Kind};
use xscript_query::notes::{Notes, Origins};
use xscript_query::{Conversation, Error};
use xscript_text::printable::block;

pub use self::kept::AsWritten;
pub use self::sections::session_page;
pub(crate) use self::sections::title_of;
use crate::actions::clipped;
use crate::facts::{Fact, Facts};
use crate::item::Place;
use crate::json::{NoteJson, QuoteJson};
use crate::markdown;
use crate::page::Style;

/// The most that a brief takes unless another size is asked for.
pub const DEFAULT_BRIEF_BYTES: usize = 8000;

#[derive(Clone, Debug, Serialize)]
struct SectionQuote {
    section: &'static str,
    #[serde(flatten)]
    quote: QuoteJson,
}

#[derive(Clone, Debug, Serialize)]
struct AllFacts {
    commits: Vec<Fact>,
    #[serde(flatten)]
    others: Facts,
}

/// A session's page, as Markdown and as data.
#[derive(Clone, Debug, Serialize)]
pub struct Brief {
    session: String,
    title: String,
    /// In the order of the page.
    pub notes: Vec<NoteJson>,
    /// How many lines did not fit.
    left_out: usize,
    pub markdown: String,
    quotes: Vec<SectionQuote>,
    facts: AllFacts,
    #[serde(flatten)]
    pub by_model: Option<AsWritten>,
}

fn section_of(kind: Kind) -> &'static str {
    match kind {
        Kind::Decided => "decisions",
        Kind::Outcome => "ending",
        kind => kind.name(),
    }
}

impl Brief {
    /// The brief that everyone gets.
    pub fn of(conversation: &Conversation<'_>, max_bytes: usize) -> Result<Brief, Error> {
        Brief::with(conversation, &conversation.notes(Origins::LedgerAndRules, &[])?, max_bytes)
    }

    /// Its Markdown is at most `max_bytes` long.
    pub fn with(conversation: &Conversation<'_>, notes: &Notes, max_bytes: usize) -> Result<Brief, Error> {
        let own = conversation.source();
        let facts = Facts::of(conversation)?;
        let title = title_of(conversation, notes);
        let head = block(&markdown::heading(conversation, &title, clipped));
        let style = Style { cite: &|citation| block(&Place::of(citation, own).to_string()), escape: &block };
        let fitted = session_page(conversation, notes, &facts).fit(&head, &style, max_bytes);

        let shown: Vec<NoteJson> = fitted.notes.iter().map(|note| NoteJson::of(note, own)).collect();
        let mut quotes = Vec::new();
        for note in &shown {
            let section = section_of(note.kind);
            quotes.extend(note.quotes.iter().map(|quote| SectionQuote { section, quote: quote.clone() }));
        }
        let commits = notes.notes.iter().filter(|note| note.form == Some(Form::Commit)).map(|note| {
            let words: Vec<&str> = note.quotes.iter().map(|quote| quote.text.as_str()).collect();
            Fact { text: words.join(" "), place: Place::of(&note.citation, own) }
        });
        Ok(Brief {
            session: conversation.session().id.clone(),
            title,
            notes: shown,
            left_out: fitted.left_out,
            markdown: fitted.markdown,
            quotes,
            facts: AllFacts { commits: commits.collect(), others: facts },
            by_model: conversation.brief_of(notes)?.map(AsWritten::of),
        })
    }
}
