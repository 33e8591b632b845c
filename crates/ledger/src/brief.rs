//! A model's brief as lines of text. Releases 0.1.0 and 0.2.0 stored it so, and `brief --kept` prints it.

use serde::{Deserialize, Serialize};

use crate::statement::Kind;

/// Nothing checks a title, so it must not have room for claims.
const LONGEST_TITLE: usize = 100;

/// What a model wrote about a transcript, with the result of checking it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelBrief {
    /// The name that the model was called by.
    pub model: String,
    /// The length that it was asked to keep to.
    pub max_bytes: usize,
    /// What it read; `None` for a file that is not archived.
    pub read: Option<Basis>,
    /// Its answer, line by line.
    pub lines: Vec<BriefLine>,
}

/// A version of a transcript, as far as it went at one time.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Basis {
    /// The version's id, as the journal writes it.
    pub version: String,
    pub bytes: u64,
}

/// One line of a model's answer.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct BriefLine {
    /// The line as written, with credentials masked.
    pub text: String,
    /// Whether it has evidence and all of that holds; `None` for a heading or a blank line.
    pub holds: Option<bool>,
    pub evidence: Vec<Evidence>,
}

/// A citation and its quote.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Evidence {
    /// The file cited, unless it is the one that was opened.
    pub source: Option<String>,
    /// The id of that file's version.
    pub version: Option<String>,
    pub line: u64,
    /// The words said to be there.
    pub quote: String,
    /// Whether they are.
    pub support: Support,
}

/// What the transcript says of a quote.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Support {
    /// It is in the line.
    Found,
    /// The line says something else.
    NotFound,
    /// The conversation has no such line.
    NoSuchLine,
    /// It is missing, or too short to show anything.
    NoQuote,
}

/// `text`, if it will do for a title.
pub fn title_in(text: &str) -> Option<&str> {
    let title = text.trim_matches(['*', ' ']);
    (1..=LONGEST_TITLE).contains(&title.chars().count()).then_some(title)
}

impl BriefLine {
    /// A note as a line of a brief.
    #[doc(hidden)]
    pub fn of_claim(kind: Kind, text: &str, evidence: Vec<Evidence>) -> BriefLine {
        let mut text = format!("- {}: {text}", kind.heading());
        for Evidence { source, line, quote, .. } in &evidence {
            let label = source.as_ref().map_or(format!("L{line}"), |source| format!("{source}:{line}"));
            text += &format!(" [{label}] \"{quote}\"");
        }
        let holds = !evidence.is_empty() && evidence.iter().all(|it| it.support == Support::Found);
        BriefLine { text, holds: Some(holds), evidence }
    }

    /// The title that this line gives, if it is the line for that.
    pub fn title(&self) -> Option<&str> {
        title_in(self.text.trim_start_matches(['#', '*', ' ']).strip_prefix("Title:")?)
    }
}

impl ModelBrief {
    /// What the model called the session. Release 0.1.0 asked for no title.
    pub fn title(&self) -> Option<&str> {
        self.lines.iter().find(|line| !line.text.is_empty())?.title()
    }
}
