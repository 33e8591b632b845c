//! Which lines were rewound or edited away. Only the whole file can tell.

use std::io::{self, BufRead};
use std::ops::RangeInclusive;

use super::json::Json;
use super::lines::{Cursor, Kind};
use crate::{Agent, claude, codex, pi};

/// Follows how an agent's records hang together.
pub(crate) trait History: Default {
    fn add(&mut self, line: u64, record: Json);

    /// In order and without overlap.
    fn abandoned(self) -> Vec<RangeInclusive<u64>>;
}

/// The lines of a transcript that are off its live branch. Where that is in doubt, a line counts as live.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Branches {
    abandoned: Vec<RangeInclusive<u64>>,
}

impl Branches {
    /// Reads a whole transcript, keeping a few dozen bytes for each record meanwhile.
    pub fn read(agent: Agent, mut input: impl BufRead) -> io::Result<Branches> {
        match agent {
            Agent::Claude => Branches::follow::<claude::rewinds::Rewinds>(&mut input),
            Agent::Codex => Branches::follow::<codex::rollbacks::Rollbacks>(&mut input),
            Agent::Pi => Branches::follow::<pi::tree::Tree>(&mut input),
        }
    }

    /// Whether the events of a 1-based line were abandoned.
    pub fn is_abandoned(&self, line: u64) -> bool {
        let next = self.abandoned.partition_point(|lines| *lines.end() < line);
        self.abandoned.get(next).is_some_and(|lines| lines.contains(&line))
    }

    /// The abandoned lines, in order.
    pub fn abandoned(&self) -> &[RangeInclusive<u64>] {
        &self.abandoned
    }

    fn follow<H: History>(input: &mut dyn BufRead) -> io::Result<Branches> {
        let mut history = H::default();
        Cursor::default().advance(input, u64::MAX, &mut |line, record| {
            history.add(line, record);
            Kind::Known
        })?;
        Ok(Branches { abandoned: history.abandoned() })
    }
}

/// Joins neighbouring abandoned records. Each record is its line, and whether it is abandoned.
pub(crate) fn runs(records: impl Iterator<Item = (u64, bool)>) -> Vec<RangeInclusive<u64>> {
    let mut runs: Vec<RangeInclusive<u64>> = Vec::new();
    let mut is_open = false;
    for (line, is_abandoned) in records {
        match runs.last_mut() {
            Some(run) if is_abandoned && (is_open || *run.end() == line) => *run = *run.start()..=line,
            _ if is_abandoned => runs.push(line..=line),
            _ => {}
        }
        is_open = is_abandoned;
    }
    runs
}
