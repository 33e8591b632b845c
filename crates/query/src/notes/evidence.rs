//! Finds the lines that a note rests on. Versions are numbered differently on each machine, and a pull can give one
//! another id.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};

use jiff::Timestamp;
use xscript_index::{Label, Seen, SessionKey};
use xscript_ledger::{Quote, Statement};
use xscript_store::VersionId;

use crate::{Archive, Error, Session, Source};

pub(super) struct Finder<'a> {
    archive: &'a Archive,
    /// By the id that a quote gives.
    found: HashMap<String, Option<Found>>,
    labels: HashMap<VersionId, Vec<Label>>,
    /// Those of the session that was last asked about.
    moments: Option<(SessionKey, Vec<Seen>)>,
}

#[derive(Clone)]
pub(super) struct Found {
    version: VersionId,
    pub(super) source: Source,
}

impl<'a> Finder<'a> {
    pub(super) fn new(archive: &'a Archive) -> Finder<'a> {
        Finder { archive, found: HashMap::new(), labels: HashMap::new(), moments: None }
    }

    /// When a line was written, or the last one before it that the index has a time for.
    fn time_of(&mut self, version: VersionId, line: u64) -> Result<Option<Timestamp>, Error> {
        let labels = match self.labels.entry(version) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(
                self.archive.index.all_labels(version)?.into_iter().map(|(_, label)| label).collect(),
            ),
        };
        let second =
            labels.iter().filter(|label| label.line <= line).filter_map(|label| label.second).next_back();
        Ok(second.and_then(|second| Timestamp::from_second(second).ok()))
    }

    /// Another machine's version is here under another id: the one that has the note's last line at its time.
    fn twin(&mut self, session: &Session, said: &Statement) -> Result<Option<VersionId>, Error> {
        let index = &self.archive.index;
        let mut files = index.transcripts_of(session.agent.name(), &session.id)?;
        files.reverse();
        files.extend(index.files_of(session.agent.name(), &session.id)?);
        if let Some(parent) = &session.parent {
            files.extend(index.transcripts_of(session.agent.name(), &parent.id)?);
        }
        let versions = files.iter().flat_map(|file| file.best().into_iter().chain(&file.versions));
        let versions: Vec<VersionId> = versions.map(|version| version.info.id).collect();
        let last_line = said.quotes.iter().map(|quote| quote.line).max().unwrap_or_default();
        let wanted = said.time.map(Timestamp::as_second);
        for &version in &versions {
            if self.time_of(version, last_line)?.map(Timestamp::as_second) == wanted {
                return Ok(Some(version));
            }
        }
        Ok(versions.first().copied())
    }

    fn named(&self, version: Option<VersionId>) -> Result<Option<Found>, Error> {
        let Some(version) = version else { return Ok(None) };
        Ok(self.archive.source_of_version(version)?.map(|source| Found { version, source }))
    }

    /// Finds the versions that are here under the ids that the quotes give. Doing that at once is much quicker.
    pub(super) fn look_up<'q>(&mut self, quotes: impl Iterator<Item = &'q Quote>) -> Result<(), Error> {
        let _snapshot = self.archive.index.snapshot()?;
        let ids: HashSet<&String> = quotes.filter_map(|quote| quote.version.as_ref()).collect();
        for id in ids {
            if let Some(found) = self.named(VersionId::parse(id))? {
                self.found.insert(id.clone(), Some(found));
            }
        }
        Ok(())
    }

    /// `None` if the session has been forgotten meanwhile.
    pub(super) fn find(
        &mut self,
        session: &Session,
        said: &Statement,
        quote: &Quote,
    ) -> Result<Option<Found>, Error> {
        if let Some(known) = quote.version.as_ref().and_then(|id| self.found.get(id)) {
            return Ok(known.clone());
        }
        let mut found = self.named(quote.version.as_deref().and_then(VersionId::parse))?;
        if found.is_none() {
            let twin = self.twin(session, said)?;
            found = self.named(twin)?;
        }
        if let Some(id) = &quote.version {
            self.found.insert(id.clone(), found.clone());
        }
        Ok(found)
    }

    /// Whether the person has rewound all its lines, which [`Finder::find`] has found.
    pub(super) fn is_taken_back(&mut self, session: &Session, said: &Statement) -> Result<bool, Error> {
        let mut moments = match self.moments.take() {
            Some((key, moments)) if key == session.key() => moments,
            _ => self.archive.index.moments_of(&self.archive.store, &session.key())?,
        };
        let mut is_taken_back = true;
        for quote in &said.quotes {
            let found = quote.version.as_ref().and_then(|id| self.found.get(id)?.as_ref());
            if let Some(found) = found {
                self.archive.index.cover(&mut moments, found.version)?;
            }
            is_taken_back &= found.is_some_and(|found| Seen::rewinds_in(&moments, found.version)(quote.line));
        }
        self.moments = Some((session.key(), moments));
        Ok(is_taken_back)
    }

    /// That of its last line.
    pub(super) fn time(&mut self, session: &Session, said: &Statement) -> Result<Option<Timestamp>, Error> {
        let Some(quote) = said.quotes.iter().max_by_key(|quote| quote.line) else { return Ok(None) };
        let Some(found) = self.find(session, said, quote)? else { return Ok(None) };
        self.time_of(found.version, quote.line)
    }
}
