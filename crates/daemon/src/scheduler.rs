//! The main loop: notices what has changed, and keeps each lane supplied with work.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use jiff::Timestamp;
use sd_notify::NotifyState;
use tokio::signal::unix::{Signal, SignalKind, signal};
use tokio::task::{Id, JoinError, JoinSet};
use xscript_archive::{Archive, Report, Scope, Settings};
use xscript_health::heartbeat::{self, Heartbeat, Watching};
use xscript_store::{Incidents, Lock, Store};

use crate::Ending;
use crate::backlog::Backlog;
use crate::chores::Chores;
use crate::job::{Done, FAREWELL, Job, Lane, LivePolicy, Stop};
use crate::poll::{Polled, PolledDatabases, PolledRoots};
use crate::setbacks::Setbacks;
use crate::upgrade::Upgrade;
use crate::upkeep::Upkeep;
use crate::watch::{Inbox, Watches};

const TICK: Duration = Duration::from_secs(1);
/// A turn is written in a burst, which is worth a short wait. A writer that never pauses is not waited for.
const SETTLE: Duration = Duration::from_millis(100);
/// Between live passes: each one costs a file and several syncs for every transcript that has grown.
const PACE: Duration = Duration::from_millis(700);
const POLL_INTERVAL: Duration = Duration::from_secs(2);
const SHORTEST_SCAN_INTERVAL: Duration = Duration::from_secs(30);
const LONGEST_SCAN_INTERVAL: Duration = Duration::from_secs(5 * 60);
/// Scans are spaced to take about one part in this many of a core.
const SCAN_SHARE: u32 = 2000;
const REWATCH_INTERVAL: Duration = Duration::from_secs(10 * 60);
const HUNG_AFTER: Duration = Duration::from_secs(5 * 60);
const IDLE_AFTER: Duration = Duration::from_secs(3);
const QUIET_AFTER: Duration = Duration::from_secs(60);

pub(crate) struct Signals(Signal, Signal);

impl Signals {
    pub(crate) fn listen() -> std::io::Result<Signals> {
        Ok(Signals(signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?))
    }

    async fn received(&mut self) {
        tokio::select! { _ = self.0.recv() => {}, _ = self.1.recv() => {} }
    }
}

struct Running {
    lane: Lane,
    since: Instant,
    huge_file: Option<PathBuf>,
}

pub(crate) struct Scheduler {
    settings: Arc<Settings>,
    chores: Chores,
    store: Store,
    lock: Lock,
    stop: Arc<Stop>,
    jobs: JoinSet<Done>,
    running: HashMap<Id, Running>,
    setbacks: Setbacks,
    idle_handles: Vec<Archive>,
    inbox: Arc<Inbox>,
    watches: Watches,
    active: Polled,
    folders: Option<Polled>,
    roots: PolledRoots,
    databases: PolledDatabases,
    backlog: Backlog,
    unclaimed: BTreeSet<PathBuf>,
    has_unparsed: bool,
    incidents: Incidents,
    upkeep: Upkeep,
    upgrade: Upgrade,
    heartbeat: Heartbeat,
    next: Times,
}

struct Times {
    tick: Instant,
    live: Instant,
    poll: Instant,
    scan: Instant,
    rewatch: Instant,
    upkeep: Instant,
    quiet: Instant,
    idle: Option<Instant>,
}

/// Whether `time` has come; if so, it is set `interval` ahead.
fn is_due(time: &mut Instant, interval: Duration) -> bool {
    let now = Instant::now();
    let is_due = now >= *time;
    if is_due {
        *time = now + interval;
    }
    is_due
}

impl Scheduler {
    pub(crate) fn new(chores: Chores, store: Store, lock: Lock) -> Scheduler {
        let (settings, options) = (chores.settings(), &chores.options);
        let (now, inbox) = (Instant::now(), Arc::<Inbox>::default());
        // Watching starts before the first scan, so that nothing falls between them.
        let watches = Watches::new(&settings.roots, options.events, &inbox);
        let (rewatch, upkeep) = (now + REWATCH_INTERVAL, now + options.upkeep_interval);
        Scheduler {
            heartbeat: Heartbeat {
                pid: std::process::id(),
                version: env!("CARGO_PKG_VERSION").to_owned(),
                started: Timestamp::now(),
                beat: Timestamp::UNIX_EPOCH,
                watching: watches.watching(),
                trouble: None,
                out_of_room: false,
            },
            next: Times {
                tick: now,
                live: now,
                poll: now,
                scan: now,
                rewatch,
                upkeep,
                quiet: now,
                idle: None,
            },
            upgrade: Upgrade::awaited_at(&options.program),
            settings: Arc::new(settings),
            chores,
            store,
            lock,
            stop: Arc::default(),
            jobs: JoinSet::new(),
            running: HashMap::new(),
            setbacks: Setbacks::default(),
            idle_handles: Vec::new(),
            inbox,
            watches,
            active: Polled::default(),
            folders: None,
            roots: PolledRoots::default(),
            databases: PolledDatabases::default(),
            backlog: Backlog::default(),
            unclaimed: BTreeSet::new(),
            has_unparsed: false,
            incidents: Incidents::default(),
            upkeep: Upkeep::new(),
        }
    }

    pub(crate) async fn run(mut self, mut signals: Signals) -> Result<Ending> {
        tracing::info!("archiving to {}", self.settings.archive.display());
        self.beat();
        _ = sd_notify::notify(&[NotifyState::Ready]);
        self.start(Lane::Upkeep, Job::FinishForgetting, None);
        let mut ending = loop {
            if is_due(&mut self.next.tick, TICK) {
                self.tick()?;
                if self.upgrade.is_ready(&self.chores.options) {
                    break Ending::Upgraded;
                }
            }
            self.supply_lanes();
            let wake = self.next_live_pass().map_or(self.next.tick, |pass| pass.min(self.next.tick));
            tokio::select! {
                () = signals.received() => break Ending::Stopped,
                Some(ended) = self.jobs.join_next_with_id() => self.collect(ended),
                () = self.inbox.wake.notified() => {}
                () = tokio::time::sleep_until(wake.into()) => {}
            }
        };
        if ending == Ending::Stopped {
            _ = sd_notify::notify(&[NotifyState::Stopping]);
        }
        self.stop.0.store(true, Ordering::Relaxed);
        self.start(Lane::Live, Job::Farewell, None);
        let all_jobs = async {
            while let Some(ended) = self.jobs.join_next_with_id().await {
                self.collect(ended);
            }
        };
        tokio::select! {
            _ = tokio::time::timeout(2 * FAREWELL, all_jobs) => {}
            // A second signal means now, and one during an upgrade is not to be outlived.
            () = signals.received() => ending = Ending::Stopped,
        }
        match ending {
            Ending::Stopped => tracing::info!("stopped"),
            Ending::Upgraded => {
                tracing::info!("{} was replaced; starting it", self.chores.options.program.display())
            }
        }
        Ok(ending)
    }

    fn tick(&mut self) -> Result<()> {
        ensure!(
            self.lock.is_in_force(),
            "the archive {} was removed while in use; start xscriptd again to make a new one",
            self.settings.archive.display()
        );
        let reloaded = self.chores.tick().filter(|settings| *settings != *self.settings);
        let has_fallen_back = matches!(self.watches.watching(), Watching::FallenBack(_));
        if reloaded.is_some() || (is_due(&mut self.next.rewatch, REWATCH_INTERVAL) && has_fallen_back) {
            self.settings = reloaded.map_or(self.settings.clone(), Arc::new);
            self.idle_handles.clear();
            self.watches = Watches::new(&self.settings.roots, self.chores.options.events, &self.inbox);
            self.inbox.dirty().add_everything();
        }
        self.watches.check_tops();
        self.poll();
        let is_running = |lane| self.running.values().any(|job| job.lane == lane);
        self.setbacks.retry(&self.store, is_running, &mut self.inbox.dirty());
        if self.next.idle.is_some_and(|idle| Instant::now() >= idle) && self.running.is_empty() {
            self.next.idle = None;
            self.active.pack();
            self.idle_handles.truncate(1);
            self.idle_handles.retain(|archive| archive.settle().is_ok());
        }
        self.beat();
        // A live pass that hangs stops the pings, and systemd restarts the daemon.
        if !self.is_hung() {
            _ = sd_notify::notify(&[NotifyState::Watchdog]);
        }
        Ok(())
    }

    fn is_hung(&self) -> bool {
        self.running.values().any(|job| job.lane == Lane::Live && job.since.elapsed() > HUNG_AFTER)
    }

    fn poll(&mut self) {
        let has_events = self.watches.watching() == Watching::Events;
        if has_events == self.folders.is_some() {
            self.folders = (!has_events).then(Polled::default);
            self.next.scan = Instant::now();
        }
        if is_due(&mut self.next.scan, SHORTEST_SCAN_INTERVAL) {
            self.inbox.dirty().add_everything();
        }
        // Ticks drift, so this is due a little early rather than a whole tick late.
        if is_due(&mut self.next.poll, POLL_INTERVAL - TICK / 2) {
            let changed =
                [self.active.changed(), self.folders.as_mut().map(Polled::changed).unwrap_or_default()];
            self.inbox.dirty().add(changed.into_iter().flatten());
            self.inbox.dirty().add(self.roots.changed(&self.settings.roots));
            self.inbox.dirty().add(self.databases.changed(&self.settings.roots));
        }
    }

    fn beat(&mut self) {
        let hang = self.is_hung().then(|| "a capture has been waiting for minutes".to_owned());
        let trouble = hang.or_else(|| self.setbacks.trouble());
        let out_of_room = self.setbacks.is_out_of_room();
        let current =
            Heartbeat { watching: self.watches.watching(), trouble, out_of_room, ..self.heartbeat.clone() };
        // This goes by the wall clock, so that the first tick after a suspend beats.
        if current != self.heartbeat
            || Timestamp::now().duration_since(current.beat).unsigned_abs() >= heartbeat::INTERVAL
        {
            self.heartbeat = Heartbeat { beat: Timestamp::now(), ..current };
            if let Err(error) = self.heartbeat.write(&self.store, &self.settings.archive) {
                tracing::debug!("cannot write the heartbeat: {error}");
            }
        }
    }

    fn is_free(&self, lane: Lane) -> bool {
        !self.running.values().any(|job| job.lane == lane) && !self.setbacks.is_resting(lane)
    }

    fn next_live_pass(&self) -> Option<Instant> {
        self.inbox
            .dirty()
            .since
            .filter(|_| self.is_free(Lane::Live))
            .map(|since| (since + SETTLE).max(self.next.live))
    }

    fn supply_lanes(&mut self) {
        if self.next_live_pass().is_some_and(|pass| Instant::now() >= pass) {
            self.next.live = Instant::now() + PACE;
            let failing = self.setbacks.resting_files();
            let avoid = self
                .running
                .values()
                .filter_map(|job| job.huge_file.as_ref())
                .chain(failing)
                .cloned()
                .collect();
            let policy = LivePolicy {
                avoid,
                folders: self.folders.as_ref().map(|_| Polled::default()),
                ..LivePolicy::default()
            };
            let scope = self.inbox.dirty().take();
            self.start(Lane::Live, Job::Live(policy, scope), None);
        }
        if let Some(paths) = self.is_free(Lane::Large).then(|| self.backlog.take_large()).flatten() {
            self.start(Lane::Large, Job::Bulk(paths), None);
        }
        for lane in [Lane::Huge, Lane::SecondHuge] {
            let path = self.is_free(lane).then(|| self.backlog.take_huge()).flatten();
            if let Some(path) =
                path.filter(|path| !self.running.values().any(|job| job.huge_file.as_ref() == Some(path)))
            {
                self.start(lane, Job::Bulk([path.clone()].into()), Some(path));
            }
        }
        if self.is_free(Lane::Index) && std::mem::take(&mut self.has_unparsed) {
            self.start(Lane::Index, Job::Index, None);
        }
        if self.is_free(Lane::Upkeep) && !self.incidents.is_empty() {
            let incidents = std::mem::take(&mut self.incidents);
            self.start(Lane::Upkeep, Job::Attend(incidents), None);
        }
        if self.is_free(Lane::Upkeep) && is_due(&mut self.next.upkeep, self.chores.options.upkeep_interval) {
            self.start(
                Lane::Upkeep,
                Job::Upkeep { state: self.upkeep, is_quiet: Instant::now() >= self.next.quiet },
                None,
            );
        }
    }

    fn start(&mut self, lane: Lane, job: Job, huge_file: Option<PathBuf>) {
        let (archive, settings, stop) = (self.idle_handles.pop(), self.settings.clone(), self.stop.clone());
        let id = self.jobs.spawn_blocking(move || job.run(archive, settings, &stop)).id();
        self.running.insert(id, Running { lane, since: Instant::now(), huge_file });
    }

    fn collect(&mut self, ended: Result<(Id, Done), JoinError>) {
        let Some(Running { lane, huge_file, .. }) =
            self.running.remove(&ended.as_ref().map_or_else(JoinError::id, |(id, _)| *id))
        else {
            return;
        };
        self.next.idle = Some(Instant::now() + IDLE_AFTER);
        // It may have grown while it was read.
        self.inbox.dirty().add(huge_file);
        let Done { job, archive, result, has_unparsed, incidents, took } = match ended {
            Ok((_, done)) => done,
            Err(panic) => return self.setbacks.lane_failed(lane, panic.to_string(), None),
        };
        self.idle_handles.extend(archive.filter(|archive| Arc::ptr_eq(archive.settings(), &self.settings)));
        self.has_unparsed |= has_unparsed;
        self.incidents.merge(incidents);
        match job {
            Job::Live(policy, scope) => self.learn(policy, &scope, took),
            Job::Upkeep { state, .. } => self.upkeep = state,
            Job::Index => self.inbox.dirty().add(std::mem::take(&mut self.unclaimed)),
            Job::Bulk(_) | Job::Attend(_) | Job::FinishForgetting | Job::Farewell => {}
        }
        match result {
            Ok(report) => self.succeed(lane, report),
            Err(error) => {
                let free =
                    if error.is_no_room() { self.store.room().ok().map(|room| room.free) } else { None };
                self.setbacks.lane_failed(lane, error.to_string(), free);
            }
        }
    }

    fn learn(&mut self, policy: LivePolicy, scope: &Scope, took: Duration) {
        if matches!(scope, Scope::All) {
            self.active = Polled::default();
            // Only inotify reports every append, so only with it can scans be rare.
            let is_told_everything = cfg!(target_os = "linux") && self.folders.is_none();
            let longest = if is_told_everything { LONGEST_SCAN_INTERVAL } else { SHORTEST_SCAN_INTERVAL };
            if self.folders.is_some() == policy.folders.is_some() {
                self.next.scan =
                    Instant::now() + took.saturating_mul(SCAN_SHARE).clamp(SHORTEST_SCAN_INTERVAL, longest);
            }
        }
        self.active.merge(policy.active);
        self.active.keep_most_active();
        if let Some((known, found)) = self.folders.as_mut().zip(policy.folders) {
            known.merge(found);
        }
        self.backlog.add(policy.deferred);
    }

    fn succeed(&mut self, lane: Lane, Report { captured, gone, unclaimed, .. }: Report) {
        self.setbacks.lane_succeeded(lane);
        if captured.files > 0 {
            self.next.quiet = Instant::now() + QUIET_AFTER;
            tracing::debug!("archived {} bytes of {} files", captured.bytes, captured.files);
        }
        if gone > 0 {
            tracing::info!("files deleted from the agents' folders, which the archive keeps: {gone}");
        }
        self.backlog.add(captured.deferred);
        // A plan is written just before the transcript that names it is parsed. Older files wait for a scan.
        let is_recent = |path: &PathBuf| {
            path.metadata()
                .and_then(|it| it.modified())
                .is_ok_and(|time| time.elapsed().is_ok_and(|age| age < QUIET_AFTER))
        };
        self.unclaimed.extend(unclaimed.into_iter().filter(is_recent));
        captured.problems.into_iter().for_each(|problem| self.setbacks.file_failed(problem));
    }
}
