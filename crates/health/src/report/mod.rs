//! The facts behind `status`, which are also its JSON.

mod coverage;
mod daemon;
mod problems;
mod remotes;

use anyhow::Result;
use jiff::Timestamp;
use serde::Serialize;
use xscript_agents::{Agent, Reach};
use xscript_archive::{Census, View};
use xscript_index::{Index, State};
use xscript_setup::Setup;
use xscript_store::{Duty, Millis};

pub use self::daemon::Daemon;
pub use self::remotes::Lag;
use crate::briefing::Briefs;
use crate::problem::{self, Problem};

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
    pub briefs: Option<Briefs>,
    pub problems: Vec<Problem>,
    #[serde(skip)]
    pub last_checked: Option<Timestamp>,
    #[serde(skip)]
    pub census: Census,
}

fn timestamp(time: Millis) -> Timestamp {
    Timestamp::from_millisecond(time.0).unwrap_or_default()
}

impl Report {
    /// `archive` is `None` while there is none.
    pub fn gather(setup: &Setup, archive: Option<View<'_>>, reach: Reach) -> Result<Report> {
        let settings = &setup.settings;
        let mut census = match archive {
            Some(View { store, index }) => Census::take(settings, Some(store), index, reach)?,
            None => Census::take(settings, None, &Index::empty()?, reach)?,
        };
        let is_named = |root| setup.lookouts.iter().any(|lookout| lookout.roots().any(|it| it == root));
        census.roots.retain(|it| {
            it.exists
                || it.is_in_use
                || it.root.agent.description().is_always_shown
                || is_named(it.root.clone())
        });
        let is_locked = |duty| archive.is_some_and(|view| view.store.is_locked(duty));
        let daemon = Daemon::of(setup, is_locked(Duty::Daemon));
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
        let remotes = Lag::of_all(setup, archive)?;
        let mut problems = Vec::from_iter(problem::vanished(setup));
        problems.extend(problems::find(setup, &census, &daemon, is_locked(Duty::Upkeep)));
        problems.extend(archive.and_then(|view| problem::damaged_token(view.store)));
        problems.extend(remotes.iter().flat_map(|remote| remote.problems(&daemon)));
        let briefs = Briefs::of(setup);
        problems.extend(briefs.as_ref().and_then(Briefs::problem));
        let problems: Vec<Problem> = problems.into_iter().map(|problem| problem.addressed(setup)).collect();
        Ok(Report {
            needs_attention: problems.iter().any(|problem| problem.needs_attention),
            sessions: census.states.len() as u64,
            pruned: in_state(State::Pruned),
            shrunk: in_state(State::Shrunk),
            elsewhere: in_state(State::Elsewhere),
            remotes,
            briefs,
            pending_files: (census.waiting.len() + census.unreadable.len()) as u64,
            unreadable: census.unreadable.len() as u64,
            source_bytes: census.source_bytes,
            stored_bytes: census.stored_bytes,
            free_bytes: census.room.map(|room| room.free),
            archive: settings.archive.to_string_lossy().into_owned(),
            last_capture: census.captured.map(timestamp),
            verified: census.verified.map(timestamp),
            last_checked: census.last_checked.map(timestamp),
            roots: roots.collect(),
            daemon,
            problems,
            census,
        })
    }
}
