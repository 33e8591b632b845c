//! The briefs that models have written.

use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;
use xscript_catalog::{Basis, Content, ModelBrief, Version};
use xscript_index::{Index, NotesKey};
use xscript_store::{FileKey, Unpacker, VersionId};

use crate::session::timestamp;
use crate::{Archive, Citation, Conversation, Error, Secrets, Source};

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

impl KeptBrief {
    /// One that has just been written of `source`.
    #[doc(hidden)]
    pub fn new(brief: ModelBrief, source: Source) -> KeptBrief {
        KeptBrief { brief, written: Timestamp::now(), source, stale: false, lines_read: 0 }
    }
}

impl Archive {
    /// What a model answered to this prompt lately.
    #[doc(hidden)]
    pub fn answer_to(&self, prompt: &str) -> Option<String> {
        self.index.answer_to(prompt).ok()?
    }

    /// Saves the next call, if the index can be written to just now.
    #[doc(hidden)]
    pub fn keep_answer(&self, prompt: &str, answer: &str, about: &[Basis]) {
        if let Some(index) = self.index.database().folder().and_then(Index::open_current) {
            _ = index.put_answer(
                prompt,
                answer,
                &about.iter().filter_map(Basis::version_id).collect::<Vec<_>>(),
            );
        }
    }

    fn brief_in(&self, version: &Version) -> Result<Option<ModelBrief>, Error> {
        let info = &version.info;
        let content = Content::new(self.index.catalog(), Unpacker::new(&self.store), info.id, 0..info.size);
        ModelBrief::parse(content.salvaging()).map_err(|cause| Error::reading(&info.path.display(), cause))
    }

    /// The line of the transcript that line `index` of a brief rests on.
    pub(crate) fn citation_of_claim(&self, brief: VersionId, index: u64) -> Result<Option<Citation>, Error> {
        let Some(owner) = self.index.catalog().owner_of(brief).map_err(Error::catalog)? else {
            return Ok(None);
        };
        let file = self.index.file(&owner).map_err(Error::catalog)?;
        let brief = file.version(brief).map(|version| self.brief_in(version)).transpose()?.flatten();
        let claim = brief.as_ref().and_then(|brief| brief.lines.get(usize::try_from(index).ok()?));
        let Some(evidence) = claim.and_then(|claim| claim.evidence.first()) else { return Ok(None) };
        let Some(version) = evidence.version_id() else { return Ok(None) };
        Ok(self.source_of_version(version)?.map(|source| source.at(evidence.line)))
    }
}

impl Conversation<'_> {
    /// The version and length of one of its files; `None` if that is not archived.
    #[doc(hidden)]
    pub fn basis(&self, source: &Source) -> Option<Basis> {
        self.extent_of(source).map(|(version, bytes)| Basis { version: version.to_string(), bytes })
    }

    /// Where its briefs are kept; `None` if it is not archived.
    #[doc(hidden)]
    pub fn brief_file(&self) -> Option<FileKey> {
        let session = self.session();
        self.archive
            .map(|_| ModelBrief::file(session.agent.name(), &session.id, self.source().part.as_deref()))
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

    /// What [`Conversation::index_notes`] was given, if that still holds.
    #[doc(hidden)]
    pub fn indexed_notes<T: DeserializeOwned>(&self, rules: u32) -> Option<T> {
        self.archive?.index.notes(self.notes_key(rules)?).ok()?
    }

    /// As [`Conversation::indexed_notes`], even if the conversation has grown since.
    #[doc(hidden)]
    pub fn notes_so_far<T: DeserializeOwned>(&self, rules: u32) -> Option<T> {
        self.archive?.index.notes_so_far(self.notes_key(rules)?).ok()?
    }

    /// The times of some lines of its own file, in order.
    #[doc(hidden)]
    pub fn times(&self) -> Result<Vec<(u64, Timestamp)>, Error> {
        let Some((archive, (version, _))) = self.archive.zip(self.extent_of(self.source())) else {
            return Ok(Vec::new());
        };
        let labels = archive.index.all_labels(version).map_err(Error::catalog)?.into_iter();
        Ok(labels
            .filter_map(|(_, label)| Some((label.line, Timestamp::from_second(label.second?).ok()?)))
            .collect())
    }

    /// Saves others the reading, if the index can be written to just now. They are only ever worked out again.
    #[doc(hidden)]
    pub fn index_notes(&self, rules: u32, notes: &impl Serialize) {
        let Some((archive, key)) = self.archive.zip(self.notes_key(rules)) else { return };
        // What was read around damage must be read again once that is mended.
        if archive.store.incidents().is_empty()
            && archive.store.need_room(0).is_ok()
            && let Some(index) = archive.index.database().folder().and_then(Index::open_current)
        {
            _ = index.put_notes(key, notes);
        }
    }

    fn notes_key(&self, rules: u32) -> Option<NotesKey> {
        let (version, size) = self.extent_of(self.source()).filter(|_| self.secrets == Secrets::Masked)?;
        Some(NotesKey { version, size, rules })
    }

    /// The newest brief that a model has written of it.
    pub fn kept_brief(&self) -> Result<Option<KeptBrief>, Error> {
        let Some((archive, key)) = self.archive.zip(self.brief_file()) else { return Ok(None) };
        for version in archive.index.file(&key).map_err(Error::catalog)?.versions.iter().rev() {
            let Some(brief) = archive.brief_in(version)? else { continue };
            let read = brief.read.as_ref().and_then(Basis::version_id);
            let read = read.map(|version| archive.source_of_version(version)).transpose()?.flatten();
            let now = self.basis(self.source());
            let lines_read = match (&brief.read, &now) {
                (Some(then), Some(now)) if then.version == now.version && then.bytes < now.bytes => {
                    self.lines_within(then.bytes)?
                }
                _ => 0,
            };
            return Ok(Some(KeptBrief {
                lines_read,
                written: timestamp(version.info.born),
                source: read.unwrap_or_else(|| self.source().clone()),
                stale: brief.read != now,
                brief,
            }));
        }
        Ok(None)
    }
}
