//! Points at a transcript, and at a line in it.

use std::fmt;

use serde::Serialize;
use xscript_index::IndexedFile;
use xscript_store::VersionId;

use crate::{Archive, Error, File};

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

impl Source {
    /// The best version of a session's main transcript. A unique prefix of the id will do.
    pub fn of(session: impl Into<String>) -> Source {
        Source { session: session.into(), ..Source::default() }
    }

    /// Reads what [`Source`] prints.
    pub fn parse(text: &str) -> Source {
        let numbered =
            text.rsplit_once('@').and_then(|(rest, number)| Some((rest, Some(number.parse().ok()?))));
        let (rest, version) = numbered.unwrap_or((text, None));
        let (session, part) =
            rest.split_once('/').map_or((rest, None), |(session, part)| (session, Some(part.to_owned())));
        Source { session: session.to_owned(), part, version }
    }

    /// A line of it.
    pub fn at(&self, line: u64) -> Citation {
        Citation { source: self.clone(), line }
    }
}

impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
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

/// What a file is called in a [`Source`].
pub(crate) fn part_name(file: &IndexedFile) -> &str {
    let name = file.key.name.rsplit('/').next().unwrap_or_default();
    name.strip_suffix(".jsonl").unwrap_or(name)
}

impl Archive {
    /// How the best version of a file is cited.
    pub fn source(&self, file: &File) -> Result<Source, Error> {
        let version = file.best().id;
        let owner = self.index.catalog().owner_of(version).map_err(Error::catalog)?;
        let gone = || Error::UnknownSession { wanted: file.path.display().to_string(), similar: Vec::new() };
        self.source_of(&self.index.file(&owner.ok_or_else(gone)?).map_err(Error::catalog)?, version)
    }

    pub(crate) fn source_of(&self, file: &IndexedFile, version: VersionId) -> Result<Source, Error> {
        let key = &file.key;
        let number = file.versions.iter().position(|it| it.info.id == version).map(|index| index + 1);
        let version = number.filter(|_| file.best().is_some_and(|best| best.info.id != version));
        if key.session.is_empty() {
            return Ok(Source { session: key.name.clone(), part: None, version });
        }
        let head = self.index.transcripts_of(&key.agent, &key.session).map_err(Error::catalog)?.pop();
        let part = head.is_none_or(|head| head.key != *key).then(|| part_name(file).to_owned());
        Ok(Source { session: key.session.clone(), part, version })
    }
}
