//! What can be told of a change that is not archived yet, by looking at the file.

use std::io::{BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use xscript_agents::{Detail, Event, Parser, Role, Summary, open_regular};
use xscript_catalog::Catalog;
use xscript_index::{Source, Turns};
use xscript_store::{Chunk, Sighting, Stamp};

use crate::capture::file_key;
use crate::survey::{Reason, is_missing};
use crate::{Error, Pending};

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

    fn parse(&self, start: u64, length: u64, visit: &mut dyn FnMut(Event)) -> Option<Summary> {
        let mut file = open_regular(&self.found.path).ok()?;
        file.seek(SeekFrom::Start(start)).ok()?;
        let mut parser =
            Parser::for_file(self.found.agent, &self.found.identity.name).with_detail(Detail::Conversation);
        parser.feed(BufReader::new(file.take(length)), u64::MAX, visit).ok()?;
        Some(parser.summary().clone())
    }

    /// A time by which the file had changed.
    pub(crate) fn changed_by(&self, catalog: &Catalog) -> Result<SystemTime, Error> {
        let metadata = &self.found.metadata;
        let at = |millis: i64| UNIX_EPOCH + Duration::from_millis(millis.try_into().unwrap_or(0));
        if let Some(stream) = &self.found.stream {
            return Ok(at(stream.updated));
        }
        // A file that is written all the time has fresh times, however long it has gone unarchived.
        let created = metadata.created().ok().filter(|_| self.reason == Reason::New);
        let is_appended_to = |last: &Sighting| last.stamp.inode == Stamp::from(metadata).inode;
        let first_record = self.last_sighting(catalog)?.filter(is_appended_to).and_then(|last| {
            Some(at(self.parse(last.size, PEEK, &mut drop)?.started?.as_millisecond().max(last.at.0)))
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

    /// What the file means for its session's state. `None` if it changes nothing.
    pub(crate) fn as_source(&self, catalog: &Catalog) -> Result<Option<Source>, Error> {
        let found = &self.found;
        if !matches!(found.agent.layout().role(&found.identity.name), Role::Transcript | Role::Subagent) {
            return Ok(None);
        }
        let file = catalog.file(&file_key(found))?;
        let is_elsewhere_too =
            file.usable_places().any(|it| it.path() != found.path && !is_missing(&it.path()));
        if file.versions.is_empty() || is_elsewhere_too {
            return Ok(None);
        }
        if found.stream.is_some() {
            return Ok((self.reason == Reason::New).then_some(Source::Unread));
        }
        if let Some(last) = self.last_sighting(catalog)?
            && self.has_grown_from(catalog, &last)?
        {
            return Ok(None);
        }
        let length = found.metadata.len();
        if found.identity.compressed || length > LONGEST_COUNTED {
            return Ok(Some(Source::Unread));
        }
        let mut turns = Turns::default();
        let parsed =
            self.parse(0, length, &mut |event| event.turn_digest().into_iter().for_each(|it| turns.add(it)));
        Ok(Some(if parsed.is_some() { Source::Holds(turns) } else { Source::Unread }))
    }
}
