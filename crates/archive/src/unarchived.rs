//! What can be told of a change that is not archived yet, by looking at the file.

use std::collections::{HashMap, HashSet};
use std::io::{BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::PathBuf;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use xscript_agents::{Circumstances, Detail, Event, Inventory, Parser, Role, open_regular};
use xscript_catalog::{ArchivedFile, Catalog, Content, Place};
use xscript_index::{Index, IndexedFile, Source, Turns};
use xscript_store::{Chunk, FileKey, Millis, Sighting, Stamp, Store, Unpacker};

use crate::identity::file_key;
use crate::on_disk::is_missing;
use crate::pending::Reason;
use crate::streams::{is_same_holder, is_stream, rows_since};
use crate::survey::Survey;
use crate::{Error, Pending, Settings};

/// Room for the first records of an append.
const PEEK: u64 = 256 << 10;
/// A longer file is judged once it is archived.
const LONGEST_COUNTED: u64 = 64 << 20;

impl Pending {
    /// How a transcript that has changed, and is not compressed, was last seen.
    fn last_sighting(&self, catalog: &Catalog) -> Result<Option<Sighting>, Error> {
        let found = &self.found;
        let is_transcript =
            matches!(found.agent.layout().role(&found.identity.name), Role::Transcript | Role::Subagent);
        if self.reason != Reason::Changed || !is_transcript || found.identity.compressed {
            return Ok(None);
        }
        let mut places = catalog.file(&file_key(found))?.places.into_iter();
        Ok(places.find(|place| place.path() == found.path).map(|place| place.sighting))
    }

    fn parser(&self) -> Parser {
        Parser::for_file(self.found.agent, &self.found.identity.name).with_detail(Detail::Conversation)
    }

    fn parse(
        &self,
        mut parser: Parser,
        start: u64,
        length: u64,
        visit: &mut dyn FnMut(Event),
    ) -> Option<Parser> {
        let mut file = open_regular(&self.found.path).ok()?;
        file.seek(SeekFrom::Start(start)).ok()?;
        parser.feed(BufReader::new(file.take(length)), u64::MAX, visit).ok()?;
        Some(parser)
    }

    /// A time by which the file had changed.
    pub(crate) fn changed_by(&self, catalog: &Catalog) -> Result<SystemTime, Error> {
        let metadata = &self.found.metadata;
        let at = |millis: i64| UNIX_EPOCH + Duration::from_millis(millis.try_into().unwrap_or(0));
        if let Some(stream) = &self.found.stream {
            return Ok(at(stream.updated));
        }
        // A file that is written all the time has fresh times, however long it has gone unarchived.
        let created = if self.reason == Reason::New { metadata.created().ok() } else { None };
        let is_appended_to = |last: &Sighting| last.stamp.inode == Stamp::from(metadata).inode;
        let first_record = self.last_sighting(catalog)?.filter(is_appended_to).and_then(|last| {
            let parser = self.parse(self.parser(), last.size, PEEK, &mut drop)?;
            Some(at(parser.summary().started?.as_millisecond().max(last.at.0)))
        });
        let times = metadata.modified().into_iter().chain(created).chain(first_record);
        Ok(times.fold(at(metadata.ctime().saturating_mul(1000)), SystemTime::min))
    }

    /// Whether the last chunk that was archived is still at its place, as it is after an append.
    fn has_grown_from(&self, catalog: &Catalog, last: &Sighting) -> Result<bool, Error> {
        let Some(extent) = catalog.extents_until(last.version, last.size, 1)?.pop() else { return Ok(true) };
        let mut bytes = vec![0; extent.chunk.length as usize];
        let read =
            open_regular(&self.found.path).and_then(|file| file.read_exact_at(&mut bytes, extent.start()));
        Ok(read.is_ok() && self.found.metadata.len() > last.size && Chunk::of(&bytes) == extent.chunk)
    }

    /// `None` if that cannot be told.
    fn has_lost_rows(&self, settings: &Settings, catalog: &Catalog, file: &ArchivedFile) -> Option<bool> {
        let place = file.places.iter().rfind(|place| place.path() == self.found.path).or(file.last_place())?;
        let Sighting { version, size, .. } = place.sighting;
        let unpacker = Unpacker::new(&Store::open(&settings.archive).ok()?);
        let mut inventory = Inventory::read(&mut Content::new(catalog, unpacker, version, 0..size)).ok()?;
        let circumstances =
            Circumstances { may_wait: false, is_same_holder: is_same_holder(place, &self.found) };
        rows_since(&self.found, &mut inventory, circumstances).ok()?;
        Some(inventory.has_lost_rows())
    }

    /// Whether the client would open this file in place of the archived one, which has the same id.
    fn hides(&self, file: &IndexedFile) -> bool {
        if self.found.agent.description().renewal.is_none() {
            return false;
        }
        self.parse(self.parser(), 0, LONGEST_COUNTED, &mut drop).is_some_and(|parser| {
            let last_turn = parser.summary().last_turn.map(|time| Millis(time.as_millisecond()));
            file.is_hidden_by(parser.standing(), &self.found.relative, last_turn)
        })
    }

    /// What the file means for its session's state. `None` if it changes nothing.
    fn as_source(&self, settings: &Settings, index: &Index) -> Result<Option<Source>, Error> {
        let (found, catalog) = (&self.found, index.catalog());
        if !matches!(found.agent.layout().role(&found.identity.name), Role::Transcript | Role::Subagent) {
            return Ok(None);
        }
        let file = catalog.file(&file_key(found))?;
        let is_elsewhere_too =
            file.usable_places().any(|it| it.path() != found.path && !is_missing(&it.path()));
        if file.versions.is_empty() {
            return Ok(None);
        }
        if is_elsewhere_too {
            return Ok(if self.hides(&index.with_readings(file)?) { Some(Source::Buried) } else { None });
        }
        if found.stream.is_some() {
            return Ok(match self.has_lost_rows(settings, catalog, &file) {
                Some(true) => Some(Source::Buried),
                _ if self.reason == Reason::New => Some(Source::Unread),
                _ => None,
            });
        }
        if let Some(last) = self.last_sighting(catalog)?
            && self.has_grown_from(catalog, &last)?
        {
            // A client that needs its transcripts renewed is one that replays them, in which a record can bury others.
            let parser =
                if found.agent.description().renewal.is_some() { index.parser(last.version)? } else { None };
            let grown = parser.and_then(|it| self.parse(it.clone(), it.offset(), LONGEST_COUNTED, &mut drop));
            let hides_turns = grown.is_some_and(|it| it.standing().hides_turns);
            return Ok(if hides_turns { Some(Source::Buried) } else { None });
        }
        let length = found.metadata.len();
        if found.identity.compressed || length > LONGEST_COUNTED {
            return Ok(Some(Source::Unread));
        }
        let mut turns = Turns::default();
        let mut count = |event: Event| event.turn_digest().into_iter().for_each(|digest| turns.add(digest));
        let parser = self.parse(self.parser(), 0, length, &mut count);
        Ok(Some(parser.map_or(Source::Unread, |parser| Source::Holds(turns, parser.standing()))))
    }
}

/// By file, what has become of the transcripts that have come, gone or changed since the last capture.
pub(crate) type Sources = HashMap<FileKey, Source>;

impl Survey {
    pub(crate) fn sources(&self, settings: &Settings, index: &Index) -> Result<Sources, Error> {
        let catalog = index.catalog();
        let mut sources = Sources::new();
        let missing: HashSet<PathBuf> = self.missing.iter().map(|(root, path)| root.join(path)).collect();
        let is_there = |place: &&Place| {
            !missing.contains(&place.path())
                && (is_stream(&place.sighting.path) || !is_missing(&place.path()))
        };
        for (root, path) in &self.missing {
            let Some(key) = catalog.file_at(root, path)? else { continue };
            let file = catalog.file(&key)?;
            let left: Vec<_> =
                file.usable_places().filter(is_there).map(|place| place.sighting.version).collect();
            let source = match left.last() {
                Some(&last) => Source::Holds(index.turns_in(&left)?, index.reading(last)?.standing),
                None => Source::Gone,
            };
            sources.insert(key, source);
        }
        for pending in
            self.pending.iter().chain(&self.refused).chain(&self.unclaimed).filter(|it| !it.is_recheck())
        {
            let found = &pending.found;
            if found.agent.layout().proper_path(&found.relative).is_none()
                && let Some(source) = pending.as_source(settings, index)?
            {
                sources.insert(file_key(found), source);
            }
        }
        Ok(sources)
    }
}
