//! How far behind each remote is, and why.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::Serialize;
use xscript_archive::View;
use xscript_replica::Mark;
use xscript_setup::Setup;
use xscript_setup::remotes;
use xscript_text::units::{bytes, count, since};

use super::daemon::Daemon;
use crate::problem::{Problem, sentence, still_held};

/// The daemon pushes within minutes, so a change that has waited this long has been missed.
const OVERDUE: SignedDuration = SignedDuration::from_hours(24);

#[derive(Serialize)]
pub struct Lag {
    name: String,
    url: String,
    last_push: Option<Timestamp>,
    /// What has been archived since.
    behind_bytes: u64,
    forget_pending: bool,
    busy: bool,
    error: Option<String>,
    /// Why the service's last push failed, even if one by hand has worked since.
    service_error: Option<String>,
    /// When the first of those failures was.
    failing_since: Option<Timestamp>,
    /// Sessions that another machine has forgotten, and the next pull will.
    forgotten_elsewhere: usize,
    #[serde(skip)]
    holders: Vec<String>,
}

impl Lag {
    pub fn of_all(setup: &Setup, opened: Option<View<'_>>) -> Result<Vec<Lag>> {
        let all = remotes::all(setup)?;
        let archive = &setup.settings.archive;
        let now = match opened {
            Some(view) if !all.is_empty() => Mark::of(view.store, view.index.catalog())?,
            _ => Mark::default(),
        };
        let lag = |(name, remote): (String, xscript_replica::Remote)| {
            let standing = remote.standing(archive);
            Lag {
                name,
                url: setup.show(remote.location.to_string().as_ref()),
                last_push: standing.pushed,
                behind_bytes: now.bytes.saturating_sub(standing.mark.bytes),
                forget_pending: now.tombstones > standing.mark.tombstones,
                busy: remote.is_busy(archive),
                failing_since: standing.failing_since(),
                error: standing.trouble,
                service_error: standing.service_failure.map(|failure| failure.cause),
                forgotten_elsewhere: standing.forgotten_elsewhere,
                holders: standing.holders.iter().map(|holder| still_held(&remote, holder)).collect(),
            }
        };
        Ok(all.into_iter().map(lag).collect())
    }

    fn distance(&self) -> String {
        match (self.behind_bytes, self.forget_pending) {
            (0, false) if self.error.is_some() => "failing".into(),
            (0, false) => "up to date".into(),
            (0, true) => "behind by a `forget`".into(),
            (behind, _) => format!("{} behind", bytes(behind)),
        }
    }

    pub fn line(&self) -> String {
        let pushed =
            self.last_push.map_or("never pushed to".into(), |time| format!("pushed {} ago", since(time)));
        let busy = if self.busy { ", in use now" } else { "" };
        format!("{}  {}  {}, {pushed}{busy}", self.name, self.url, self.distance())
    }

    /// A service that has been removed is not expected to push.
    fn service_problem(&self, daemon: &Daemon) -> Option<Problem> {
        let error = self.service_error.as_ref()?;
        if !daemon.running && daemon.service.is_none() {
            return None;
        }
        let what = format!(
            "The service's last push to the remote {} failed, though one by hand has worked since.",
            self.name
        );
        let fix =
            "the service keeps trying; it has neither your shell's variables nor your terminal's permissions";
        Some(Problem::urgent("remote_failing", what, fix).about([sentence(error)]))
    }

    pub fn problems(&self, daemon: &Daemon) -> Vec<Problem> {
        let is_behind = self.behind_bytes > 0 || self.forget_pending;
        let is_overdue = self.last_push.is_some_and(|time| Timestamp::now().duration_since(time) > OVERDUE);
        let what = format!("The remote {} is {}", self.name, self.distance());
        let trouble = match &self.error {
            Some(error) => {
                let what = format!("The last push to the remote {} failed.", self.name);
                let problem =
                    Problem::urgent("remote_failing", what, "xscriptd push").about([sentence(error)]);
                Some(if daemon.running { problem.advising("The service keeps trying.") } else { problem })
            }
            None if is_behind && !daemon.running && !self.busy => {
                let problem = if is_overdue { Problem::urgent } else { Problem::notice };
                Some(problem(
                    "remote_behind",
                    format!("{what}, and no service is running to push to it."),
                    "xscriptd push",
                ))
            }
            None => self.service_problem(daemon),
        };
        let held = self
            .holders
            .iter()
            .map(|holder| Problem::notice("forgotten_but_held", holder.clone(), "xscriptd push"));
        let forgotten = (self.forgotten_elsewhere > 0).then(|| {
            let what = format!(
                "Another machine forgot {} that this one holds.",
                count(self.forgotten_elsewhere, "session")
            );
            Problem::notice("forgotten_elsewhere", what, "xscriptd pull")
        });
        trouble.into_iter().chain(held).chain(forgotten).collect()
    }
}
