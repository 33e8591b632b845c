//! Which lines were rewound or edited away. Only the whole file can tell.

use std::io::{self, BufRead};
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::lines::Cursor;
use crate::Agent;

/// The lines of a transcript that are off its live branch. Where that is in doubt, a line counts as live.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Branches {
    abandoned: Vec<RangeInclusive<u64>>,
}

impl Branches {
    /// Reads a whole transcript, keeping a few dozen bytes for each record meanwhile.
    pub fn read(agent: Agent, mut input: impl BufRead) -> io::Result<Branches> {
        let mut history = (agent.description().history)();
        Cursor::default().advance(&mut input, u64::MAX, &mut |line, record| {
            history.add(line, record);
            true
        })?;
        Ok(Branches { abandoned: history.abandoned() })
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
}
