//! Writes archived files back. This is the only code that writes in an agent's folder.

mod app;
mod decide;
mod destination;
mod job;
mod live;
mod open_files;
mod select;
mod shared;
mod write;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use xscript_agents::{Agent, Relation, Root, STREAMS};
use xscript_index::{Displaced, SessionKey};
use xscript_store::{Duty, Runs};

use self::destination::Unsynced;
use self::job::Job;
use self::live::{Live, LiveFiles};
use self::select::Group;
use crate::streams::is_stream;
use crate::unarchived::Sources;
use crate::{Archive, Error, Monitor, Policy, Scope, Silent, Task};

/// Each holds two decoded packs. They spend much of their time waiting for the disk, so they may outnumber the cores.
const MOST_WORKERS: usize = 3;
/// A larger session may be packs that do not compress, which double what a worker holds. There is then one worker less.
const HEAVY: u64 = 64 << 20;

/// More than subagents are ever nested, and the end of a line of parents that loops.
const MOST_PARENTS: usize = 64;

#[derive(Clone, Debug)]
pub enum Selection {
    /// These sessions, with the files of their projects that are missing.
    Sessions(Vec<SessionKey>),
    /// One session, as it was when its transcript was this version, counted from 1.
    Version(SessionKey, usize),
    All,
}

#[derive(Clone, Debug)]
pub struct Restore {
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
    Refused(Refusal),
}

/// One file of a restore.
#[derive(Debug)]
pub struct RestoredFile {
    pub path: PathBuf,
    pub bytes: u64,
    /// How many of those bytes the archive has lost.
    pub lost: u64,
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
    /// The turns that replacing the transcript takes out of the client's copy, or would.
    pub displaced: Option<Displaced>,
    /// The numbers of the versions that hold turns which the restored one lacks.
    pub other_versions: Vec<usize>,
    /// The number of the version that a restored fork points into, if that is not the one restored.
    pub forked_version: Option<usize>,
    /// The rollouts that it continues and the archive lacks.
    pub missing_ancestors: Vec<String>,
    pub files: Vec<RestoredFile>,
    /// The identical copies that were removed from the project's old folder.
    pub moved_from: Vec<PathBuf>,
    /// How what the client now has differs from the archive.
    pub remarks: Vec<String>,
    /// What the person has to do before the client has the session.
    pub next_step: Option<String>,
}

/// What a restore is to write, and what it finds there.
struct Plan {
    groups: Vec<Group>,
    /// For each group, its root and whether the agent uses that.
    roots: Vec<(Root, bool)>,
    live: Live,
}

/// Beside a restore, capture gets no more.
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
        let mut plan = self.plan(request, monitor)?;
        // What the clients have done since the last capture may change which version is the best.
        let scope = plan.live.transcripts(&plan.roots);
        let caught_up = if request.dry_run { None } else { self.catch_up(&scope)? };
        if caught_up == Some(true) {
            plan = self.plan(request, monitor)?;
        }
        let sources = if caught_up.is_some() && !self.gate.excludes_any() {
            Sources::new()
        } else {
            self.surveyor().survey(&scope, &mut |_, _| {})?.sources(&self.settings, self.index()?)?
        };
        let left_behind = self.copies_to_move(request, &plan.groups, &mut plan.live.files)?;
        monitor.begin(Task::Restoring, plan.groups.iter().map(Group::bytes).sum());
        let mut restored = self.write_groups(request, &plan, &sources, monitor)?;
        if request.dry_run {
            return Ok(restored);
        }

        let touched = restored.iter().filter(|session| session.in_place).flat_map(|session| &session.files);
        let mut touched: BTreeSet<PathBuf> = touched.map(|file| file.path.clone()).collect();
        // A twin may have gone too.
        let twins = plan.live.files.values().flatten().filter(|it| it.agent.layout().renewal().is_some());
        touched.extend(twins.map(|twin| twin.path.clone()));
        let imported =
            restored.iter().filter(|it| it.in_place && it.root.agent.layout().database().is_some());
        touched.extend(imported.map(|it| it.root.path.join(STREAMS)));
        touched.extend(live::remove_moved(left_behind, &mut restored)?);
        if request.keep_newest {
            touched.extend(plan.live.keep_newest(&plan.groups, &restored));
        }
        // The scan that follows needs about as much memory as the plan has.
        drop(plan);
        self.catch_up(&Scope::Paths(touched))?;
        Ok(restored)
    }

    fn plan(&self, request: &Restore, monitor: &dyn Monitor) -> Result<Plan, Error> {
        let mut groups = self.select_checked(request, monitor)?;
        app::drop_superseded(&mut groups);
        let root_for = |group| self.root_for(group, request.to.as_deref());
        let roots: Vec<(Root, bool)> = groups.iter().map(root_for).collect::<Result<_, _>>()?;
        Ok(Plan { live: self.look_at_roots(&groups, &roots)?, groups, roots })
    }

    /// Archives what has changed within `scope`, and says whether anything had. `None` if the archive cannot take it,
    /// which stops no restore.
    fn catch_up(&self, scope: &Scope) -> Result<Option<bool>, Error> {
        if !self.is_writable() {
            return Ok(None);
        }
        let reconciled = self.reconcile(scope, &mut OneThread, &Silent);
        match reconciled.and_then(|report| self.index_all(&Silent).map(|()| report)) {
            Ok(report) => Ok(Some(report.captured.files + report.captured.recognised + report.gone > 0)),
            Err(error) if error.is_no_room() || error.is_unreadable() => {
                tracing::warn!("{error}");
                Ok(None)
            }
            Err(error) => Err(error),
        }
    }

    /// The groups of one stage may be written at once. The ancestors that come along are written only once their forks
    /// are there, and a client imports a subagent only after its parent.
    fn stage_of(&self, group: &Group) -> Result<usize, Error> {
        let is_imported = group.items.first().is_some_and(|item| is_stream(&item.path));
        let Some(mut key) = group.session.clone().filter(|_| is_imported) else {
            return Ok(usize::from(!group.requested));
        };
        for depth in 1..MOST_PARENTS {
            let parent = self.index()?.session(&key)?.and_then(|session| session.parent);
            match parent.filter(|parent| parent.relation == Relation::Subagent) {
                Some(parent) => key.id = parent.id,
                None => return Ok(depth),
            }
        }
        Ok(MOST_PARENTS)
    }

    /// Returns what became of each group, in their order.
    fn write_groups(
        &self,
        request: &Restore,
        Plan { groups, roots, live }: &Plan,
        sources: &Sources,
        monitor: &dyn Monitor,
    ) -> Result<Vec<RestoredSession>, Error> {
        let live = &live.files;
        let (mending, claiming) = (&Mutex::new(()), &Mutex::new(()));
        let results: Vec<OnceLock<RestoredSession>> = groups.iter().map(|_| OnceLock::new()).collect();
        let write = |archive: &Archive, runs: &Runs<'_, usize>| {
            let mut unpacker = runs.unpacker(&archive.store);
            let (unsynced, importers) = (&Unsynced::default(), &RefCell::default());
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
                    sources,
                    unsynced,
                    importers,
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
        let mut stages: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
        for (index, group) in groups.iter().enumerate() {
            stages.entry(self.stage_of(group)?).or_default().push(index);
        }
        for (stage, indices) in stages {
            let workers = if stage == 0 { most_workers } else { 1 };
            self.share(&indices, workers, |&index| groups[index].bytes(), write)?;
        }
        Ok(results.into_iter().filter_map(OnceLock::into_inner).collect())
    }

    /// Chooses what to write, once the catalog is known to be right about it and what can be mended has been.
    fn select_checked(&self, request: &Restore, monitor: &dyn Monitor) -> Result<Vec<Group>, Error> {
        let select = || {
            // The best version is known only once every version is parsed.
            match self.index_to_decide(monitor) {
                Err(error) if error.is_unreadable() => tracing::warn!("{error}"),
                indexed => indexed?,
            }
            self.select(request)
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
            let mut own = group.items.iter().filter(|item| !app::is_of_app(agent, item));
            let last = own.find_map(|item| item.last_root.as_ref());
            let root = configured.clone().find(|root| Some(&root.path) == last).cloned();
            let root =
                root.or_else(|| app::task_root(&self.settings, group, last)).or(configured.next().cloned());
            let missing = || {
                Error::reading(
                    agent.layout().home_folder(),
                    std::io::Error::other("this agent has no folder"),
                )
            };
            return Ok((root.ok_or_else(missing)?, true));
        };
        let path = to.join(agent.layout().home_folder());
        let resolve = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let same = configured.find(|root| {
            resolve(&root.path) == resolve(to).join(agent.layout().home_folder()) || root.path == path
        });
        Ok(same.map_or((Root { agent, path }, false), |root| (root.clone(), true)))
    }
}
