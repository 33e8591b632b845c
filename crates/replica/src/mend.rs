//! Mends damaged versions from the copies on a remote.

use std::collections::BTreeMap;
use std::os::unix::fs::FileExt;

use tempfile::NamedTempFile;
use xscript_archive::{Archive, Intake, Monitor, Task};
use xscript_store::{Context, Store, VersionId};

use crate::courier::Courier;
use crate::mirror::Mirror;
use crate::visit::{Purpose, Visit};
use crate::{Error, Remote};

/// A folder's version as a plain file, up to the first byte that is missing.
fn download(
    mirror: &Mirror,
    version: VersionId,
    courier: &mut Courier<'_>,
    cache: &Store,
) -> Result<NamedTempFile, Error> {
    let (mut by_pack, mut sound) = (BTreeMap::<_, Vec<_>>::new(), 0);
    for extent in mirror.catalog.extents_not_in(version, None) {
        let extent = extent?;
        let Some(&pack) =
            mirror.catalog.objects_holding(extent.chunk.hash)?.first().filter(|_| extent.start() == sound)
        else {
            break;
        };
        by_pack.entry(pack).or_default().push(extent);
        sound = extent.stop;
    }
    cache.need_room(sound)?;
    let copy = cache.temporary()?;
    for (pack, extent) in
        by_pack.iter().flat_map(|(pack, extents)| extents.iter().map(|extent| (*pack, extent)))
    {
        match courier.read(mirror, pack, extent.chunk.hash)? {
            Some(bytes) => copy.as_file().write_all_at(bytes, extent.start()).cannot("write", copy.path())?,
            None => sound = sound.min(extent.start()),
        }
    }
    copy.as_file().set_len(sound).cannot("write", copy.path())?;
    Ok(copy)
}

impl Remote {
    /// Stores again whatever the archive's damaged versions lack and the remote has.
    pub fn mend(&self, archive: &Archive, monitor: &dyn Monitor) -> Result<(), Error> {
        let (cache, _lock) = self.claim_cache(archive.settings())?;
        let Visit { connection, mirrors } = self.visit(&cache, Purpose::Read)?;
        let (intake, catalog) = (Intake::begin(archive)?, archive.catalog());
        for mirror in &mirrors {
            let (damaged, mut courier) = (archive.known_damage()?.damaged, Courier::new(&connection, &cache));
            let keys = mirror.catalog.file_keys_by_pack()?.into_iter().filter(|key| damaged.contains(key));
            let files: Vec<_> = keys.map(|key| mirror.catalog.file(&key)).collect::<Result<_, _>>()?;
            let versions = || files.iter().flat_map(|file| &file.versions).map(|version| &version.info);
            monitor.begin(Task::Pulling, versions().map(|info| info.size).sum());
            for info in versions() {
                intake.mend(&info.file, download(mirror, info.id, &mut courier, &cache)?.path())?;
                monitor.advance(info.size);
            }
            catalog.write(|writer| writer.assess_damage())?;
        }
        drop(intake);
        Ok(xscript_archive::index_if_possible(archive, monitor)?)
    }
}
