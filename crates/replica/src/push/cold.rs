//! Packs that a bucket's lifecycle rule has moved to a storage class that cannot be read.

use std::collections::HashSet;
use std::path::PathBuf;

use xscript_catalog::{Extent, Version};
use xscript_store::{Chunk, Hash, Store};

use super::uploader::Uploader;
use crate::Error;
use crate::agreement::Local;

/// An empty file, which keeps every later push from trying the pack again.
pub(super) fn mark_path(cache: &Store, pack: Hash) -> PathBuf {
    cache.path().with_file_name(format!("cold-{pack}"))
}

/// Sends again those of the `wanted` chunks that the archive has. It may have cut its files differently since, so
/// each is looked for by its place in a file.
pub(super) fn send_from_archive(uploader: &mut Uploader<'_>, mut wanted: HashSet<Hash>) -> Result<(), Error> {
    if wanted.is_empty() {
        return Ok(());
    }
    let mirror = uploader.mirror.catalog.connect_again()?;
    for key in mirror.file_keys_by_pack()? {
        let own = uploader.local.archive.catalog().file(&key)?.versions;
        for theirs in mirror.file(&key)?.versions {
            for extent in mirror.extents_not_in(theirs.info.id, None) {
                let extent = extent?;
                if wanted.contains(&extent.chunk.hash)
                    && let Some(bytes) = find(&mut uploader.local, &own, extent)?
                {
                    uploader.add_chunk(extent.chunk, &bytes)?;
                    wanted.remove(&extent.chunk.hash);
                }
            }
        }
    }
    Ok(())
}

fn find(local: &mut Local<'_>, versions: &[Version], extent: Extent) -> Result<Option<Vec<u8>>, Error> {
    for version in versions.iter().filter(|version| version.info.size >= extent.stop) {
        if let Some(bytes) = local.read(version.info.id, extent.start()..extent.stop)?
            && Chunk::of(&bytes) == extent.chunk
        {
            return Ok(Some(bytes));
        }
    }
    Ok(None)
}
