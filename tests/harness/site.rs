//! A folder remote, and machines that use it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::harness::records::*;
use crate::harness::{Home, tree};

pub struct Site {
    pub outside: Home,
    pub remote: PathBuf,
    pub identity: PathBuf,
}

impl Site {
    pub fn new() -> Site {
        let outside = Home::new();
        Site { remote: outside.path.join("remote"), identity: outside.path.join("identity.txt"), outside }
    }

    pub fn machine(&self, name: &str) -> Home {
        let home = Home::new();
        home.configure(&format!("machine = {name:?}"));
        home.ok(&[
            "remote",
            "add",
            "disk",
            self.remote.to_str().unwrap(),
            "--identity",
            self.identity.to_str().unwrap(),
        ]);
        home
    }

    /// A machine that has pulled everything.
    #[track_caller]
    pub fn newcomer(&self) -> Home {
        let home = self.machine("new");
        home.ok(&["pull"]);
        home
    }

    pub fn objects(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        tree(&self.remote)
    }

    /// The whole paths of the objects in `packs` or `journal`.
    pub fn paths_in(&self, kind: &str) -> Vec<PathBuf> {
        self.objects()
            .into_keys()
            .filter(|path| path.parent().unwrap().ends_with(kind))
            .map(|path| self.remote.join(path))
            .collect()
    }

    pub fn bytes(&self) -> usize {
        self.objects().values().map(Vec::len).sum()
    }

    pub fn folders(&self) -> Vec<PathBuf> {
        std::fs::read_dir(self.remote.join("machines")).unwrap().map(|entry| entry.unwrap().path()).collect()
    }

    /// Whether `text` is in any object, once that is decrypted and decompressed.
    pub fn holds(&self, text: &str) -> bool {
        let file = age::IdentityFile::from_file(self.identity.to_str().unwrap().into()).unwrap();
        let identities = file.into_identities().unwrap();
        self.objects().values().any(|sealed| {
            let plain = age::Decryptor::new(&sealed[..])
                .unwrap()
                .decrypt(identities.iter().map(|it| it.as_ref() as _));
            crate::harness::contains(&zstd::decode_all(plain.unwrap()).unwrap_or_default(), text)
        })
    }
}

/// A transcript of about `bytes` that does not compress.
pub fn bulky(number: u32, bytes: usize) -> String {
    claude_exchange(&id(number), 0, &format!("Topic{number}"), &noise(number.into(), bytes))
}

/// Writes a session's transcript, archives it and pushes it.
#[track_caller]
pub fn publish(home: &Home, number: u32, transcript: &str) {
    home.write(claude_path(&id(number)), transcript);
    home.ok(&["sync"]);
    home.ok(&["push"]);
}

pub fn text_of(home: &Home, number: u32) -> Option<String> {
    home.cat(&id(number), None).map(|bytes| String::from_utf8(bytes).unwrap())
}

pub fn copy_tree(from: &Path, to: &Home, at: &Path) {
    tree(from).into_iter().for_each(|(path, bytes)| _ = to.write(at.join(path), bytes));
}

pub fn flip_a_byte(path: &Path) {
    let mut bytes = std::fs::read(path).unwrap();
    let middle = bytes.len() / 2;
    bytes[middle] ^= 1;
    std::fs::write(path, bytes).unwrap();
}
