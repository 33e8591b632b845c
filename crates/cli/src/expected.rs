//! Remembers, outside the archive, which archive the service was keeping. Otherwise one that vanished would be replaced
//! by an empty one, and nothing would know.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use xscript_index::Index;
use xscript_index::State;
use xscript_store::{Hash, Store};

use crate::config::{self, RecordedPath};
use crate::context::Context;

/// The file is written when something has changed, or else this often.
const REFRESH: SignedDuration = SignedDuration::from_hours(12);

/// An archive as the service last saw it.
#[derive(Clone, Debug, Deserialize, Serialize)]
pub struct Expected {
    /// The hash of the store's token.
    token: Hash,
    pub sessions: u64,
    /// Those that no agent had any more.
    pub pruned: u64,
    pub seen: Timestamp,
}

/// By the archive's path.
type Archives = BTreeMap<String, Expected>;

impl Context {
    fn expected_path(&self) -> PathBuf {
        config::state_folder(&self.home).join("archives.toml")
    }

    fn archive_key(&self) -> String {
        RecordedPath(self.settings.archive.clone()).into()
    }

    fn expected_archives(&self) -> Result<Archives> {
        Ok(config::read(&self.expected_path())?.unwrap_or_default())
    }

    /// Whether a daemon of this user has kept an archive at this path.
    pub fn is_archive_expected(&self) -> bool {
        self.expected_archives().is_ok_and(|archives| archives.contains_key(&self.archive_key()))
    }

    /// The archive that the service was keeping at this path, if that is no longer the one there.
    pub fn vanished_archive(&self) -> Result<Option<Expected>> {
        let Some(expected) = self.expected_archives()?.remove(&self.archive_key()) else { return Ok(None) };
        let token = match Store::open(&self.settings.archive) {
            Err(xscript_store::Error::Missing(_)) => None,
            store => store?.token()?,
        };
        Ok((token.map(|token| Hash::of(&token)) != Some(expected.token)).then_some(expected))
    }

    /// Notes the archive as it is now, unless another one is still missed.
    pub fn expect_archive(&self) -> Result<()> {
        if self.vanished_archive()?.is_some() {
            return Ok(());
        }
        let token = Hash::of(&Store::open(&self.settings.archive)?.make_token()?);
        let mut archives = self.expected_archives()?;
        let last = archives.get(&self.archive_key());
        let counts = Index::open_read_only(&self.settings.archive)
            .and_then(|index| Ok((index.session_count()?, index.sessions_in(State::Pruned)?.len() as u64)));
        let (sessions, pruned) = counts.ok().or(last.map(|it| (it.sessions, it.pruned))).unwrap_or_default();
        let seen = Timestamp::now();
        let is_current = |last: &Expected| {
            (last.sessions, last.pruned) == (sessions, pruned)
                && seen.duration_since(last.seen).abs() < REFRESH
        };
        if last.is_some_and(is_current) {
            return Ok(());
        }
        archives.insert(self.archive_key(), Expected { token, sessions, pruned, seen });
        config::write(&self.expected_path(), "run", &archives)
    }

    /// Stops expecting any archive at this path, until the service next looks.
    pub fn stop_expecting_archive(&self) -> Result<()> {
        let mut archives = self.expected_archives()?;
        if archives.remove(&self.archive_key()).is_none() {
            return Ok(());
        }
        config::write(&self.expected_path(), "run", &archives)
    }
}
