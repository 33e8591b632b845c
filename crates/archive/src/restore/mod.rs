//! Writes archived files back. This is the only code that writes in an agent's folder.

mod destination;
mod import;
mod live;
mod open_files;
mod renew;
mod select;
mod shared;
mod write;

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use xscript_agents::{Agent, Root, STREAMS};
use xscript_index::SessionKey;
use xscript_store::{Duty, Runs};

use self::destination::Unsynced;
use self::live::LiveFiles;
use self::select::Group;
use self::write::Job;
use crate::{Archive, Error, Monitor, Policy, Scope, Silent, Task};

/// Each holds two decoded packs. They spend much of their time waiting for the disk, so they may outnumber the cores.
const MOST_WORKERS: usize = 3;
/// A larger session may be packs that do not compress, which double what a worker holds. There is then one worker less.
const HEAVY: u64 = 64 << 20;

/// What to restore.
#[derive(Clone, Debug)]
pub enum Selection {
    /// These sessions, with the files of their projects that are missing.
    Sessions(Vec<SessionKey>),
    /// One session, as it was when its transcript was this version, counted from 1.
    Version(SessionKey, usize),
    /// Every file.
    All,
}

/// A request to restore.
#[derive(Clone, Debug)]
pub struct Restore {
    /// What.
    pub selection: Selection,
    /// A folder to lay the files out in as in a home; `None` to put them back in place.
    pub to: Option<PathBuf>,
    /// The folder that each session's project has moved to.
    pub folders: HashMap<SessionKey, PathBuf>,
    /// The clients that are installed, for the sessions that only they can take back.
    pub programs: HashMap<Agent, PathBuf>,
    /// Whether a file that differs may be replaced.
    pub force: bool,
    /// Whether the session that a client would continue in each project must stay that one.
    pub keep_newest: bool,
    /// Whether only to say what would be done.
    pub dry_run: bool,
}

impl Restore {
    fn folder_for(&self, group: &Group) -> Option<&Path> {
        self.folders.get(group.session.as_ref()?).map(PathBuf::as_path)
    }
}

/// Why a file was not written.
#[derive(Debug)]
pub enum Refusal {
    /// A different file is there.
    Differs,
    /// A different file is there, and a client has the session open.
    InUse,
    /// The session lies at this other path, and a client that finds it twice resumes neither.
    LiesElsewhere(PathBuf),
    /// Something went wrong.
    Failed(String),
}

/// What happened to one file.
#[derive(Debug)]
pub enum Action {
    /// It was missing and was written.
    Created,
    /// A different file was archived and replaced.
    Replaced,
    /// It was there already. In place, its mtime was refreshed.
    Identical,
    /// The file that is there is newer or serves as well.
    Kept,
    /// It was not written.
    Refused(Refusal),
}

/// One file of a restore.
#[derive(Debug)]
pub struct RestoredFile {
    /// Where it is.
    pub path: PathBuf,
    /// Its size.
    pub bytes: u64,
    /// How many of those bytes the archive has lost.
    pub lost: u64,
    /// What happened.
    pub action: Action,
}

/// One session of a restore.
#[derive(Debug)]
pub struct RestoredSession {
    /// Which; `None` for the files of no session.
    pub session: Option<SessionKey>,
    /// Whether it was asked for, rather than needed by another.
    pub requested: bool,
    /// The agent's folder that it went to.
    pub root: Root,
    /// Whether that is a folder that the agent uses.
    pub in_place: bool,
    /// The transcript's path within the root.
    pub transcript: Option<PathBuf>,
    /// Whether the transcript was refused, so that nothing was written.
    pub refused: bool,
    /// The numbers of the versions that hold turns which the restored one lacks.
    pub other_versions: Vec<usize>,
    /// The number of the version that a restored fork points into, if that is not the one restored.
    pub forked_version: Option<usize>,
    /// The rollouts that it continues and the archive lacks.
    pub missing_ancestors: Vec<String>,
    /// Its files.
    pub files: Vec<RestoredFile>,
    /// The identical copies that were removed from the project's old folder.
    pub moved_from: Vec<PathBuf>,
    /// How what the client now has differs from the archive.
    pub remarks: Vec<String>,
    /// What the person has to do before the client has the session.
    pub next_step: Option<String>,
}

/// After a restore, reads only what it touched.
struct OneThread;

impl Policy for OneThread {
    fn workers(&self) -> usize {
        1
    }
}

impl Archive {
    /// Restores. A session that cannot be restored stops no other; each one's fate is in the result.
    pub fn restore(&self, request: &Restore, monitor: &dyn Monitor) -> Result<Vec<RestoredSession>, Error> {
        let _alone = self.take_duty(Duty::Restore)?;
        let groups = self.select_checked(request, monitor)?;
        let roots: Vec<(Root, bool)> = groups
            .iter()
            .map(|group| self.root_for(group, request.to.as_deref()))
            .collect::<Result<_, _>>()?;
        let mut live = self.look_at_roots(&groups, &roots)?;
        let left_behind = self.copies_to_move(request, &groups, &mut live.files)?;
        monitor.begin(Task::Restoring, groups.iter().map(Group::bytes).sum());

        let mut restored = self.write_groups(request, &groups, &roots, &live.files, monitor)?;
        self.import_streams(request, &groups, &mut restored)?;
        if request.dry_run {
            return Ok(restored);
        }

        let touched = restored.iter().filter(|session| session.in_place).flat_map(|session| &session.files);
        let mut touched: BTreeSet<PathBuf> = touched.map(|file| file.path.clone()).collect();
        // A twin may have gone too.
        let renewed = restored.iter().filter(|it| it.in_place && it.root.agent.layout().renewal().is_some());
        touched.extend(renewed.filter_map(|it| Some(it.root.path.join(it.transcript.as_ref()?.parent()?))));
        let imported =
            restored.iter().filter(|it| it.in_place && it.root.agent.layout().database().is_some());
        touched.extend(imported.map(|it| it.root.path.join(STREAMS)));
        touched.extend(live::remove_moved(left_behind, &mut restored)?);
        if request.keep_newest {
            touched.extend(live.keep_newest(&groups, &restored));
        }
        // The scan that follows needs about as much memory as these have.
        drop((groups, roots, live));
        if self.is_writable() {
            // The files are back whether or not the archive has room to note it.
            match self
                .reconcile(&Scope::Paths(touched), &mut OneThread, &Silent)
                .and_then(|_| self.index_all(&Silent))
            {
                Err(error) if error.is_no_room() || error.is_unreadable() => tracing::warn!("{error}"),
                result => result?,
            }
        }
        Ok(restored)
    }

    /// Returns what became of each group, in their order.
    fn write_groups(
        &self,
        request: &Restore,
        groups: &[Group],
        roots: &[(Root, bool)],
        live: &LiveFiles,
        monitor: &dyn Monitor,
    ) -> Result<Vec<RestoredSession>, Error> {
        let (mending, claiming) = (&Mutex::new(()), &Mutex::new(()));
        let results: Vec<OnceLock<RestoredSession>> = groups.iter().map(|_| OnceLock::new()).collect();
        let write = |archive: &Archive, runs: &Runs<'_, usize>| {
            let mut unpacker = runs.unpacker(&archive.store);
            let unsynced = &Unsynced::default();
            let written = runs.items().try_for_each(|&index| {
                let group = &groups[index];
                let (root, in_place) = roots[index].clone();
                let job = Job {
                    archive,
                    request,
                    group,
                    root,
                    in_place,
                    live,
                    unsynced,
                    mending,
                    claiming,
                    monitor,
                };
                _ = results[index].set(job.run(&mut unpacker)?);
                Ok(())
            });
            unsynced.sync()?;
            written
        };
        let has_heavy = groups.iter().any(|group| group.bytes() > HEAVY);
        let most_workers = MOST_WORKERS - usize::from(has_heavy);
        let indices: Vec<usize> = (0..groups.len()).collect();
        // The ancestors that come along are written only once their forks are there.
        for stage in indices.chunk_by(|&one, &next| groups[one].requested == groups[next].requested) {
            let workers = if groups[stage[0]].requested { most_workers } else { 1 };
            self.share(stage, workers, |&index| groups[index].bytes(), write)?;
        }
        Ok(results.into_iter().filter_map(OnceLock::into_inner).collect())
    }

    /// Chooses what to write, once the catalog is known to be right about it and what can be mended has been.
    fn select_checked(&self, request: &Restore, monitor: &dyn Monitor) -> Result<Vec<Group>, Error> {
        let select = || {
            // The best version is known only once every version is parsed.
            self.index_if_possible(monitor)?;
            self.select(&request.selection)
        };
        let groups = select()?;
        let versions = || groups.iter().flat_map(|group| &group.items).map(|item| &item.version);
        let was_wrong = match self.audit_lengths(&versions().map(|it| it.info.id).collect::<Vec<_>>()) {
            // Compaction has just replaced the file.
            Err(Error::Store(error)) if error.is_not_found() => false,
            Err(error) if error.is_unreadable() => {
                tracing::warn!("restoring without checking lengths against the journal: {error}");
                false
            }
            audited => audited?,
        };
        let may_mend = !request.dry_run && versions().any(|version| version.damaged);
        if may_mend {
            self.mend(monitor)?;
        }
        if was_wrong || may_mend { select() } else { Ok(groups) }
    }

    /// The folder to restore into, and whether the agent uses it. A stored path never decides this alone.
    fn root_for(&self, group: &Group, to: Option<&Path>) -> Result<(Root, bool), Error> {
        let agent: Agent = group.agent;
        let mut configured = self.settings.roots.iter().filter(|root| root.agent == agent);
        let Some(to) = to else {
            let last = group.items.iter().find_map(|item| item.last_root.as_ref());
            let root = configured.clone().find(|root| Some(&root.path) == last).or(configured.next());
            let missing = || {
                Error::reading(
                    agent.layout().home_folder(),
                    std::io::Error::other("this agent has no folder"),
                )
            };
            return Ok((root.ok_or_else(missing)?.clone(), true));
        };
        let path = to.join(agent.layout().home_folder());
        let resolve = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let same = configured.find(|root| {
            resolve(&root.path) == resolve(to).join(agent.layout().home_folder()) || root.path == path
        });
        Ok(same.map_or((Root { agent, path }, false), |root| (root.clone(), true)))
    }
}
