//! What has been said already. It is kept on disk, so that a restart does not say it all again.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use xscript_setup::config;
use xscript_store::Hash;

const REMINDER: SignedDuration = SignedDuration::from_hours(24);
const RETRY: SignedDuration = SignedDuration::from_mins(30);
/// These come and go by themselves, so a return within the day is the same problem.
const RECURRING: [&str; 3] = ["daemon_error", "disk_full", "service_failing"];
const FAILURES_COUNT_FOR: SignedDuration = SignedDuration::from_hours(1);
const MOST_FAILURES_KEPT: usize = 10;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Said {
    shrunk: BTreeSet<String>,
    failures: Vec<Timestamp>,
    /// When each kind of problem may next be told of.
    silent_until: BTreeMap<String, Timestamp>,
}

pub struct History {
    path: PathBuf,
    said: Said,
    saved: Said,
    /// The sessions in the last alert about shrinking.
    last_shrunk: Vec<String>,
}

fn after(delay: SignedDuration) -> Timestamp {
    Timestamp::now().checked_add(delay).unwrap_or(Timestamp::MAX)
}

impl History {
    pub fn load(home: &Path, archive: &Path) -> History {
        let name = format!("alerts-{:.8}.toml", Hash::of(archive.as_os_str().as_bytes()));
        let path = config::state_folder(home).join(name);
        // Without it, the worst that happens is an alert too many.
        let said: Said = config::read(&path).ok().flatten().unwrap_or_default();
        History { path, saved: said.clone(), said, last_shrunk: Vec::new() }
    }

    pub fn save(&mut self) {
        if self.said != self.saved && config::write(&self.path, "run", &self.said).is_ok() {
            self.saved = self.said.clone();
        }
    }

    fn is_silenced(&self, kind: &str) -> bool {
        // A time further off was set by a wrong clock.
        self.said
            .silent_until
            .get(kind)
            .is_some_and(|&until| Timestamp::now() < until && until <= after(REMINDER))
    }

    /// Whether it is time to tell of a problem. If so, that is taken as done.
    pub fn begin(&mut self, kind: &str) -> bool {
        let is_due = !self.is_silenced(kind);
        if is_due {
            self.said.silent_until.insert(kind.to_owned(), after(REMINDER));
        }
        is_due
    }

    /// Takes back an alert that reached nobody.
    pub fn retry_soon(&mut self, kind: &str) {
        self.said.silent_until.insert(kind.to_owned(), after(RETRY));
        if kind == "shrunk" {
            self.said.shrunk.retain(|session| !self.last_shrunk.contains(session));
        }
    }

    /// Forgets the problems that are over, so that their return is news.
    pub fn close_all_but(&mut self, lasting: &[&str]) {
        let stays = |kind: &str| lasting.contains(&kind) || RECURRING.contains(&kind) || kind == "shrunk";
        self.said.silent_until.retain(|kind, _| stays(kind));
    }

    /// Returns those that are news. Unless `shrunk` may be incomplete, the others are taken to be whole again.
    pub fn note_shrunk(&mut self, shrunk: BTreeSet<String>, is_incomplete: bool) -> Vec<String> {
        if !is_incomplete {
            self.said.shrunk.retain(|session| shrunk.contains(session));
        }
        let news: Vec<String> = shrunk.difference(&self.said.shrunk).cloned().collect();
        let is_only_a_retry = news.iter().all(|session| self.last_shrunk.contains(session));
        if news.is_empty() || (is_only_a_retry && self.is_silenced("shrunk")) {
            return Vec::new();
        }
        self.said.shrunk.extend(shrunk);
        self.last_shrunk.clone_from(&news);
        news
    }

    /// Returns how often the daemon has failed lately, this time included.
    pub fn note_failure(&mut self) -> usize {
        let now = Timestamp::now();
        self.said.failures.retain(|&time| now.duration_since(time).abs() < FAILURES_COUNT_FOR);
        self.said.failures.push(now);
        self.said.failures.drain(..self.said.failures.len().saturating_sub(MOST_FAILURES_KEPT));
        self.said.failures.len()
    }
}
