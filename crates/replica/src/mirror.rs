//! A local catalog of one machine's folder: its journal's records, and which pack holds which chunk.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xscript_archive::Archive;
use xscript_catalog::{Catalog, Writer};
use xscript_index::SessionKey;
use xscript_store::{Context, Hash, ObjectId, Position, Record, Store, Tombstone, VersionId};

use crate::connection::Connection;
use crate::layout::{Contents, PieceId, is_folder_name, pack_path};
use crate::piece::Piece;
use crate::{Error, Remote};

const PROGRESS: &str = "mirrored";

/// How much of the folder the catalog describes. It is committed with what it describes.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Progress {
    pub machine: String,
    /// The pieces applied, in order, with their sizes.
    pub applied: Vec<(PieceId, u64)>,
    pub since: u32,
    /// Packs that the journal names and the folder lacked. They may yet arrive, as in a synced folder.
    pub absent: Vec<(Hash, u64)>,
    /// Whether the folder has neither lost nor forgotten anything since a push from here last looked at all of it.
    #[serde(default)]
    pub has_only_grown: bool,
    /// Of this machine's own folder.
    pub baseline: Option<Baseline>,
}

/// How things stood after the last push, if that left nothing wrong.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Baseline {
    /// The archive's journal has been sent up to here.
    pub position: Position,
    /// Except these, which another machine has forgotten.
    pub withheld: Vec<i64>,
    pub other_folders: Vec<String>,
    pub objects: usize,
    /// The number of the next piece when everything was last compared.
    pub compared_at: u32,
}

pub(crate) struct Mirror {
    pub folder: String,
    pub catalog: Catalog,
    pub progress: Progress,
    pub contents: Contents,
    pub journal_damage: Vec<String>,
    pub pack_damage: Vec<String>,
    /// Whether a tombstone was applied since the file was last rewritten.
    has_forgotten: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Holder {
    /// Its name below `machines/`.
    pub folder: String,
    pub machine: String,
    pub sessions: usize,
}

fn cached_folders(cache_folder: &Path) -> impl Iterator<Item = (String, PathBuf)> {
    let entries = std::fs::read_dir(cache_folder).into_iter().flatten().flatten();
    entries.filter_map(|it| {
        Some((it.file_name().into_string().ok().filter(|name| is_folder_name(name))?, it.path()))
    })
}

impl Mirror {
    pub(crate) fn remove_all_but(cache: &Store, stays: impl Fn(&str) -> bool) -> Result<(), Error> {
        let cache_folder = cache.path().with_file_name("");
        let mut doomed = cached_folders(&cache_folder).filter(|(name, _)| !stays(name));
        Ok(doomed.try_for_each(|(_, path)| std::fs::remove_dir_all(&path).cannot("remove", &path))?)
    }

    fn cached(cache: &Store, folder: &str) -> Result<Mirror, Error> {
        let path = cache.path().with_file_name(folder);
        xscript_store::durable::create_folder(&path)?;
        let catalog = Catalog::open(&path, &cache.lock_commits()?)?;
        let json: String = catalog.database().meta(PROGRESS)?.unwrap_or_default();
        let progress = serde_json::from_str(&json).unwrap_or_default();
        let (contents, journal_damage, pack_damage) = Default::default();
        let folder = folder.to_owned();
        Ok(Mirror { folder, catalog, progress, contents, journal_damage, pack_damage, has_forgotten: false })
    }

    /// Goes on from the cache if that opens and still fits the folder, and else reads the whole journal.
    pub(crate) fn current(cache: &Store, connection: &Connection, folder: &str) -> Result<Mirror, Error> {
        let attempt = || {
            let mut mirror = Mirror::cached(cache, folder)?;
            mirror.contents = connection.listing.folders.get(folder).cloned().unwrap_or_default();
            Ok((mirror.catch_up(connection)?, mirror))
        };
        match attempt() {
            Ok((true, mirror)) => return Ok(mirror),
            Ok(outdated) => drop(outdated),
            Err(Error::Archive(error)) if error.needs_rebuild() => {}
            Err(error) => return Err(error),
        }
        Mirror::remove_all_but(cache, |name| name != folder)?;
        attempt().map(|(_, mirror)| mirror)
    }

    /// Reads all of its file, and starts afresh if that is corrupt.
    pub(crate) fn check(&mut self, cache: &Store, connection: &Connection) -> Result<(), Error> {
        match self.catalog.database().check().map_err(Error::from) {
            Err(Error::Archive(error)) if error.needs_rebuild() => {
                Mirror::remove_all_but(cache, |name| name != self.folder)?;
                *self = Mirror::current(cache, connection, &self.folder)?;
                Ok(())
            }
            checked => checked,
        }
    }

    /// False if the folder has changed other than by growing.
    fn catch_up(&mut self, connection: &Connection) -> Result<bool, Error> {
        let (Contents { pieces, packs }, Progress { applied, absent, .. }) = (&self.contents, &self.progress);
        if applied.iter().any(|(id, size)| pieces.get(id) != Some(size))
            || absent.iter().any(|(name, size)| packs.get(name) == Some(size))
        {
            return Ok(false);
        }
        let mut unread = pieces.clone();
        applied.iter().for_each(|(id, _)| _ = unread.remove(id));
        let mut damaged = BTreeMap::new();
        let mut changed = BTreeSet::new();
        for (id, size) in unread {
            let path = id.path(&self.folder);
            let piece = connection.fetch(&path)?.and_then(|plain| Piece::decode(&plain));
            match piece.filter(|it| it.header.path == path) {
                Some(_) if self.progress.applied.last().is_some_and(|(last, _)| *last > id) => {
                    return Ok(false);
                }
                Some(piece) => {
                    changed.extend(piece.records.iter().filter_map(Record::version));
                    self.apply(id, size, &piece)?;
                }
                None => _ = damaged.insert(id, format!("{path} is damaged or foreign")),
            }
        }
        self.erase_forgotten()?;
        let since = self.progress.since;
        self.journal_damage
            .extend(damaged.into_iter().filter(|(id, _)| id.number >= since).map(|(_, fault)| fault));
        let mut expected = since;
        for id in self.contents.pieces.keys().filter(|id| id.number >= since) {
            if id.number > expected {
                self.journal_damage.push(format!("the piece before {} is missing", id.path(&self.folder)));
            }
            expected = id.number + 1;
        }
        let packs = self.catalog.objects()?.into_iter().map(|it| (it.id.hash(), it.bytes));
        let absent: Vec<_> =
            packs.filter(|(name, size)| self.contents.packs.get(name) != Some(size)).collect();
        if absent.is_empty() {
            self.assess_damage(changed)?;
        } else {
            self.do_without(absent)?;
        }
        Ok(true)
    }

    /// Brings the list of damaged versions up to date, after records of these versions were applied.
    pub(crate) fn assess_damage(&self, changed: impl IntoIterator<Item = VersionId>) -> Result<(), Error> {
        let is_sound = self.catalog.damaged_versions()?.is_empty();
        for version in changed {
            let size = self.catalog.size_of(version)?.unwrap_or(0);
            let is_held = |hash| Ok(!self.catalog.objects_holding(hash)?.is_empty());
            if !is_sound || self.reach(version, is_held)? < size {
                return Ok(self.catalog.write(|writer| writer.assess_damage())?);
            }
        }
        Ok(())
    }

    /// How far chunks that are held cover a version without a hole.
    pub(crate) fn reach(
        &self,
        version: VersionId,
        is_held: impl Fn(Hash) -> Result<bool, Error>,
    ) -> Result<u64, Error> {
        let mut reach = 0;
        for extent in self.catalog.extents_not_in(version, None) {
            let extent = extent?;
            if extent.start() != reach || !is_held(extent.chunk.hash)? {
                break;
            }
            reach = extent.stop;
        }
        Ok(reach)
    }

    pub(crate) fn save_progress(&self) -> Result<(), Error> {
        Ok(self.catalog.write(|writer| self.progress.save(writer))?)
    }

    pub(crate) fn next_number(&self) -> u32 {
        let after_last = self.contents.pieces.last_key_value().map_or(0, |(id, _)| id.number + 1);
        after_last.max(self.progress.since)
    }

    /// Stops relying on packs that are gone or damaged.
    pub(crate) fn do_without(&mut self, packs: Vec<(Hash, u64)>) -> Result<(), Error> {
        let mut held = Vec::new();
        for &(name, _) in &packs {
            held.push((name, self.catalog.members(ObjectId::Pack(name))?));
        }
        self.progress.absent.extend(&packs);
        self.progress.has_only_grown = false;
        self.catalog.write(|writer| {
            packs.iter().try_for_each(|(name, _)| writer.remove_object(ObjectId::Pack(*name)))?;
            writer.assess_damage()?;
            self.progress.save(writer)
        })?;
        // A pack whose chunks were copied to another is not missed.
        for (name, chunks) in held {
            for hash in chunks {
                if self.catalog.is_referenced(hash)? && self.catalog.objects_holding(hash)?.is_empty() {
                    self.pack_damage.push(format!("{} is missing or damaged", pack_path(&self.folder, name)));
                    break;
                }
            }
        }
        Ok(())
    }

    pub(crate) fn apply(
        &mut self,
        id: PieceId,
        size: u64,
        Piece { header, records }: &Piece,
    ) -> Result<(), Error> {
        let forgets = records.iter().any(|record| matches!(record, Record::Forgotten(_)));
        self.has_forgotten |= forgets;
        self.progress.has_only_grown &= !forgets;
        self.progress.applied.push((id, size));
        self.progress.since = self.progress.since.max(header.since);
        self.progress.machine.clone_from(&header.machine);
        self.catalog.write(|writer| {
            header.packs.iter().try_for_each(|pack| {
                writer.add_object(ObjectId::Pack(pack.name), pack.bytes, &pack.chunks)
            })?;
            records.iter().try_for_each(|record: &Record| writer.apply(record))?;
            self.progress.save(writer)
        })?;
        Ok(())
    }

    /// The paths of what is forgotten would stay in the file's free space. This waits for any reader of the catalog.
    pub(crate) fn erase_forgotten(&mut self) -> Result<(), Error> {
        if std::mem::take(&mut self.has_forgotten) {
            self.catalog.database().batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")?;
        }
        Ok(())
    }

    pub(crate) fn damage(&self) -> impl Iterator<Item = String> {
        self.journal_damage.iter().chain(&self.pack_damage).cloned()
    }

    pub(crate) fn holder_of(&self, forgotten: &[Tombstone]) -> Result<Option<Holder>, Error> {
        let mut sessions = 0;
        for tombstone in forgotten {
            if let Tombstone::Session { agent, session } = tombstone {
                sessions += usize::from(!self.catalog.files_of(agent, session)?.is_empty());
            }
        }
        Ok((sessions > 0).then(|| Holder {
            folder: self.folder.clone(),
            machine: self.progress.machine.clone(),
            sessions,
        }))
    }
}

impl Progress {
    fn save(&self, writer: &Writer<'_>) -> Result<(), xscript_catalog::Error> {
        writer.database().set_meta(PROGRESS, Some(serde_json::to_string(self).unwrap_or_default()))
    }
}

impl Remote {
    /// The other machines' folders that held one of these sessions, as of the last push or pull.
    pub fn holders(&self, archive: &Archive, sessions: &BTreeSet<SessionKey>) -> Result<Vec<Holder>, Error> {
        let folder = self.cache_folder(&archive.settings().archive);
        let tombstone =
            |key: &SessionKey| Tombstone::Session { agent: key.agent.name().into(), session: key.id.clone() };
        let forgotten: Vec<Tombstone> = sessions.iter().map(tombstone).collect();
        let own = crate::machine::folder_name(archive.store())?;
        let mut holders = Vec::new();
        for (name, _) in cached_folders(&folder).filter(|(name, _)| *name != own) {
            holders.extend(Mirror::cached(&Store::create(&folder)?, &name)?.holder_of(&forgotten)?);
        }
        Ok(holders)
    }
}
