//! Points at a transcript, and at a line in it.

use std::fmt;

use serde::Serialize;

use crate::Agent;

/// One version of one file of a session, written `SESSION[/PART][@VERSION]`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Source {
    /// The session's id, or the path of a file that is not archived.
    pub session: String,
    /// Which file, unless it is the main transcript: a subagent's, or an earlier rollout of a Codex thread.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<String>,
    /// Which version, unless it is the best.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<usize>,
    /// Whose session, if two agents have one with this id. It is written `AGENT:` before the id.
    #[serde(skip)]
    pub(crate) agent: Option<Agent>,
}

/// A physical line of a [`Source`], counted from 1, written `SOURCE:LINE`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Citation {
    /// The file.
    #[serde(flatten)]
    pub source: Source,
    /// The line.
    pub line: u64,
}

/// What a person or a model gives to name a session, one of its files or a line: `ID[/PART][@VERSION][:LINE]`.
///
/// An id or a part may itself hold `/`, `@` and `:`, so only [`Archive::resolve`](crate::Archive::resolve) can read one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reference {
    /// The file.
    pub source: Source,
    /// The line, if one was given.
    pub line: Option<u64>,
}

impl Reference {
    /// Takes `:12` or `:L12` off the end, for a citation of a file that is not archived.
    pub fn split_line(text: &str) -> Option<(&str, u64)> {
        let (rest, line) = text.rsplit_once(':')?;
        // In `codex:019`, the number is the start of an id.
        if rest.parse::<Agent>().is_ok() {
            return None;
        }
        Some((rest, line.trim_start_matches('L').parse().ok()?))
    }

    /// Reads what stands between the brackets of `[L12]` or `[SOURCE:12]` in prose. Brackets have other uses there,
    /// as in `[1:5]`, so the source must look like an id.
    pub fn split_label(label: &str) -> Option<(Option<&str>, u64)> {
        let Some((source, line)) = Reference::split_line(label) else {
            return Some((None, label.strip_prefix('L')?.parse().ok()?));
        };
        let is_id = source.len() >= 8 && source.starts_with(char::is_alphanumeric) && !source.contains(' ');
        is_id.then_some((Some(source), line))
    }
}

pub(crate) fn split_version(text: &str) -> Option<(&str, usize)> {
    let (rest, number) = text.rsplit_once('@')?;
    let version: usize = number.parse().ok()?;
    // `@02` would not print as it was read.
    (version.to_string() == number).then_some((rest, version))
}

impl Source {
    /// The best version of a session's main transcript. A unique prefix of the id will do.
    pub fn of(session: impl Into<String>) -> Source {
        Source { session: session.into(), ..Source::default() }
    }

    /// Reads what [`Source`] prints.
    pub fn parse(text: &str) -> Source {
        let (rest, version) = split_version(text).map_or((text, None), |(rest, number)| (rest, Some(number)));
        match rest.split_once('/') {
            Some((session, part)) => Source { part: Some(part.into()), version, ..Source::of(session) },
            None => Source { version, ..Source::of(rest) },
        }
    }

    /// Its part, or else its session: what a subagent is called.
    pub fn name(&self) -> &str {
        self.part.as_ref().unwrap_or(&self.session)
    }

    /// A line of it.
    pub fn at(&self, line: u64) -> Citation {
        Citation { source: self.clone(), line }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.agent.iter().try_for_each(|agent| write!(formatter, "{agent}:"))?;
        formatter.write_str(&self.session)?;
        self.part.iter().try_for_each(|part| write!(formatter, "/{part}"))?;
        self.version.iter().try_for_each(|version| write!(formatter, "@{version}"))
    }
}

impl fmt::Display for Citation {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.source, self.line)
    }
}
