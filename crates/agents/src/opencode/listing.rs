//! Lists OpenCode's sessions: one stream for each session of each database.

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};

use super::paths::is_id;
use super::sqlite::{self, Reader};
use super::storage;
use crate::{Database, Listing, Stream};

type Streams = BTreeMap<String, Stream>;

fn add_database(streams: &mut Streams, root: &Path, database: &Path, in_files: &Streams) -> io::Result<()> {
    let name = database.file_stem().and_then(|name| name.to_str());
    let channel = name.filter(|name| database != root && *name != "opencode");
    let reader = Reader::open(database)?;
    for form in reader.forms() {
        for mut stream in reader.sessions(form, channel)? {
            if let Some(older) = streams.get(&stream.id).or(in_files.get(&stream.id)) {
                stream.holders.extend(older.holders.iter().filter(|holder| *holder != database).cloned());
                stream.updated = stream.updated.max(older.updated);
                stream.quick_mark ^= older.quick_mark / 2;
            }
            stream.holders.push(database.to_owned());
            streams.insert(stream.id.clone(), stream);
        }
    }
    reader.check_schema()
}

impl Database {
    /// The folder of files, if there is one, before the databases.
    pub fn holders(&self, root: &Path) -> Vec<PathBuf> {
        storage::folder(root).into_iter().chain(sqlite::databases(root)).collect()
    }

    /// Every session, without reading its rows.
    pub fn list(&self, root: &Path) -> Listing {
        let holders = self.holders(root);
        let has_database = holders.iter().any(|holder| !holder.is_dir());
        let mut listing = Listing::default();
        let mut in_files = Streams::new();
        let mut by_id: BTreeMap<String, Vec<Stream>> = BTreeMap::new();
        for holder in holders {
            let mut streams = Streams::new();
            let added = match holder.is_dir() {
                true => storage::sessions(&holder, has_database)
                    .map(|all| in_files.extend(all.into_iter().map(|it| (it.id.clone(), it)))),
                false => add_database(&mut streams, root, &holder, &in_files),
            };
            listing.unreadable.extend(added.err().map(|error| (holder, error)));
            streams.into_iter().for_each(|(id, stream)| by_id.entry(id).or_default().push(stream));
        }
        for (id, stream) in in_files {
            by_id.entry(id).or_insert_with(|| vec![stream]);
        }
        for (_, streams) in by_id.into_iter().filter(|(id, _)| is_id(id)) {
            let paths: Vec<PathBuf> = streams.iter().map(|stream| stream.relative.clone()).collect();
            for mut stream in streams {
                stream.others.extend(paths.iter().filter(|path| **path != stream.relative).cloned());
                listing.streams.push(stream);
            }
        }
        listing
    }
}
