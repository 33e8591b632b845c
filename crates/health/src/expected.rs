//! Remembers, outside the archive, which archive the service or `sync` was keeping. Otherwise one that vanished would be
//! replaced by an empty one, and nothing would know.

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use xscript_catalog::Catalog;
use xscript_index::{Index, State};
use xscript_setup::{Remembered, Setup};
use xscript_store::{Hash, Store};

/// The file is written when something has changed, or else this often.
const REFRESH: SignedDuration = SignedDuration::from_hours(12);

#[derive(Clone, Debug, PartialEq, Deserialize, Serialize)]
pub struct Expected {
    token: Hash,
    pub sessions: u64,
    /// Those that no agent had any more.
    pub pruned: u64,
    pub seen: Timestamp,
    #[serde(default)]
    extent: Extent,
    #[serde(default)]
    pub keeper: Keeper,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Keeper {
    #[default]
    Daemon,
    /// Only `sync`, so nobody expects a daemon to be running.
    Sync,
}

/// How far an archive has come. It only grows in this order, since a version goes only with a tombstone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Deserialize, Serialize)]
struct Extent {
    tombstones: u64,
    versions: u64,
}

impl Extent {
    /// `None` while the catalog is being built.
    fn of(setup: &Setup) -> Option<Extent> {
        let catalog = Catalog::open_read_only(&setup.settings.archive).ok()?;
        let _snapshot = catalog.database().snapshot().ok()?;
        Some(Extent { tombstones: catalog.tombstones().ok()?, versions: catalog.version_count().ok()? })
    }
}

fn remembered(setup: &Setup) -> Remembered {
    Remembered::new(&setup.home, "archives.toml", &setup.settings.archive)
}

/// `None` if no archive is expected at this path.
pub fn keeper(setup: &Setup) -> Option<Keeper> {
    Some(remembered(setup).get::<Expected>().ok()??.keeper)
}

/// The archive that was being kept at this path, if another or an older copy is there now.
pub fn vanished(setup: &Setup) -> Result<Option<Expected>> {
    let Some(expected) = remembered(setup).get::<Expected>()? else { return Ok(None) };
    let is_another = match Store::open(&setup.settings.archive) {
        Err(xscript_store::Error::Missing(_)) => true,
        store => {
            let store = store?;
            match store.token()? {
                Some(token) => Hash::of(&token) != expected.token,
                // With both copies rotten, only the extent can tell.
                None => !store.is_token_damaged()?,
            }
        }
    };
    let was_rolled_back = || Extent::of(setup).is_some_and(|extent| extent < expected.extent);
    Ok((is_another || was_rolled_back()).then_some(expected))
}

/// Notes the archive as it is now, unless another one is still missed.
pub fn note(setup: &Setup, keeper: Keeper) -> Result<()> {
    if vanished(setup)?.is_some() {
        return Ok(());
    }
    let token = Hash::of(&Store::open(&setup.settings.archive)?.make_token()?);
    let last: Option<Expected> = remembered(setup).get()?;
    let last = last.as_ref();
    let counts = Index::open_read_only(&setup.settings.archive)
        .and_then(|index| Ok((index.session_count()?, index.sessions_in(State::Pruned)?.len() as u64)));
    let (sessions, pruned) = counts.ok().or(last.map(|it| (it.sessions, it.pruned))).unwrap_or_default();
    let extent = Extent::of(setup).or(last.map(|it| it.extent)).unwrap_or_default();
    let seen = Timestamp::now();
    let is_current = |last: &Expected| {
        (last.sessions, last.pruned, last.extent, last.keeper) == (sessions, pruned, extent, keeper)
            && seen.duration_since(last.seen).abs() < REFRESH
    };
    if last.is_some_and(is_current) {
        return Ok(());
    }
    remembered(setup).set("run", Some(Expected { token, sessions, pruned, seen, extent, keeper }))
}

/// Mends the store's token, which may make a new one, and goes on expecting that store. Returns whether it keeps its
/// folder on the remotes.
pub fn mend_token(setup: &Setup, store: &Store) -> Result<bool> {
    let is_this_one = matches!(vanished(setup), Ok(None));
    let keeps_folder = store.mend_token()?;
    if is_this_one && let Some(expected) = remembered(setup).get::<Expected>()? {
        let token = Hash::of(&store.make_token()?);
        remembered(setup).set("run", Some(Expected { token, ..expected }))?;
    }
    Ok(keeps_folder)
}

/// Stops expecting any archive at this path, until the service or `sync` next looks.
pub fn forget(setup: &Setup) -> Result<()> {
    remembered(setup).get::<Expected>()?;
    remembered(setup).set::<Expected>("run", None)
}
