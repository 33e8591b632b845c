//! Chooses which versions of which files a restore writes, and in what order.

use std::collections::{BTreeMap, HashMap, HashSet, VecDeque};

use xscript_agents::Role;
use xscript_catalog::Version;
use xscript_index::{Ancestor, IndexedFile, SessionKey};
use xscript_store::{FileKey, Millis};

use super::group::{Group, Need, items_of};
use super::shared::add_shared_files;
use crate::upkeep::with_subagents;
use crate::{Archive, Error, Restore, Selection};

/// About the longest that one capture of several files takes.
const CAPTURE_MILLIS: i64 = 2000;

/// For each rollout that a fork points into: the version to restore, and the bytes needed of it.
type Pins = HashMap<FileKey, (Version, u64)>;

pub(super) fn select(archive: &Archive, request: &Restore) -> Result<Vec<Group>, Error> {
    let _snapshots = (archive.index()?.snapshot()?, archive.catalog.snapshot()?);
    let in_place = request.to.is_none();
    let (requested, number) = match &request.selection {
        Selection::Sessions(sessions) => (sessions.clone(), None),
        Selection::Version(session, number) => (vec![session.clone()], Some(*number)),
        Selection::All => (archive.index()?.session_states()?.into_keys().collect(), None),
    };
    let is_requested: HashSet<&SessionKey> = requested.iter().collect();
    let (mut groups, mut pins) = (BTreeMap::new(), Pins::new());
    let mut queue: VecDeque<SessionKey> = with_subagents(archive, &requested)?.into_iter().collect();
    while let Some(session) = queue.pop_front() {
        let is_requested = is_requested.contains(&session);
        let number = if is_requested { number } else { None };
        let mut group = session_group(archive, &session, is_requested, number, &pins)?;
        group.other_versions = versions_with_more(archive, &group, in_place)?;
        for item in group.items.iter().filter(|item| !item.is_twin) {
            // The ancestor's whole thread comes too, or Codex would resume it on an abandoned branch.
            let pinned = pin_base(archive, &item.version, &mut pins)?;
            queue.extend(pinned.map(|file| SessionKey { agent: session.agent, id: file.session }));
        }
        groups.insert(session, group);
    }
    let mut groups: Vec<Group> =
        groups.into_values().filter(|it| it.requested || !it.items.is_empty()).collect();
    archive
        .catalog
        .sort_by_pack(&mut groups, |group| group.items.first().map(|item| item.version.info.id))?;
    // Forks come before their ancestors.
    groups.sort_by_key(|group| !group.requested);
    add_shared_files(archive, &mut groups, request)?;
    Ok(groups)
}

fn session_group(
    archive: &Archive,
    session: &SessionKey,
    requested: bool,
    number: Option<usize>,
    pins: &Pins,
) -> Result<Group, Error> {
    let agent = session.agent;
    let mut group = Group::empty(agent, Some(session.clone()), requested);
    let mut files = archive.index()?.files_of(agent.name(), &session.id)?;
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
        let last_seen = version.info.seen.max(version.info.born);
        let births = head.versions.iter().map(|other| other.info.born);
        births.filter(|&born| born > last_seen).min().unwrap_or(Millis(i64::MAX))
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
    let index = archive.index()?;
    for item in &group.items {
        if let Some(base) = index.base(item.version.info.id)?
            && index.file_of_base(agent.name(), &base.id)?.is_none()
        {
            group.missing_ancestors.push(base.id);
        }
    }
    if let Some(chosen) = numbered.or(head.best()) {
        let forked = pins.get(&head.key).filter(|(pinned, _)| requested && pinned.info.id != chosen.info.id);
        let position =
            forked.and_then(|(pinned, _)| head.versions.iter().position(|it| it.info.id == pinned.info.id));
        group.forked_version = position.map(|index| index + 1);
    }
    Ok(group)
}

/// The numbers of the versions that hold turns which the restored transcript lacks, and nobody took back.
fn versions_with_more(archive: &Archive, group: &Group, in_place: bool) -> Result<Vec<usize>, Error> {
    let Some(head) = group.items.first() else { return Ok(Vec::new()) };
    let index = archive.index()?;
    let file = index.file(&head.version.info.file)?;
    if file.versions.len() == 1 {
        return Ok(Vec::new());
    }
    let versions: Vec<_> = file.versions.iter().map(|version| version.info.id).collect();
    let missing = index.turns_missing(&versions, &index.turns_in(&head.versions(in_place))?)?;
    let numbered = (1..).zip(&file.versions).zip(missing);
    let with_more = numbered.filter(|((_, version), turns)| *turns > 0 && file.is_of_live_branch(version));
    Ok(with_more.map(|((number, _), _)| number).collect())
}

/// Notes what `fork` needs of the rollout that it continues. Returns that file if this is news.
fn pin_base(archive: &Archive, fork: &Version, pins: &mut Pins) -> Result<Option<FileKey>, Error> {
    let Some(Ancestor { file, version, bytes }) = archive.index()?.base_of(&archive.store, fork)? else {
        return Ok(None);
    };
    if pins.get(&file.key).is_some_and(|(_, pinned)| *pinned >= bytes) {
        return Ok(None);
    }
    pins.insert(file.key.clone(), (version, bytes));
    Ok(Some(file.key.clone()))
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
