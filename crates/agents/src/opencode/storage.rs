//! Reads sessions from the folder in which early versions kept one JSON file for each row.

use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use super::paths::stream_path;
use super::row::{At, Head, Listed, Snapshot, write_data};
use super::tables::{Form, Holds};
use crate::transcript::digest::Digest;
use crate::transcript::json::{Index, Json};
use crate::transcript::recorder::LONGEST_FOLDER;
use crate::{Stream, open_regular};

pub(super) fn folder(root: &Path) -> Option<PathBuf> {
    let storage = root.join("storage");
    (storage.join("session").is_dir() && storage.join("message").is_dir()).then_some(storage)
}

/// In order of name. A link could lead to credentials, and is left out.
fn children(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let entries = match folder.read_dir() {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => {
            return Ok(Vec::new());
        }
        entries => entries?.collect::<io::Result<Vec<_>>>()?,
    };
    let plain = entries.iter().filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
    let mut paths: Vec<PathBuf> = plain.map(|entry| entry.path()).collect();
    paths.sort();
    Ok(paths)
}

pub(super) fn signals(storage: &Path) -> Vec<PathBuf> {
    let projects = children(&storage.join("session")).unwrap_or_default();
    ["session", "message", "part"].iter().map(|name| storage.join(name)).chain(projects).collect()
}

fn id_of(file: &Path) -> Option<&str> {
    file.file_name()?.to_str()?.strip_suffix(".json")
}

fn row_of(file: &Path) -> io::Result<Vec<u8>> {
    let mut data = Vec::new();
    open_regular(file)?.read_to_end(&mut data)?;
    let mut row = b"{\"data\":".to_vec();
    write_data(&data, &mut row);
    row.push(b'}');
    Ok(row)
}

fn changed_at(path: &Path) -> Option<(i64, i64)> {
    let metadata = path.symlink_metadata().ok().filter(|it| !it.is_symlink())?;
    let millis = metadata.mtime().saturating_mul(1000).saturating_add(metadata.mtime_nsec() / 1_000_000);
    Some((millis, metadata.len().cast_signed()))
}

fn time_in(row: Json, name: &str) -> i64 {
    row.get("data").get("time").get(name).integer().unwrap_or(0)
}

pub(super) fn sessions(storage: &Path, is_outmoded: bool) -> io::Result<Vec<Stream>> {
    let (mut sessions, mut index) = (Vec::new(), Index::default());
    for project in children(&storage.join("session"))? {
        for file in children(&project)? {
            let Some(id) = id_of(&file) else { continue };
            let row = match row_of(&file) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                row => row?,
            };
            let own = index.object(&row).unwrap_or_default();
            let mark = Digest::of(&row).and(format!("{:?}", changed_at(&storage.join("message").join(id))));
            sessions.push(Stream {
                id: id.to_owned(),
                folder: own.get("data").get("directory").bounded(LONGEST_FOLDER),
                parent: own.get("data").get("parentID").label(),
                updated: time_in(own, "updated"),
                quick_mark: (mark.finish() >> 1).cast_signed(),
                relative: stream_path(id, None, is_outmoded),
                holders: vec![storage.to_owned()],
                others: Vec::new(),
            });
        }
    }
    Ok(sessions)
}

pub(super) struct View<'a> {
    pub storage: &'a Path,
    pub session: &'a str,
}

fn listed(holds: Holds, file: PathBuf) -> Option<Listed> {
    let table = Form::Files.table(holds)?;
    let (updated, check) = changed_at(&file)?;
    let head =
        Head { table: table.name.into(), key: id_of(&file)?.into(), updated, check, ..Head::default() };
    Some(Listed { table, head, at: At::File(file), message: None })
}

impl Snapshot for View<'_> {
    fn rows(&self) -> io::Result<Vec<Listed>> {
        let name = format!("{}.json", self.session);
        let mut projects = children(&self.storage.join("session"))?.into_iter();
        let Some(mut own) = projects.find_map(|project| listed(Holds::Session, project.join(&name))) else {
            return Ok(Vec::new());
        };
        let row = self.read(&own)?;
        let time = |name| time_in(Index::default().object(&row).unwrap_or_default(), name);
        let (created, updated) = (time("created"), time("updated"));
        own.head = Head { created, updated, check: i64::from(Digest::of(&row).finish() as u32), ..own.head };
        let mut rows = vec![own];
        for file in children(&self.storage.join("message").join(self.session))? {
            let Some(message) = listed(Holds::Messages, file) else { continue };
            let parts = children(&self.storage.join("part").join(&message.head.key))?;
            rows.push(message);
            rows.extend(parts.into_iter().filter_map(|file| listed(Holds::Parts, file)));
        }
        rows.extend(listed(Holds::Todos, self.storage.join("todo").join(name)));
        Ok(rows)
    }

    fn read(&self, row: &Listed) -> io::Result<Vec<u8>> {
        match &row.at {
            At::File(file) => row_of(file),
            At::Rowid(_) => Err(io::ErrorKind::NotFound.into()),
        }
    }
}
