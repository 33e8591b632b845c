//! The facts behind `status`, which are also its JSON.

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;
use xscript_agents::Agent;
use xscript_archive::Census;
use xscript_daemon::{Heartbeat, Watching};
use xscript_index::Index;
use xscript_index::State;
use xscript_store::Duty;

use super::problems;
use super::remotes::Lag;
use crate::access::is_archive_missing;
use crate::context::Context;
use crate::output::units::timestamp;
use crate::problem::{self, Problem};

#[derive(Serialize)]
pub struct Daemon {
    pub running: bool,
    /// The manager under which a service for this archive is installed.
    pub service: Option<String>,
    pub pid: Option<u32>,
    pub started: Option<Timestamp>,
    /// Whether it gets file events, rather than polling.
    pub events: Option<bool>,
    #[serde(skip)]
    pub heartbeat: Option<Heartbeat>,
}

#[derive(Serialize)]
pub struct Root {
    pub agent: Agent,
    pub path: String,
    pub exists: bool,
    pub readable: bool,
    /// The sessions in the folder now.
    pub sessions: u64,
    /// Those besides, which are excluded or forgotten.
    pub left_out: u64,
    pub due_for_cleanup: u64,
    pub cleanup_period_days: Option<u32>,
}

#[derive(Serialize)]
pub struct Report {
    pub needs_attention: bool,
    pub daemon: Daemon,
    pub sessions: u64,
    pub pruned: u64,
    pub shrunk: u64,
    /// Sessions that were pulled from other machines.
    pub elsewhere: u64,
    /// Files with bytes that are not archived, those that cannot be read included.
    pub pending_files: u64,
    pub unreadable: u64,
    pub source_bytes: u64,
    pub stored_bytes: u64,
    pub free_bytes: Option<u64>,
    pub archive: String,
    pub last_capture: Option<Timestamp>,
    /// Every object that existed then has been read back since.
    pub verified: Option<Timestamp>,
    pub roots: Vec<Root>,
    pub remotes: Vec<Lag>,
    pub problems: Vec<Problem>,
    #[serde(skip)]
    pub census: Census,
}

impl Report {
    pub fn gather(context: &Context) -> Result<Report> {
        let settings = &context.settings;
        let taken = context.read(|reader| {
            let census = Census::take(settings, Some(&reader.store), &reader.index)?;
            Ok((census, reader.store.is_locked(Duty::Daemon), reader.store.is_locked(Duty::Upkeep)))
        });
        let (census, running, is_in_upkeep) = match taken {
            Err(error) if is_archive_missing(&error) => {
                (Census::take(settings, None, &Index::empty()?)?, false, false)
            }
            taken => taken?,
        };
        let heartbeat = Heartbeat::read(&settings.archive).filter(|_| running);
        let daemon = Daemon {
            running,
            service: context.has_service().then(|| context.service(None).0.to_string()),
            pid: heartbeat.as_ref().map(|heartbeat| heartbeat.pid),
            started: heartbeat.as_ref().map(|heartbeat| heartbeat.started),
            events: heartbeat.as_ref().map(|heartbeat| heartbeat.watching == Watching::Events),
            heartbeat,
        };
        let roots = census.roots.iter().map(|it| Root {
            agent: it.root.agent,
            path: it.root.path.to_string_lossy().into_owned(),
            exists: it.exists,
            readable: !census.unreadable.iter().any(|problem| problem.path == it.root.path),
            sessions: it.sessions,
            left_out: it.left_out,
            due_for_cleanup: it.due,
            cleanup_period_days: it.retention_days,
        });
        let in_state = |state| census.states.values().filter(|&&it| it == state).count() as u64;
        let remotes = Lag::of_all(context, census.room.is_some())?;
        let mut problems = Vec::from_iter(problem::vanished(context));
        problems.extend(problems::find(context, &census, &daemon, is_in_upkeep));
        problems.extend(remotes.iter().flat_map(|remote| remote.problems(&daemon)));
        let problems: Vec<Problem> = problems.into_iter().map(|problem| problem.addressed(context)).collect();
        Ok(Report {
            needs_attention: problems.iter().any(|problem| problem.needs_attention),
            sessions: census.states.len() as u64,
            pruned: in_state(State::Pruned),
            shrunk: in_state(State::Shrunk),
            elsewhere: in_state(State::Elsewhere),
            remotes,
            pending_files: (census.waiting.len() + census.unreadable.len()) as u64,
            unreadable: census.unreadable.len() as u64,
            source_bytes: census.source_bytes,
            stored_bytes: census.stored_bytes,
            free_bytes: census.room.map(|room| room.free),
            archive: settings.archive.to_string_lossy().into_owned(),
            last_capture: census.captured.map(timestamp),
            verified: census.verified.map(timestamp),
            roots: roots.collect(),
            daemon,
            problems,
            census,
        })
    }
}
