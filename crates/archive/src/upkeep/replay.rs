//! A second catalog, straight from the journal.
//!
//! What is deleted and what a checkpoint says are decided from this, so a fault in the everyday catalog can
//! never cost data.

use std::fs::File;

use tempfile::{NamedTempFile, TempPath};
use xscript_catalog::Catalog;
use xscript_store::{Context, Damage, Entry, Lock, Position, Store};

use crate::accounting::Accounts;
use crate::{Archive, Error};

#[derive(Clone, Copy)]
pub(super) enum Reach {
    All,
    /// All, after closing the last segment, so that it can become a checkpoint.
    Sealed,
    Until(Position),
}

/// An empty private file for SQLite, which goes when this is dropped or with the next sweep after a crash.
pub(crate) struct ScratchFile {
    pub(super) path: TempPath,
    _owner: NamedTempFile,
}

impl ScratchFile {
    pub(crate) fn new(store: &Store) -> Result<ScratchFile, Error> {
        let owner = store.temporary()?;
        let path = owner.path().with_added_extension("sqlite");
        File::create_new(&path)
            .and_then(|file| file.set_permissions(owner.as_file().metadata()?.permissions()))
            .cannot("create", &path)?;
        Ok(ScratchFile { path: TempPath::try_from_path(&path).cannot("create", &path)?, _owner: owner })
    }
}

pub(super) struct Replay {
    pub(super) catalog: Catalog,
    pub(super) damage: Vec<Damage>,
    /// The sealed segment that it ends with, if it is to become a checkpoint.
    through: Option<u64>,
    _file: ScratchFile,
}

impl Replay {
    fn apply(
        &mut self,
        read: impl FnOnce(&mut dyn FnMut(Entry) -> Result<(), Error>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.catalog.write(|writer| {
            read(&mut |entry| {
                match entry {
                    Entry::Record(record) => writer.apply(&record)?,
                    Entry::Damage(found) => self.damage.push(found),
                }
                Ok(())
            })
        })
    }

    /// Makes one that reached until `from` into one that is [`Reach::Sealed`], and checks it again.
    pub(super) fn go_on(&mut self, archive: &Archive, from: Position) -> Result<(), Error> {
        let segment = archive.commit()?.seal()?;
        self.through = Some(segment);
        let end = Position { segment, offset: u64::MAX, ..from };
        self.apply(|visit| archive.store.journal().read_between(Some(from), end, visit))?;
        self.expect_sound(archive)
    }

    fn expect_sound(&self, archive: &Archive) -> Result<(), Error> {
        if let Some(damage) = self.damage.first().map(ToString::to_string) {
            archive.catalog.write(|writer| writer.set_journal_damage(Some(&damage)))?;
            return Err(Error::JournalDamaged(damage));
        }
        archive.catalog.write(|writer| accounts(archive, self).record(writer))
    }
}

pub(super) fn replay(archive: &Archive, _upkeep: &Lock, reach: Reach) -> Result<Replay, Error> {
    let through = matches!(reach, Reach::Sealed).then(|| archive.commit()?.seal()).transpose()?;
    let file = ScratchFile::new(archive.workspace())?;
    let catalog = Catalog::scratch(&file.path)?;
    catalog.write(|writer| writer.remember_mentions())?;
    let mut replay = Replay { catalog, damage: Vec::new(), through, _file: file };
    replay.apply(|visit| match reach {
        Reach::Until(end) => archive.store.journal().read_between(None, end, visit),
        Reach::All | Reach::Sealed => archive.store.journal().read(through, visit),
    })?;
    Ok(replay)
}

/// Replays the journal before something is removed. Refuses to go on if it is damaged, and brings the list of
/// packs that it does not account for up to date.
pub(super) fn replay_sound(archive: &Archive, upkeep: &Lock, reach: Reach) -> Result<Replay, Error> {
    // Nothing can be said of an object that has never been read.
    for object in archive.catalog.unread_objects()? {
        archive.store.members(object)?;
    }
    let replay = replay(archive, upkeep, reach)?;
    replay.expect_sound(archive)?;
    Ok(replay)
}

pub(super) fn accounts<'a>(archive: &'a Archive, replay: &'a Replay) -> Accounts<'a> {
    Accounts { store: &archive.store, catalog: &archive.catalog, journal: &replay.catalog }
}

/// Replaces the segments that were replayed with what they come to.
pub(super) fn checkpoint(archive: &Archive, replay: &Replay) -> Result<(), Error> {
    let Some(through) = replay.through else { return Ok(()) };
    for pack in archive.catalog.packs_with_unused_chunks()? {
        accounts(archive, replay).note_released(&archive.commit()?.lock, pack)?;
    }
    let mut checkpoint = archive.store.journal().checkpoint(through)?;
    replay.catalog.export(&mut |record| Ok::<_, Error>(checkpoint.add(&record)?))?;
    checkpoint.commit()?;
    Ok(archive.catalog.write(|writer| writer.set_journal_wear(None))?)
}
