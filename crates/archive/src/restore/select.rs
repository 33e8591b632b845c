//! Chooses which versions of which files a restore writes, and in what order.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};
use std::path::PathBuf;

use xscript_agents::{Agent, Role};
use xscript_catalog::Version;
use xscript_index::IndexedFile;
use xscript_index::{Ancestor, Reading, SessionKey};
use xscript_store::{FileKey, Millis, VersionId, VersionInfo};

use crate::{Archive, Error, Restore, Selection};

/// About the longest that one capture of several files takes.
const CAPTURE_MILLIS: i64 = 2000;

/// When a file that is already there will do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Need {
    /// Only if it is this version.
    Exact,
    /// If it is this version or has grown from it.
    AtLeast,
    /// If it starts with this many bytes of the version, which is all that a fork reads.
    Prefix(u64),
    /// Always.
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

    pub(super) fn bytes(&self) -> u64 {
        self.items.iter().map(|item| item.version.info.size).sum()
    }
}

/// For each rollout that a fork points into: the version to restore, and the bytes needed of it.
type Pins = HashMap<FileKey, (Version, u64)>;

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
            let its_own = file
                .versions
                .iter()
                .filter(|it| it.info.path == path || it.info.id == other.sighting.version);
            let mut version = file.best_of(its_own)?.clone();
            if version.info.id == other.sighting.version {
                version.info.size = other.sighting.size;
            }
            Some(Item { version, path, is_twin: true, ..item.clone() })
        });
    [item.clone()].into_iter().chain(twins).collect()
}

impl Archive {
    pub(super) fn select(&self, request: &Restore) -> Result<Vec<Group>, Error> {
        let in_place = request.to.is_none();
        let (requested, number) = match &request.selection {
            Selection::Sessions(sessions) => (sessions.clone(), None),
            Selection::Version(session, number) => (vec![session.clone()], Some(*number)),
            Selection::All => (self.index()?.session_states()?.into_keys().collect(), None),
        };
        let is_requested: HashSet<&SessionKey> = requested.iter().collect();
        let (mut groups, mut pins) = (BTreeMap::new(), Pins::new());
        let mut queue: VecDeque<SessionKey> = self.with_subagents(&requested)?.into_iter().collect();
        while let Some(session) = queue.pop_front() {
            let is_requested = is_requested.contains(&session);
            let mut group =
                self.session_group(&session, is_requested, number.filter(|_| is_requested), &pins)?;
            group.other_versions = self.versions_with_more(&group, in_place)?;
            for item in group.items.iter().filter(|item| !item.is_twin) {
                // The ancestor's whole thread comes too, or Codex would resume it on an abandoned branch.
                let pinned = self.pin_base(&item.version, &mut pins)?;
                queue.extend(pinned.map(|file| SessionKey { agent: session.agent, id: file.session }));
            }
            groups.insert(session, group);
        }
        let mut groups: Vec<Group> =
            groups.into_values().filter(|it| it.requested || !it.items.is_empty()).collect();
        self.catalog
            .sort_by_pack(&mut groups, |group| group.items.first().map(|item| item.version.info.id))?;
        // Forks come before their ancestors.
        groups.sort_by_key(|group| !group.requested);
        self.add_shared_files(&mut groups, request)?;
        Ok(groups)
    }

    fn session_group(
        &self,
        session: &SessionKey,
        requested: bool,
        number: Option<usize>,
        pins: &Pins,
    ) -> Result<Group, Error> {
        let agent = session.agent;
        let mut group = Group::empty(agent, Some(session.clone()), requested);
        let mut files = self.index()?.files_of(agent.name(), &session.id)?;
        files.reverse();
        files.sort_by_key(|file| (file.role() != Role::Transcript, file.role() != Role::Subagent));
        let Some(head) = files.first() else { return Ok(group) };
        let numbered = number.map(|wanted| {
            let unknown =
                || Error::NoSuchVersion { session: session.id.clone(), wanted, count: head.versions.len() };
            wanted.checked_sub(1).and_then(|index| head.versions.get(index)).ok_or_else(unknown)
        });
        let numbered = numbered.transpose()?;
        // The time of a version runs until the next took its place.
        let until = numbered.map(|version| {
            let successors = head.versions.iter().map(|other| other.info.born);
            successors
                .filter(|&born| born > version.info.seen.max(version.info.born))
                .min()
                .unwrap_or(Millis(i64::MAX))
        });
        let need = match (requested, number) {
            (false, _) => Need::Anything,
            (true, None) => Need::AtLeast,
            (true, Some(_)) => Need::Exact,
        };
        for file in &files {
            let is_head = file.key == head.key;
            let chosen = match (pins.get(&file.key), until) {
                (Some((version, bytes)), _) if !(is_head && requested) => {
                    let is_own = requested && file.best() == Some(version);
                    Some((version, if is_own { Need::AtLeast } else { Need::Prefix(*bytes) }))
                }
                _ if is_head => numbered.or(file.best()).map(|version| (version, need)),
                (_, Some(until)) => version_before(file, until, numbered).map(|version| (version, need)),
                (_, None) => file.best().map(|version| (version, need)),
            };
            group.items.extend(chosen.into_iter().flat_map(|(version, need)| items_of(file, version, need)));
        }
        // A list starts with room for four, and there may be a great many of these.
        group.items.shrink_to_fit();
        let index = self.index()?;
        for item in &group.items {
            if let Some(base) = index.base(item.version.info.id)?
                && index.file_of_base(agent.name(), &base.id)?.is_none()
            {
                group.missing_ancestors.push(base.id);
            }
        }
        if let Some(chosen) = numbered.or(head.best()) {
            let forked =
                pins.get(&head.key).filter(|(pinned, _)| requested && pinned.info.id != chosen.info.id);
            let position = forked
                .and_then(|(pinned, _)| head.versions.iter().position(|it| it.info.id == pinned.info.id));
            group.forked_version = position.map(|index| index + 1);
        }
        Ok(group)
    }

    /// The numbers of the versions that hold turns which the restored transcript lacks, and nobody took back.
    fn versions_with_more(&self, group: &Group, in_place: bool) -> Result<Vec<usize>, Error> {
        let Some(head) = group.items.first() else { return Ok(Vec::new()) };
        let index = self.index()?;
        let file = index.file(&head.version.info.file)?;
        if file.versions.len() == 1 {
            return Ok(Vec::new());
        }
        let versions: Vec<_> = file.versions.iter().map(|version| version.info.id).collect();
        let missing = index.turns_missing(&versions, &index.turns_in(&head.versions(in_place))?)?;
        let numbered = (1..).zip(&file.versions).zip(missing);
        let with_more =
            numbered.filter(|((_, version), turns)| *turns > 0 && file.is_of_live_branch(version));
        Ok(with_more.map(|((number, _), _)| number).collect())
    }

    /// Notes what `fork` needs of the rollout that it continues. Returns that file if this is news.
    fn pin_base(&self, fork: &Version, pins: &mut Pins) -> Result<Option<FileKey>, Error> {
        let Some(Ancestor { file, version, bytes }) = self.index()?.base_of(&self.store, fork)? else {
            return Ok(None);
        };
        if pins.get(&file.key).is_some_and(|(_, pinned)| *pinned >= bytes) {
            return Ok(None);
        }
        pins.insert(file.key.clone(), (version, bytes));
        Ok(Some(file.key.clone()))
    }
}

/// A sidecar as it was during `transcript`, a version that lasted `until`.
fn version_before<'a>(
    file: &'a IndexedFile,
    until: Millis,
    transcript: Option<&Version>,
) -> Option<&'a Version> {
    if until == Millis(i64::MAX) {
        return file.best();
    }
    // Files are captured one after another, so a change that came with the transcript's next version can be
    // archived a moment before it.
    let last_seen = transcript.map_or(0, |version| version.info.seen.max(version.info.born).0);
    let moment = ((until.0 - last_seen) / 2).min(CAPTURE_MILLIS);
    file.versions.iter().rfind(|it| it.info.born.0 < until.0 - moment && !file.is_mere_salvage(&it.info))
}
