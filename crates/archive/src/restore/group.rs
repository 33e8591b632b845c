//! The files of one session, each as the version that is to be written.

use std::path::PathBuf;

use xscript_agents::{Agent, Role};
use xscript_catalog::Version;
use xscript_index::{IndexedFile, Reading, SessionKey};
use xscript_store::{Millis, VersionId, VersionInfo};

use crate::streams::is_stream;

/// When a file that is already there will do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Need {
    /// Only if it is this version.
    Exact,
    /// If it is this version or has grown from it.
    AtLeast,
    /// If it starts with this many bytes of the version, which is all that a fork reads.
    Prefix(u64),
    Anything,
}

#[derive(Clone, Debug)]
pub(super) struct Item {
    pub(super) version: Version,
    /// The versions in which the client went on after this one had lost its start. In place, they are joined to it.
    pub(super) continuations: Vec<VersionInfo>,
    /// Whether its client would not resume all that it holds.
    pub(super) hides_turns: bool,
    pub(super) last_turn: Option<Millis>,
    pub(super) role: Role,
    pub(super) need: Need,
    /// Where it belongs within a root.
    pub(super) path: PathBuf,
    pub(super) last_root: Option<PathBuf>,
    /// A second file with the same identity. Those are laid out in a copy, and never put back in place.
    pub(super) is_twin: bool,
}

impl Item {
    /// The versions whose turns it gives back.
    pub(super) fn versions(&self, in_place: bool) -> Vec<VersionId> {
        let joined = if in_place { &self.continuations[..] } else { &[] };
        [&self.version.info].into_iter().chain(joined).map(|info| info.id).collect()
    }
}

/// The files of one session, its transcripts first and of those the newest first.
pub(super) struct Group {
    pub(super) agent: Agent,
    pub(super) session: Option<SessionKey>,
    pub(super) requested: bool,
    /// The folder of its project, where a marker says so.
    pub(super) folder: Option<String>,
    pub(super) items: Vec<Item>,
    pub(super) other_versions: Vec<usize>,
    pub(super) forked_version: Option<usize>,
    pub(super) missing_ancestors: Vec<String>,
}

impl Group {
    pub(super) fn empty(agent: Agent, session: Option<SessionKey>, requested: bool) -> Group {
        let (items, other_versions, missing_ancestors) = Default::default();
        Group {
            agent,
            session,
            requested,
            folder: None,
            items,
            other_versions,
            forked_version: None,
            missing_ancestors,
        }
    }

    /// Whether its transcript is rows of a database, which the client imports.
    pub(super) fn is_rows(&self) -> bool {
        self.items.first().is_some_and(|item| is_stream(&item.path))
    }

    pub(super) fn bytes(&self) -> u64 {
        self.items.iter().map(|item| item.version.info.size).sum()
    }
}

/// The file as `version`, and its twins.
pub(super) fn items_of(file: &IndexedFile, version: &Version, need: Need) -> Vec<Item> {
    let is_home = |place: &&xscript_catalog::Place| place.sighting.content_path() == version.info.path;
    let place = file.places.iter().rev().find(is_home).or(file.last_place());
    // A version that would not decode keeps its `.zst`, wherever the file has moved since.
    let latest = file.versions.iter().filter(|_| file.is_elsewhere()).max_by_key(|it| it.info.seen);
    let last_path = place.map_or(&latest.unwrap_or(version).info.path, |place| &place.sighting.path);
    let path = last_path.with_file_name(version.info.path.file_name().unwrap_or_default());
    let path = file.proper_path(&path).unwrap_or(path);
    let last_root = place.map(|place| place.sighting.root.clone());
    let Reading { last_turn, standing, .. } = file.reading(version);
    let joined = if need == Need::AtLeast { file.with_continuations(version) } else { Vec::new() };
    let item = Item {
        version: version.clone(),
        continuations: joined.iter().skip(1).map(|it| it.info.clone()).collect(),
        hides_turns: standing.hides_turns,
        last_turn,
        role: file.role(),
        need,
        path,
        last_root,
        is_twin: false,
    };
    let twins =
        file.places.iter().filter(|other| other.sighting.content_path() != item.path).filter_map(|other| {
            let path = other.sighting.content_path();
            let is_its_own = |it: &&Version| it.info.path == path || it.info.id == other.sighting.version;
            let mut version = file.best_of(file.versions.iter().filter(is_its_own))?.clone();
            if version.info.id == other.sighting.version {
                version.info.size = other.sighting.size;
            }
            Some(Item { version, path, is_twin: true, ..item.clone() })
        });
    [item.clone()].into_iter().chain(twins).collect()
}
