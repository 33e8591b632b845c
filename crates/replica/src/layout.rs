//! The names of the objects on a remote. None says anything about what it holds.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use xscript_store::Hash;

pub(crate) const FORMAT_FILE: &str = "format.age";
pub(crate) const MACHINES: &str = "machines";
const PIECE_ENDING: &str = ".log.zst.age";
const PACK_ENDING: &str = ".tar.zst.age";

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct PieceId {
    pub number: u32,
    /// Random, so that not even two clones of a machine overwrite each other's pieces.
    pub tag: u32,
}

impl PieceId {
    pub(crate) fn path(self, folder: &str) -> String {
        format!("{MACHINES}/{folder}/journal/{:010}-{:08x}{PIECE_ENDING}", self.number, self.tag)
    }

    fn parse(name: &str) -> Option<PieceId> {
        let (number, tag) = name.strip_suffix(PIECE_ENDING)?.split_once('-')?;
        Some(PieceId {
            number: number.parse().ok().filter(|&it| it < u32::MAX / 2)?,
            tag: u32::from_str_radix(tag, 16).ok()?,
        })
    }
}

/// A pack is named by the hash of its encrypted bytes.
pub(crate) fn pack_path(folder: &str, name: Hash) -> String {
    format!("{MACHINES}/{folder}/packs/{name}{PACK_ENDING}")
}

pub(crate) fn is_folder_name(name: &str) -> bool {
    name.len() == 16 && name.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The objects in one machine's folder, with their sizes.
#[derive(Clone, Default)]
pub(crate) struct Contents {
    pub pieces: BTreeMap<PieceId, u64>,
    pub packs: HashMap<Hash, u64>,
}

impl Contents {
    pub(crate) fn count(&self) -> usize {
        self.pieces.len() + self.packs.len()
    }
}

#[derive(Default)]
pub(crate) struct Listing {
    pub folders: BTreeMap<String, Contents>,
    /// The paths of what xscriptd did not write.
    pub foreign: Vec<String>,
}

impl Listing {
    pub(crate) fn of(objects: Vec<(String, u64)>) -> Listing {
        let mut listing = Listing::default();
        for (path, size) in objects {
            // File managers and syncing tools leave hidden files everywhere, some servers list folders, and
            // `#` marks a write in progress.
            let is_harmless =
                path.contains("/.") || path.contains(".age#") || (size == 0 && !path.contains('.'));
            if listing.add(&path, size).is_none() && !is_harmless {
                listing.foreign.push(path);
            }
        }
        listing
    }

    fn add(&mut self, path: &str, size: u64) -> Option<()> {
        let [_, folder, _, name] = path.split('/').collect::<Vec<_>>().try_into().ok()?;
        let folder = Some(folder).filter(|folder| is_folder_name(folder))?;
        if let Some(id) = PieceId::parse(name).filter(|id| id.path(folder) == path) {
            self.folders.entry(folder.to_owned()).or_default().pieces.insert(id, size);
        } else {
            let hash = name
                .strip_suffix(PACK_ENDING)?
                .parse()
                .ok()
                .filter(|&hash| pack_path(folder, hash) == path)?;
            self.folders.entry(folder.to_owned()).or_default().packs.insert(hash, size);
        }
        Some(())
    }
}
