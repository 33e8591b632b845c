//! Looks at an archive's files, and damages them.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use xscript_agents::{Agent, Root};
use xscript_archive::{Archive, Settings};
use xscript_catalog::Content;
use xscript_store::{Hash, Reserve, Unpacker};

use crate::harness::records::{claude_exchange, claude_path, id, noise};
use crate::harness::{Home, tree};

/// A Claude Code session and what its transcript holds.
pub struct Session {
    pub id: String,
    pub path: PathBuf,
    pub text: String,
    minutes: u32,
}

impl Session {
    /// Writes one with about `bytes` that no other session has.
    pub fn new(home: &Home, number: u32, bytes: usize) -> Session {
        let id = id(number);
        let text = claude_exchange(&id, 0, "Begin", &noise(number.into(), bytes));
        Session { path: home.write(claude_path(&id), &text), id, text, minutes: 1 }
    }

    pub fn say(&mut self, reply: &str) {
        let exchange = claude_exchange(&self.id, self.minutes, "Go on", reply);
        crate::harness::append(&self.path, &exchange);
        self.text += &exchange;
        self.minutes += 1;
    }

    pub fn prune(&self) {
        fs::remove_file(&self.path).unwrap();
    }

    #[track_caller]
    pub fn assert_archived(&self, home: &Home) {
        assert!(home.cat(&self.id, None).as_deref() == Some(self.text.as_bytes()), "{} differs", self.id);
    }
}

/// The files in one folder of the store, by name.
pub fn files(home: &Home, folder: &str) -> Vec<PathBuf> {
    let entries = fs::read_dir(home.archive().join("store").join(folder)).into_iter().flatten();
    let mut paths: Vec<_> = entries.map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

pub fn objects(home: &Home) -> Vec<PathBuf> {
    [files(home, "packs"), files(home, "loose")].concat()
}

pub fn store_bytes(home: &Home) -> usize {
    tree(&home.archive().join("store")).values().map(Vec::len).sum()
}

/// Syncs, and returns the one object that this adds.
pub fn sync_one_object(home: &Home) -> PathBuf {
    let before = objects(home);
    home.ok(&["sync"]);
    let mut added: Vec<_> = objects(home).into_iter().filter(|path| !before.contains(path)).collect();
    assert_eq!(added.len(), 1);
    added.remove(0)
}

/// A pack that a capture wrote just before it crashed, of a file that is gone by now.
pub fn orphan(home: &Home) -> PathBuf {
    let before = objects(home);
    let session = Session::new(home, 99, 100);
    for step in 1.. {
        home.command(&["sync"]).env("XSCRIPTD_CRASH_AT", step.to_string()).output().unwrap();
        if objects(home) != before {
            break;
        }
    }
    session.prune();
    objects(home).into_iter().find(|path| !before.contains(path)).unwrap()
}

pub fn edit(path: &Path, change: impl FnOnce(&mut Vec<u8>)) {
    let mut bytes = fs::read(path).unwrap();
    change(&mut bytes);
    fs::write(path, bytes).unwrap();
}

pub fn flip_middle(path: &Path) {
    edit(path, |bytes| {
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
    });
}

/// More than a pack's parity makes up for.
pub fn spoil(path: &Path) {
    edit(path, |bytes| {
        let length = bytes.len();
        bytes[length / 2..].fill(0x55);
    });
}

pub fn cut_in_half(path: &Path) {
    edit(path, |bytes| bytes.truncate(bytes.len() / 2));
}

pub fn delete(path: &Path) {
    fs::remove_file(path).unwrap();
}

pub fn delete_catalog(home: &Home) {
    for suffix in ["", "-wal", "-shm"] {
        _ = fs::remove_file(home.archive().join(format!("catalog.sqlite{suffix}")));
    }
}

/// Changes the catalog behind the program's back.
pub fn execute(home: &Home, sql: &str) {
    let catalog = rusqlite::Connection::open(home.archive().join("catalog.sqlite")).unwrap();
    catalog.execute_batch(sql).unwrap();
}

/// Adds a line to the journal, as another build would.
pub fn journal(home: &Home, line: &str) {
    let checksum = Hash::of(line.as_bytes()).to_string();
    let segment = files(home, "journal").pop().unwrap();
    crate::harness::append(&segment, format!("{} {line}\n", &checksum[..8]));
}

/// Runs `action` while every open of a file fails, whoever runs the test.
pub fn while_unreadable(home: &Home, path: &Path, action: impl FnOnce()) {
    let hidden = home.path.join("hidden");
    fs::rename(path, &hidden).unwrap();
    std::os::unix::fs::symlink(path, path).unwrap();
    action();
    assert!(path.is_symlink(), "{path:?} was removed or replaced");
    fs::rename(hidden, path).unwrap();
}

/// The library on the same archive, for what takes too many steps to start the binary for each.
pub fn open(home: &Home) -> Archive {
    let roots = vec![Root { agent: Agent::Claude, path: home.path.join(".claude") }];
    let (archive, machine) = (home.archive(), "test".into());
    let settings = Settings {
        archive,
        roots,
        excluded: Vec::new(),
        excluded_repositories: Vec::new(),
        excluded_sessions: None,
        worktree_command: Vec::new(),
        reserve: Reserve::Automatic,
        machine,
    };
    Archive::create(Arc::new(settings)).unwrap()
}

/// The bytes of every version of a session's transcript, oldest first.
pub fn versions(archive: &Archive, session: &str) -> Vec<Vec<u8>> {
    let (catalog, mut unpacker) = (archive.catalog(), Unpacker::new(archive.store()));
    let files = catalog.transcripts_of("claude", session).unwrap();
    let read = |version: &xscript_catalog::Version| {
        let (info, mut bytes) = (&version.info, Vec::new());
        Content::new(catalog, &mut unpacker, info.id, 0..info.size).read_to_end(&mut bytes).unwrap();
        bytes
    };
    files.iter().flat_map(|file| &file.versions).map(read).collect()
}
