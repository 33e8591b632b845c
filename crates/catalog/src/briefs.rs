//! A model's brief, which is kept as a file of its session under a name that no agent's file has.

use std::io::{self, Read};

use serde::{Deserialize, Serialize};
use xscript_store::{FileKey, VersionId};

const NAME: &str = "xscriptd/brief";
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
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Basis {
    /// The version's id, as the journal writes it.
    pub version: String,
    pub bytes: u64,
}

/// One line of a model's answer.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct BriefLine {
    /// The line as written, with credentials masked.
    pub text: String,
    /// Whether it has evidence and all of that holds; `None` for a heading or a blank line.
    pub holds: Option<bool>,
    pub evidence: Vec<Evidence>,
}

/// A citation and its quote.
#[derive(Clone, Debug, Serialize, Deserialize)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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

fn version_id(text: &str) -> Option<VersionId> {
    i64::from_str_radix(text, 16).ok().map(VersionId)
}

impl Basis {
    pub fn version_id(&self) -> Option<VersionId> {
        version_id(&self.version)
    }
}

impl Evidence {
    pub fn version_id(&self) -> Option<VersionId> {
        version_id(self.version.as_deref()?)
    }
}

impl BriefLine {
    /// The title that this line gives, if it is the line for that.
    pub fn title(&self) -> Option<&str> {
        let title = self.text.trim_start_matches(['#', '*', ' ']).strip_prefix("Title:")?;
        Some(title.trim_matches(['*', ' ']))
            .filter(|title| (1..=LONGEST_TITLE).contains(&title.chars().count()))
    }
}

impl ModelBrief {
    /// What the model called the session. Release 0.1.0 asked for no title.
    pub fn title(&self) -> Option<&str> {
        self.lines.iter().find(|line| !line.text.is_empty())?.title()
    }

    /// The file that holds the briefs of a session's main transcript, or of one of its parts.
    pub fn file(agent: &str, session: &str, part: Option<&str>) -> FileKey {
        let name = part.map_or(NAME.into(), |part| format!("{NAME}/{part}"));
        FileKey { agent: agent.into(), session: session.into(), name }
    }

    /// Whether this is such a file.
    pub fn is_in(file: &FileKey) -> bool {
        !file.session.is_empty() && file.name.starts_with(NAME)
    }

    /// Reads one version of such a file; `None` if a crash or damage has cut it short.
    pub fn parse(mut content: impl Read) -> io::Result<Option<ModelBrief>> {
        let mut bytes = Vec::new();
        content.read_to_end(&mut bytes)?;
        Ok(serde_json::from_slice(&bytes).ok())
    }
}
