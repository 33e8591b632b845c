//! Connects to a remote, and catches up with every folder's journal.

use xscript_store::{Store, durable};

use crate::connection::Connection;
use crate::courier::corruption_mark;
use crate::mirror::Mirror;
use crate::{Error, Remote};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Thoroughness {
    /// An object of the right size is taken to be sound.
    Listing,
    /// Every object is downloaded and checked.
    ReadBack,
}

/// A push, a pull or a repair. Only one at a time uses a remote's cache.
pub(crate) struct Visit {
    pub connection: Connection,
    pub mirrors: Vec<Mirror>,
}

#[derive(Clone, Copy)]
pub(crate) enum Purpose<'a> {
    /// A pack that was found corrupt is tried again, since someone may have put a good copy there.
    Read,
    /// To this folder, which gets a mirror even if it is empty.
    Push(&'a str, Thoroughness),
}

impl Remote {
    pub(crate) fn visit(&self, cache: &Store, purpose: Purpose<'_>) -> Result<Visit, Error> {
        let mut connection = self.connect(false)?;
        let afresh = matches!(purpose, Purpose::Push(_, Thoroughness::ReadBack));
        if let Purpose::Push(own, _) = purpose {
            connection.listing.folders.entry(own.to_owned()).or_default();
            for (name, size) in connection.listing.folders.values_mut().flat_map(|it| &mut it.packs) {
                match corruption_mark(cache, *name) {
                    mark if afresh => durable::remove(&mark)?,
                    // With the wrong size it counts as missing.
                    mark if mark.exists() => *size = 0,
                    _ => {}
                }
            }
        }
        Mirror::remove_all_but(cache, |name| !afresh && connection.listing.folders.contains_key(name))?;
        let current = |name: &String| Mirror::current(cache, &connection, name);
        let mut mirrors: Vec<Mirror> =
            connection.listing.folders.keys().map(current).collect::<Result<_, _>>()?;
        // A push decides for itself, since this takes as long as the mirror is large.
        if let Purpose::Read = purpose {
            mirrors.iter_mut().try_for_each(|mirror| mirror.check(cache, &connection))?;
        }
        Ok(Visit { connection, mirrors })
    }
}
