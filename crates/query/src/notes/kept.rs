//! A model's notes of one transcript, as the lines of a brief.

use jiff::Timestamp;
use serde::Serialize;
use xscript_catalog::Content;
use xscript_ledger::{Basis, BriefLine, Evidence, ModelBrief, Support, brief_name};
use xscript_store::{FileKey, Unpacker, VersionId};

use super::gather::Origins;
use super::note::{ModelReading, Note, Notes, Quoted};
use crate::session::timestamp;
use crate::{Conversation, Error, Source};

/// A model's brief from the archive.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct KeptBrief {
    /// What the model wrote.
    #[serde(flatten)]
    pub brief: ModelBrief,
    /// When.
    pub written: Timestamp,
    /// How to cite now the file that it read.
    pub source: Source,
    /// Whether the conversation has grown since, or is another version.
    pub stale: bool,
    /// If it is stale: how many lines of the transcript as it is now the model has read.
    #[serde(skip)]
    pub lines_read: u64,
}

impl Conversation<'_> {
    /// The version and length of one of its files; `None` if that is not archived.
    #[doc(hidden)]
    pub fn basis(&self, source: &Source) -> Option<Basis> {
        self.extent_of(source).map(|(version, bytes)| Basis { version: version.to_string(), bytes })
    }

    /// Whether entries on it can be kept.
    #[doc(hidden)]
    pub fn is_of_a_session(&self) -> bool {
        self.archive.is_some()
    }

    /// The title that it has without a model's brief.
    #[doc(hidden)]
    pub fn own_title(&self) -> Option<String> {
        let session = self.session();
        if session.title_by.is_none() && self.source().part.is_none() {
            return session.title.clone();
        }
        let (version, _) = self.extent_of(self.source())?;
        let title = self.archive?.index.summary(version).ok()?.title?;
        Some(self.secrets.apply(&title).into_owned())
    }

    /// The words of a reading that release 0.1.0 or 0.2.0 kept.
    fn lines_as_written(&self, read: &ModelReading) -> Result<Option<Vec<BriefLine>>, Error> {
        let Some(archive) = self.archive else { return Ok(None) };
        let session = self.session();
        let name = brief_name(read.part.as_deref());
        let file = archive.index.file(&FileKey {
            agent: session.agent.name().into(),
            session: session.id.clone(),
            name,
        })?;
        let Some(version) = file.versions.iter().find(|it| timestamp(it.info.born) == read.at) else {
            return Ok(None);
        };
        let info = &version.info;
        let content =
            Content::new(archive.index.catalog(), Unpacker::new(&archive.store), info.id, 0..info.size);
        Ok(serde_json::from_reader::<_, ModelBrief>(content.salvaging()).ok().map(|brief| brief.lines))
    }

    fn line_of(&self, note: &Note, read: &Source) -> BriefLine {
        let evidence = |Quoted { citation, text, .. }: &Quoted| Evidence {
            source: (citation.source != *read).then(|| citation.source.to_string()),
            version: self.basis(&citation.source).map(|basis| basis.version),
            line: citation.line,
            quote: text.clone(),
            support: Support::Found,
        };
        BriefLine::of_claim(note.kind, &note.text, note.quotes.iter().map(evidence).collect())
    }

    /// The brief that its `notes` make; `None` if no model has read it.
    #[doc(hidden)]
    pub fn brief_of(&self, notes: &Notes) -> Result<Option<KeptBrief>, Error> {
        let Some(read) = notes.readings.first() else { return Ok(None) };
        let reading = &read.reading;
        let mut source = self.source().clone();
        if let Some(archive) = self.archive
            && let Some(version) = reading.basis.as_ref().and_then(|it| VersionId::parse(&it.version))
        {
            source = archive.source_of_version(version)?.unwrap_or(source);
        }
        let lines = self.lines_as_written(read)?.unwrap_or_else(|| {
            let heading =
                |title| BriefLine { text: format!("# Title: {title}"), holds: None, evidence: Vec::new() };
            let claims =
                notes.notes.iter().filter(|note| note.by.is_model()).map(|note| self.line_of(note, &source));
            reading.title.iter().map(heading).chain(claims).chain(reading.failed.iter().cloned()).collect()
        });
        let lines_read = match (&reading.basis, self.basis(self.source())) {
            (Some(then), Some(now)) if read.is_stale && then.version == now.version => {
                self.lines_within(then.bytes)?
            }
            _ => 0,
        };
        let brief = ModelBrief {
            model: read.model.clone(),
            max_bytes: reading.max_bytes,
            read: reading.basis.clone(),
            lines,
        };
        Ok(Some(KeptBrief { brief, written: read.at, source, stale: read.is_stale, lines_read }))
    }

    /// The newest brief that a model has written of it.
    pub fn kept_brief(&self) -> Result<Option<KeptBrief>, Error> {
        self.brief_of(&self.notes(Origins::Ledger, &[])?)
    }
}
