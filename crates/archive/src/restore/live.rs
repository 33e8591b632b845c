//! What is in the agents' folders before a restore, and what a restore does about it besides writing files.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use xscript_agents::{Entry, Found, Role, Root, STREAMS, open_regular};
use xscript_store::{Context, FileKey, Stamp, durable};

use super::group::{Group, Item};
use super::open_files::is_being_written;
use super::{Action, Restore, RestoredFile, RestoredSession, Unfinished};
use crate::capture::{Source, is_prefix_of};
use crate::identity::{Identities, file_key};
use crate::{Archive, Error, Scope};

/// By file and root, the copies that a client would find. The catalog may not have heard of them yet.
pub(super) type LiveFiles = HashMap<(FileKey, PathBuf), Vec<Found>>;

pub(super) fn copies_of<'a>(live: &'a LiveFiles, item: &Item, root: &Root) -> &'a [Found] {
    live.get(&(item.version.info.file.clone(), root.path.clone())).map_or(&[], Vec::as_slice)
}

#[derive(Default)]
pub(super) struct Live {
    pub(super) files: LiveFiles,
    /// For each project's folder, the transcript written last. That is the one which the client continues.
    newest: HashMap<PathBuf, (SystemTime, PathBuf)>,
}

/// A file in a project's old folder, and where a restore puts the same bytes.
pub(super) struct Moved {
    from: Found,
    to: PathBuf,
}

fn project_folder(root: &Root, path: &Path) -> Option<PathBuf> {
    Some(root.path.join(root.agent.layout().project_folder_of(path)?))
}

impl Live {
    /// Where the clients have the transcripts that are to be restored.
    pub(super) fn transcripts(&self, roots: &[(Root, bool)]) -> Scope {
        let is_transcript = |it: &&Found| it.agent.layout().has_records(&it.identity.name);
        let files = self.files.values().flatten().filter(is_transcript).map(|found| found.path.clone());
        let databases =
            roots.iter().filter(|(root, in_place)| *in_place && root.agent.description().database.is_some());
        Scope::Paths(files.chain(databases.map(|(root, _)| root.path.join(STREAMS))).collect())
    }

    /// The copies of the group's transcript in that root.
    pub(super) fn transcripts_of(&self, group: &Group, root: &Root) -> &[Found] {
        group.items.first().map_or(&[], |head| copies_of(&self.files, head, root))
    }

    pub(super) fn is_newest(&self, root: &Root, found: &Found) -> bool {
        let newest = project_folder(root, &found.relative).and_then(|folder| self.newest.get(&folder));
        newest.is_some_and(|(_, path)| *path == found.path)
    }

    fn note(&mut self, root: &Root, found: &Found) {
        let is_transcript = root.agent.layout().role(&found.identity.name) == Role::Transcript;
        if let Some(folder) = project_folder(root, &found.relative)
            && let Ok(written) = found.metadata.modified()
            && is_transcript
            && self.newest.get(&folder).is_none_or(|(newest, _)| *newest < written)
        {
            self.newest.insert(folder, (written, found.path.clone()));
        }
    }

    /// Restored files have the time of the restore. So in each project that got one, this touches the transcript that
    /// was the newest, or else the restored one with the latest turn. Returns those.
    pub(super) fn keep_newest(&self, groups: &[Group], restored: &[RestoredSession]) -> Vec<PathBuf> {
        let mut by_last_turn: Vec<_> =
            groups.iter().zip(restored).filter(|(_, it)| it.in_place && !it.refused).collect();
        by_last_turn.sort_by_key(|(group, _)| group.items.first().and_then(|item| item.last_turn));
        let mut chosen = HashMap::new();
        for (_, RestoredSession { root, transcript, .. }) in by_last_turn {
            if let Some(transcript) = transcript
                && let Some(folder) = project_folder(root, transcript)
            {
                // The restore may have moved it to another project.
                let newest =
                    self.newest.get(&folder).map(|(_, path)| path.clone()).filter(|path| path.exists());
                chosen.insert(folder, newest.unwrap_or_else(|| root.path.join(transcript)));
            }
        }
        for path in chosen.values() {
            if let Err(error) = open_regular(path).and_then(|file| file.set_modified(SystemTime::now())) {
                tracing::warn!("cannot keep {} the newest session of its project: {error}", path.display());
            }
        }
        chosen.into_values().collect()
    }
}

/// Removes the old copies of the files that now lie in their new project's folder, and returns their paths.
pub(super) fn remove_moved(
    moved: Vec<Moved>,
    restored: &mut [RestoredSession],
) -> Result<Vec<PathBuf>, Error> {
    if moved.is_empty() {
        return Ok(Vec::new());
    }
    let has_arrived =
        |it: &&RestoredFile| it.lost == 0 && matches!(it.action, Action::Created | Action::Identical);
    let mut arrivals = HashMap::new();
    for (index, session) in restored.iter().enumerate() {
        arrivals.extend(session.files.iter().filter(has_arrived).map(|file| (file.path.clone(), index)));
    }
    let mut removed = Vec::new();
    for Moved { from, to } in moved {
        let Some(session) = arrivals.get(&to).and_then(|&index| restored.get_mut(index)) else { continue };
        let is_unchanged =
            from.path.metadata().is_ok_and(|now| Stamp::from(&now) == Stamp::from(&from.metadata));
        // The two folders may be one, under a link.
        let is_distinct = from.path.canonicalize().ok() != to.canonicalize().ok();
        if is_unchanged && is_distinct {
            std::fs::remove_file(&from.path).cannot("remove", &from.path)?;
            from.path.parent().map_or(Ok(()), durable::sync_folder)?;
            session.moved_from.push(from.path.clone());
            removed.push(from.path);
        }
    }
    Ok(removed)
}

pub(super) fn look_at_roots(
    archive: &Archive,
    groups: &[Group],
    roots: &[(Root, bool)],
) -> Result<Live, Error> {
    let wanted: BTreeSet<&FileKey> =
        groups.iter().flat_map(|group| &group.items).map(|item| &item.version.info.file).collect();
    let is_used = |root: &&Root| roots.iter().any(|(used, in_place)| used == *root && *in_place);
    let unfinished = Unfinished::read(&archive.settings.archive);
    let touched = groups.iter().filter(|group| unfinished.has_touched(group));
    let touched: BTreeSet<&FileKey> =
        touched.flat_map(|it| &it.items).map(|it| &it.version.info.file).collect();
    let mut live = Live::default();
    let mut identities = Identities::default();
    let mut failure = None;
    for root in archive.settings.roots.iter().filter(is_used) {
        root.walk(Path::new(""), &mut |entry| {
            let Entry::File(mut found) = entry else { return };
            if root.agent.layout().proper_path(&found.relative).is_some() {
                return;
            }
            failure = failure.take().or(identities.settle(&archive.catalog, &mut found).err());
            let key = file_key(&found);
            if !touched.contains(&key) {
                live.note(root, &found);
            }
            if wanted.contains(&key) {
                let copies = live.files.entry((key, root.path.clone())).or_default();
                copies.reserve_exact(1);
                copies.push(*found);
            }
        });
    }
    failure.map_or(Ok(live), Err)
}

/// With a new folder, a session that lies in another project's folder just as it is archived moves from there. This takes
/// such files out of `live`, so that they do not count as being in the way.
pub(super) fn copies_to_move(
    archive: &Archive,
    request: &Restore,
    groups: &[Group],
    live: &mut LiveFiles,
) -> Result<Vec<Moved>, Error> {
    // A mistyped folder must not take a session from where the client finds it.
    let moving = groups.iter().filter_map(|group| {
        Some((group, request.folder_for(group.session.as_ref()).filter(|it| it.is_dir())?))
    });
    let items =
        moving.flat_map(|(group, cwd)| group.items.iter().filter(|it| !it.is_twin).map(move |it| (it, cwd)));
    let mut moved = Vec::new();
    for (item, cwd) in items {
        for Root { path: root, .. } in &archive.settings.roots {
            let Some(copies) = live.get_mut(&(item.version.info.file.clone(), root.clone())) else {
                continue;
            };
            for copy in std::mem::take(copies) {
                let layout = copy.agent.layout();
                let within = layout
                    .project_folder_of(&copy.relative)
                    .and_then(|old| copy.relative.strip_prefix(old).ok());
                let to =
                    layout.project_folder_for(cwd).zip(within).map(|(new, rest)| root.join(new).join(rest));
                let is_free = !copy.identity.session.is_empty()
                    && !layout.is_open(root, &copy.identity.session)
                    && !is_being_written(&copy.path);
                match to {
                    Some(to) if to != copy.path && is_free && is_exactly(archive, item, &copy)? => {
                        moved.push(Moved { from: copy, to });
                    }
                    _ => copies.push(copy),
                }
            }
        }
    }
    Ok(moved)
}

fn is_exactly(archive: &Archive, item: &Item, copy: &Found) -> Result<bool, Error> {
    let info = &item.version.info;
    let source = Source::of_file(&copy.path, false)?;
    Ok(source.length == info.size && is_prefix_of(archive, &source, info.id, info.size)?)
}
