//! Writes to this machine's folder: a pack first, then the piece of journal that names it.

use xscript_archive::{Archive, Monitor};
use xscript_store::{Chunk, Context, Hash, Packing, Record, Stage, Store, VersionId};

use crate::Error;
use crate::agreement::Local;
use crate::connection::Connection;
use crate::layout::{PieceId, pack_path};
use crate::mirror::Mirror;
use crate::piece::{Header, Pack, Piece};

/// These keep a piece to a few megabytes.
const MOST_RECORDS: usize = 2048;
const MOST_DECLARED_CHUNKS: usize = 32 << 10;

pub(super) struct Uploader<'a> {
    pub connection: &'a Connection,
    pub cache: &'a Store,
    pub mirror: &'a mut Mirror,
    pub local: Local<'a>,
    pub monitor: &'a dyn Monitor,
    pub sent_bytes: u64,
    pub removed: u64,
    stage: Stage,
    packs: Vec<Pack>,
    records: Vec<Record>,
}

impl<'a> Uploader<'a> {
    pub fn new(
        connection: &'a Connection,
        cache: &'a Store,
        mirror: &'a mut Mirror,
        archive: &'a Archive,
        monitor: &'a dyn Monitor,
    ) -> Uploader<'a> {
        let (stage, packs, records) = (Stage::without_parity(cache), Vec::new(), Vec::new());
        let local = Local::new(archive);
        Uploader {
            connection,
            cache,
            mirror,
            local,
            monitor,
            sent_bytes: 0,
            removed: 0,
            stage,
            packs,
            records,
        }
    }

    /// Whether the folder has the chunk, or will have it after the next flush.
    pub fn holds(&self, hash: Hash) -> Result<bool, Error> {
        Ok(self.stage.holds(&hash) || !self.mirror.catalog.objects_holding(hash)?.is_empty())
    }

    pub fn add_chunk(&mut self, chunk: Chunk, bytes: &[u8]) -> Result<(), Error> {
        if !self.stage.fits(bytes.len()) {
            self.flush()?;
        }
        Ok(self.stage.add(chunk, bytes, Packing::Packed)?)
    }

    /// Adds records that will be in one piece together.
    pub fn add_records(&mut self, records: impl IntoIterator<Item = Record>) -> Result<(), Error> {
        self.records.extend(records);
        if self.records.len() >= MOST_RECORDS { self.flush() } else { Ok(()) }
    }

    /// Names again a pack that is there.
    pub fn declare(&mut self, pack: Pack) -> Result<(), Error> {
        self.packs.push(pack);
        let chunks: usize = self.packs.iter().map(|pack| pack.chunks.len()).sum();
        if chunks >= MOST_DECLARED_CHUNKS { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result<(), Error> {
        for staged in self.stage.finish()? {
            let sealed = self.connection.key.encrypt(&staged.read()?)?;
            let name = Hash::of(&sealed);
            let bytes = self.put(&pack_path(&self.mirror.folder, name), sealed)?;
            self.mirror.contents.packs.insert(name, bytes);
            self.packs.push(Pack { name, bytes, chunks: staged.members });
        }
        if self.packs.is_empty() && self.records.is_empty() {
            Ok(())
        } else {
            self.write_piece(self.mirror.progress.since)
        }
    }

    /// Writes what has been added, in a piece which says that those before `since` are not needed.
    pub fn write_piece(&mut self, since: u32) -> Result<(), Error> {
        let id = PieceId { number: self.mirror.next_number(), tag: VersionId::random().0 as u32 };
        let (path, packs) = (id.path(&self.mirror.folder), std::mem::take(&mut self.packs));
        let machine = self.local.archive.settings().machine.clone();
        let header = Header { path: path.clone(), machine, since, packs };
        let piece = Piece { header, records: std::mem::take(&mut self.records) };
        let size = self
            .put(&path, self.connection.key.encrypt(&piece.encode().cannot("compress", path.as_ref())?)?)?;
        self.mirror.contents.pieces.insert(id, size);
        self.mirror.apply(id, size, &piece)
    }

    fn put(&mut self, path: &str, sealed: Vec<u8>) -> Result<u64, Error> {
        let bytes = sealed.len() as u64;
        self.connection.bucket.put(path, sealed)?;
        self.sent_bytes += bytes;
        Ok(bytes)
    }

    pub fn delete(&mut self, path: &str) -> Result<(), Error> {
        self.removed += 1;
        self.connection.bucket.delete(path)
    }
}
