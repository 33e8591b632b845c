//! What is to happen to one file.

use std::path::PathBuf;

use xscript_agents::{Found, Renewal, Way};
use xscript_index::Displaced;

use super::group::Item;
use super::{Action, Refusal};
use crate::Error;
use crate::streams::is_stream;

pub(super) enum Means {
    Copy,
    /// As a client needs it that would delete or refuse an exact copy, or one that has a twin.
    Renew(&'static dyn Renewal),
    /// As rows, which only the client writes.
    Rows(Way),
}

pub(super) struct Step<'a> {
    pub(super) item: &'a Item,
    /// Within the root.
    pub(super) path: PathBuf,
    /// What the client has in its place. Each is archived before it is replaced.
    pub(super) existing: Vec<Found>,
    pub(super) action: Action,
    pub(super) means: Means,
    /// How many of its bytes the archive has lost.
    pub(super) lost: u64,
    pub(super) displaced: Option<Displaced>,
}

impl<'a> Step<'a> {
    pub(super) fn new(item: &'a Item, path: PathBuf) -> Step<'a> {
        Step {
            item,
            path,
            existing: Vec::new(),
            action: Action::Created,
            means: Means::Copy,
            lost: 0,
            displaced: None,
        }
    }

    pub(super) fn is_refused(&self) -> bool {
        matches!(self.action, Action::Refused(_))
    }

    pub(super) fn writes(&self) -> bool {
        matches!(self.action, Action::Created | Action::Replaced)
    }

    /// Makes this step the outcome of an error, unless the error is one that the whole restore has to deal with.
    pub(super) fn fail(&mut self, error: Error) -> Result<(), Error> {
        let cause = match error {
            error if error.needs_rebuild() => return Err(error),
            // No file has a stream's path.
            Error::Source { cause, .. } if is_stream(&self.item.path) => cause.to_string(),
            error => error.to_string(),
        };
        self.action = Action::Refused(Refusal::Failed(cause));
        Ok(())
    }
}
