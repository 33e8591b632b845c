//! A session in a client's database is archived as a stream of its rows.
//!
//! The stamp of a stream has its length, its close mark as the mtime, its quick mark as the ctime, and its database
//! as the inode.

use std::collections::HashMap;
use std::fs::Metadata;
use std::io::{self, Read, Seek};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::UNIX_EPOCH;

use xscript_agents::{Circumstances, Found, Inventory, Root, STREAMS};
use xscript_catalog::Place;
use xscript_store::Stamp;

const MOST_IN_MEMORY: usize = 8 << 20;

/// Changes whenever a session in a root's databases does.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Signature(Vec<Stamp>);

impl Signature {
    /// Takes a few system calls.
    pub fn of(root: &Root) -> Signature {
        let Some(database) = root.agent.description().database else { return Signature::default() };
        let signals = database.holders(&root.path).into_iter().flat_map(|holder| database.signals(&holder));
        // Merely reading a database can make an empty log, and change the ctime of one.
        let written =
            signals.filter_map(|path| path.metadata().ok()).filter(|it| it.is_dir() || it.len() > 0);
        Signature(written.map(|metadata| Stamp { ctime: 0, ..Stamp::from(&metadata) }).collect())
    }
}

/// For each root, its signature when every row was last found to be archived.
#[derive(Default)]
pub(crate) struct Settled(pub(crate) Mutex<HashMap<PathBuf, Signature>>);

/// Tells a database from one that was made in its place, which may well get the same inode.
pub(crate) fn identity_of(holder: &Metadata) -> i64 {
    let born = holder.created().ok().and_then(|time| time.duration_since(UNIX_EPOCH).ok());
    holder.ino().cast_signed() ^ born.map_or(0, |born| born.as_nanos() as i64)
}

pub(crate) fn is_stream(path: impl AsRef<Path>) -> bool {
    path.as_ref().starts_with(STREAMS)
}

/// Whether a session has been in the same database since it was seen at this place.
pub(crate) fn is_same_holder(place: &Place, found: &Found) -> bool {
    place.gone.is_none() && place.sighting.stamp.inode == identity_of(&found.metadata)
}

/// The lines that a stream would gain, for a look that archives nothing.
pub(crate) fn rows_since(
    found: &Found,
    inventory: &mut Inventory,
    circumstances: Circumstances,
) -> io::Result<impl Read + use<>> {
    let mut lines = tempfile::spooled_tempfile(MOST_IN_MEMORY);
    if let Some((database, stream)) = found.agent.description().database.zip(found.stream.as_deref()) {
        database.write_changes(stream, inventory, circumstances, &mut lines)?;
    }
    lines.rewind()?;
    Ok(lines)
}
