//! Compares a local version with one in a folder, with no download.
//!
//! Equal ids do not prove equal bytes: a copied or rolled-back archive goes on under the ids that it had.

use std::ops::Range;

use xscript_archive::Archive;
use xscript_catalog::Content;
use xscript_store::{Chunk, Unpacker, VersionId, VersionInfo};

use crate::Error;
use crate::mirror::Mirror;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Agreement {
    /// One is the start of the other.
    Same,
    /// As far as the local one can be read.
    SameWhereReadable,
    Different,
}

pub(crate) struct Local<'a> {
    pub archive: &'a Archive,
    unpacker: Unpacker,
}

impl<'a> Local<'a> {
    pub(crate) fn new(archive: &'a Archive) -> Local<'a> {
        Local { archive, unpacker: Unpacker::new(archive.store()) }
    }

    /// Up to a chunk's worth of a version; `None` if that is damaged.
    pub(crate) fn read(&mut self, version: VersionId, range: Range<u64>) -> Result<Option<Vec<u8>>, Error> {
        let (mut content, mut bytes) =
            (Content::new(self.archive.catalog(), &mut self.unpacker, version, range), Vec::new());
        loop {
            match content.next_bytes() {
                Ok([]) => return Ok(Some(bytes)),
                Err(xscript_catalog::Error::Damaged { .. } | xscript_catalog::Error::Forgotten) => {
                    return Ok(None);
                }
                more => bytes.extend_from_slice(more?),
            }
        }
    }

    pub(crate) fn compare(
        &mut self,
        own: &VersionInfo,
        mirror: &Mirror,
        theirs: VersionId,
    ) -> Result<Agreement, Error> {
        let mut agreement = Agreement::Same;
        for extent in mirror.catalog.extents_not_in(theirs, Some((self.archive.catalog(), own.id))) {
            let extent = extent?;
            if extent.start() >= own.size {
                break;
            }
            // Part of a chunk cannot be checked against its hash. Doubt costs only a second version.
            if extent.stop > own.size {
                return Ok(Agreement::Different);
            }
            match self.read(own.id, extent.start()..extent.stop)? {
                None => agreement = Agreement::SameWhereReadable,
                Some(bytes) if Chunk::of(&bytes) != extent.chunk => return Ok(Agreement::Different),
                Some(_) => {}
            }
        }
        Ok(agreement)
    }
}

/// The id under which a version of `folder` is kept here when its own is taken.
pub(crate) fn alias(version: VersionId, folder: &str) -> VersionId {
    version.successor(folder.as_bytes())
}

/// Whether `own` was pulled from `theirs`, and so has the same bytes.
pub(crate) fn is_copy(own: &VersionInfo, mirror: &Mirror, theirs: VersionId) -> bool {
    own.pulled_from.as_ref() == Some(&mirror.folder)
        && [theirs, alias(theirs, &mirror.folder)].contains(&own.id)
}
