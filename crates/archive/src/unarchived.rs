//! What can be told of a change that is not archived yet, by looking at the file.

use std::io::{BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use xscript_agents::{Detail, Parser, Role, Summary, open_regular};
use xscript_catalog::Catalog;
use xscript_store::{Sighting, Stamp};

use crate::capture::file_key;
use crate::survey::Reason;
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

    fn summary_of(&self, start: u64, length: u64) -> Option<Summary> {
        let mut file = open_regular(&self.found.path).ok()?;
        file.seek(SeekFrom::Start(start)).ok()?;
        let mut parser = Parser::new(self.found.agent).with_detail(Detail::Conversation);
        parser.feed(BufReader::new(file.take(length)), u64::MAX, &mut drop).ok()?;
        Some(parser.summary().clone())
    }

    /// A time by which the file had changed.
    pub(crate) fn changed_by(&self, catalog: &Catalog) -> Result<SystemTime, Error> {
        let metadata = &self.found.metadata;
        let at = |millis: i64| UNIX_EPOCH + Duration::from_millis(millis.try_into().unwrap_or(0));
        // A file that is written all the time has fresh times, however long it has gone unarchived.
        let created = metadata.created().ok().filter(|_| self.reason == Reason::New);
        let is_appended_to = |last: &Sighting| last.stamp.inode == Stamp::from(metadata).inode;
        let first_record = self.last_sighting(catalog)?.filter(is_appended_to).and_then(|last| {
            Some(at(self.summary_of(last.size, PEEK)?.started?.as_millisecond().max(last.at.0)))
        });
        let times = metadata.modified().into_iter().chain(created).chain(first_record);
        Ok(times.fold(at(metadata.ctime().saturating_mul(1000)), SystemTime::min))
    }

    /// Whether it is a transcript that was cut down to fewer turns than the archive has of it.
    pub(crate) fn has_lost_turns(&self, catalog: &Catalog) -> Result<bool, Error> {
        let length = self.found.metadata.len();
        let Some(last) = self.last_sighting(catalog)?.filter(|last| length < last.size.min(LONGEST_COUNTED))
        else {
            return Ok(false);
        };
        let before = catalog.summary(last.version)?;
        Ok(self.summary_of(0, length).is_some_and(|now| {
            now.human_turns < before.human_turns || now.assistant_turns < before.assistant_turns
        }))
    }
}
