//! A whole restore: choose, archive what has changed, write, and archive what was written.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use xscript_agents::{Agent, Relation, Root, STREAMS};
use xscript_store::{Crew, Duty, Runs};

use super::group::Group;
use super::job::Job;
use super::live::{self, Live, copies_to_move, look_at_roots};
use super::select::select;
use super::unsynced::Unsynced;
use super::{Restore, RestoredSession, Unfinished, app};
use crate::indexer::{index_all, index_to_decide};
use crate::reconcile::{reconcile, surveyor};
use crate::unarchived::Sources;
use crate::upkeep::{audit_lengths, mend};
use crate::{Archive, Error, Monitor, Policy, Scope, Silent, Task};

/// More than subagents are ever nested, and the end of a line of parents that loops.
const MOST_PARENTS: usize = 64;
/// The memory of its plan and its result.
const BYTES_PER_GROUP: u64 = 2000;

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

/// Restores. A session that cannot be restored stops no other; each one's fate is in the result.
pub fn restore(
    archive: &Archive,
    request: &Restore,
    monitor: &dyn Monitor,
) -> Result<Vec<RestoredSession>, Error> {
    let _alone = archive.take_duty(Duty::Restore)?;
    let mut plan = make_plan(archive, request, monitor)?;
    // What the clients have done since the last capture may change which version is the best.
    let scope = plan.live.transcripts(&plan.roots);
    let caught_up = if request.dry_run { None } else { archive_changes(archive, &scope)? };
    if caught_up == Some(true) {
        drop(plan);
        plan = make_plan(archive, request, monitor)?;
    }
    let sources = if caught_up.is_some() && !archive.gate.excludes_any() {
        Sources::new()
    } else {
        surveyor(archive).survey(&scope, &mut |_, _| {})?.sources(&archive.settings, archive.index()?)?
    };
    let is_recorded =
        !request.dry_run && archive.is_writable() && plan.roots.iter().any(|(_, in_place)| *in_place);
    if is_recorded
        && let Err(error) = Unfinished::begin(archive, request, &plan.groups, &plan.roots, &plan.live)
    {
        tracing::warn!("{error}");
    }
    let left_behind = copies_to_move(archive, request, &plan.groups, &mut plan.live.files)?;
    monitor.begin(Task::Restoring, plan.groups.iter().map(Group::bytes).sum());
    let mut restored = write_groups(archive, request, &plan, &sources, monitor)?;
    if request.dry_run {
        return Ok(restored);
    }

    let touched = restored.iter().filter(|session| session.in_place).flat_map(|session| &session.files);
    let mut touched: BTreeSet<PathBuf> = touched.map(|file| file.path.clone()).collect();
    // A twin may have gone too.
    let twins = plan.live.files.values().flatten().filter(|it| it.agent.description().renewal.is_some());
    touched.extend(twins.map(|twin| twin.path.clone()));
    let imported = restored.iter().filter(|it| it.in_place && it.root.agent.description().database.is_some());
    touched.extend(imported.map(|it| it.root.path.join(STREAMS)));
    touched.extend(live::remove_moved(left_behind, &mut restored)?);
    if request.keep_newest {
        touched.extend(plan.live.keep_newest(&plan.groups, &restored));
    }
    // The scan that follows needs about as much memory as the plan has.
    drop(plan);
    if is_recorded && let Err(error) = Unfinished::end(archive, &restored) {
        tracing::warn!("{error}");
    }
    archive_changes(archive, &Scope::Paths(touched))?;
    Ok(restored)
}

fn make_plan(archive: &Archive, request: &Restore, monitor: &dyn Monitor) -> Result<Plan, Error> {
    let mut groups = select_checked(archive, request, monitor)?;
    app::drop_superseded(&mut groups);
    let mut below_to = HashMap::new();
    let roots = groups.iter().map(|group| match &request.to {
        Some(to) => {
            Ok(below_to.entry(group.agent).or_insert_with(|| root_below(archive, group.agent, to)).clone())
        }
        None => Ok((own_root(archive, group)?, true)),
    });
    let roots: Vec<(Root, bool)> = roots.collect::<Result<_, Error>>()?;
    Ok(Plan { live: look_at_roots(archive, &groups, &roots)?, groups, roots })
}

/// Archives what has changed within `scope`, and says whether anything had. `None` if the archive cannot take it,
/// which stops no restore.
fn archive_changes(archive: &Archive, scope: &Scope) -> Result<Option<bool>, Error> {
    if !archive.is_writable() {
        return Ok(None);
    }
    let reconciled = reconcile(archive, scope, &mut OneThread, &Silent);
    match reconciled.and_then(|report| index_all(archive, &Silent).map(|()| report)) {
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
fn stage_of(archive: &Archive, group: &Group) -> Result<usize, Error> {
    let mut key = match &group.session {
        Some(key) if group.is_rows() => key.clone(),
        _ => return Ok(usize::from(!group.requested)),
    };
    for depth in 1..MOST_PARENTS {
        let parent = archive.index()?.session(&key)?.and_then(|session| session.parent);
        match parent.filter(|parent| parent.relation == Relation::Subagent) {
            Some(parent) => key.id = parent.id,
            None => return Ok(depth),
        }
    }
    Ok(MOST_PARENTS)
}

/// Returns what became of each group, in their order.
fn write_groups(
    archive: &Archive,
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
        let failures = unsynced.finish()?;
        written.map(|()| failures)
    };
    let mut stages: BTreeMap<usize, Vec<usize>> = BTreeMap::new();
    for (index, group) in groups.iter().enumerate() {
        stages.entry(stage_of(archive, group)?).or_default().push(index);
    }
    let mut failures = HashMap::new();
    for (stage, indices) in stages {
        let most = if stage == 0 { usize::MAX } else { 1 };
        let crew = Crew { most, bytes_per_item: BYTES_PER_GROUP, ..Crew::READERS };
        let of_workers = archive.share(&indices, crew, |&index| groups[index].bytes(), write)?;
        failures.extend(of_workers.into_iter().flatten());
    }
    let mut restored: Vec<RestoredSession> = results.into_iter().filter_map(OnceLock::into_inner).collect();
    restored.iter_mut().for_each(|session| session.take_failures(&mut failures));
    Ok(restored)
}

/// Chooses what to write, once the catalog is known to be right about it and what can be mended has been.
fn select_checked(archive: &Archive, request: &Restore, monitor: &dyn Monitor) -> Result<Vec<Group>, Error> {
    let choose = || {
        // The best version is known only once every version is parsed.
        match index_to_decide(archive, monitor) {
            Err(error) if error.is_unreadable() => tracing::warn!("{error}"),
            indexed => indexed?,
        }
        select(archive, request)
    };
    let groups = choose()?;
    let versions = || groups.iter().flat_map(|group| &group.items).map(|item| &item.version);
    let was_wrong = match audit_lengths(archive, &versions().map(|it| it.info.id).collect::<Vec<_>>()) {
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
        mend(archive, monitor)?;
    }
    if was_wrong || may_mend { choose() } else { Ok(groups) }
}

/// The agent's folder to restore into. A stored path never decides this alone.
fn own_root(archive: &Archive, group: &Group) -> Result<Root, Error> {
    let agent = group.agent;
    let mut configured = archive.settings.roots.iter().filter(|root| root.agent == agent);
    let mut own = group.items.iter().filter(|item| !app::is_of_app(agent, item));
    let last = own.find_map(|item| item.last_root.as_ref());
    let root = configured.clone().find(|root| Some(&root.path) == last).cloned();
    let root = root.or_else(|| app::task_root(&archive.settings, group, last)).or(configured.next().cloned());
    root.ok_or_else(|| {
        Error::reading(agent.description().home_folder, std::io::Error::other("this agent has no folder"))
    })
}

/// The folder below `to` to restore into, and whether the agent uses it.
fn root_below(archive: &Archive, agent: Agent, to: &Path) -> (Root, bool) {
    let mut configured = archive.settings.roots.iter().filter(|root| root.agent == agent);
    let path = to.join(agent.description().home_folder);
    let resolve = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
    let same = configured.find(|root| {
        resolve(&root.path) == resolve(to).join(agent.description().home_folder) || root.path == path
    });
    same.map_or((Root { agent, path }, false), |root| (root.clone(), true))
}
