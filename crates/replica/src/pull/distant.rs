//! Lets the gate read what a folder holds before any of it is stored.

use std::cell::RefCell;
use std::io::{self, Read};

use xscript_archive::Distant;
use xscript_catalog::Catalog;
use xscript_store::{VersionId, VersionInfo};

use crate::Error;
use crate::courier::Courier;
use crate::mirror::Mirror;

pub(super) struct Reader<'a, 'b> {
    mirror: &'a Mirror,
    courier: RefCell<&'a mut Courier<'b>>,
    /// What the gate has said is of no worth after this.
    failure: RefCell<Option<Error>>,
}

impl<'a, 'b> Reader<'a, 'b> {
    pub(super) fn new(mirror: &'a Mirror, courier: &'a mut Courier<'b>) -> Reader<'a, 'b> {
        Reader { mirror, courier: RefCell::new(courier), failure: RefCell::new(None) }
    }

    pub(super) fn finish(self) -> Result<(), Error> {
        self.failure.into_inner().map_or(Ok(()), Err)
    }

    /// From `offset` to the end of its chunk. Empty at the end, and at damage.
    fn bytes_at(&self, version: VersionId, offset: u64) -> Result<Vec<u8>, Error> {
        let extent = self.mirror.catalog.extents(version, offset, 1)?.pop();
        let Some(extent) = extent.filter(|extent| extent.start() <= offset) else { return Ok(Vec::new()) };
        for pack in self.mirror.catalog.objects_holding(extent.chunk.hash)? {
            if let Some(bytes) = self.courier.borrow_mut().read(self.mirror, pack, extent.chunk.hash)? {
                return Ok(bytes.get((offset - extent.start()) as usize..).unwrap_or_default().to_vec());
            }
        }
        Ok(Vec::new())
    }
}

struct Bytes<'r, 'a, 'b> {
    reader: &'r Reader<'a, 'b>,
    version: VersionId,
    offset: u64,
    chunk: io::Cursor<Vec<u8>>,
}

impl Read for Bytes<'_, '_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let has_failed = self.reader.failure.borrow().is_some();
        if self.chunk.position() == self.chunk.get_ref().len() as u64 && !has_failed {
            let bytes = self.reader.bytes_at(self.version, self.offset).unwrap_or_else(|error| {
                self.reader.failure.replace(Some(error));
                Vec::new()
            });
            self.offset += bytes.len() as u64;
            self.chunk = io::Cursor::new(bytes);
        }
        self.chunk.read(buffer)
    }
}

impl Distant for Reader<'_, '_> {
    fn catalog(&self) -> &Catalog {
        &self.mirror.catalog
    }

    fn read(&self, version: &VersionInfo) -> Box<dyn Read + '_> {
        Box::new(Bytes { reader: self, version: version.id, offset: 0, chunk: io::Cursor::default() })
    }
}
