//! Looks after a child whose output nobody reads, for a caller that has other work.

use std::io;
use std::process::ExitStatus;
use std::time::Duration;

use crate::child::Child;

/// How a child has ended, if not well.
#[derive(Debug, thiserror::Error)]
pub enum Failure {
    #[error("{0}")]
    Status(ExitStatus),
    #[error("a timeout")]
    TimedOut,
    #[error(transparent)]
    Lost(io::Error),
}

/// Holds at most one child, and tells once how that has ended. Dropping it kills the child.
#[derive(Default)]
pub struct Supervisor {
    child: Option<Child>,
}

impl Supervisor {
    pub fn of(child: Child) -> Supervisor {
        Supervisor { child: Some(child) }
    }

    /// A child that was killed counts until it is gone, so that no second one gets stuck where it did.
    pub fn is_busy(&self) -> bool {
        self.child.is_some()
    }

    pub fn allow(&mut self, limit: Duration) {
        if let Some(child) = &mut self.child {
            child.allow(limit);
        }
    }

    /// How the child has ended, if it does so within `patience` and that is news.
    pub fn outcome(&mut self, patience: Duration) -> Option<Result<(), Failure>> {
        let child = self.child.as_mut()?;
        let was_killed = child.has_timed_out;
        let outcome = match child.wait(patience) {
            Ok(None) if child.has_timed_out && !was_killed => return Some(Err(Failure::TimedOut)),
            Ok(None) => return None,
            Ok(Some(status)) if status.success() => Ok(()),
            Ok(Some(status)) => Err(Failure::Status(status)),
            Err(error) => Err(Failure::Lost(error)),
        };
        self.child = None;
        if was_killed { None } else { Some(outcome) }
    }
}
