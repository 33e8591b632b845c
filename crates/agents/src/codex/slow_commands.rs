//! Commands that outlast their first output. How they end is told later, by a report or by the output of a poll.

use serde::{Deserialize, Serialize};

use crate::Outcome;
use crate::transcript::json::{Index, Json};

/// Servers and watchers never end, so the oldest is given up.
const MOST_RUNNING: usize = 8;
const LONGEST_ID: usize = 128;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Running {
    call: String,
    process: u64,
    /// The id of the last call that polled it.
    poll: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct SlowCommands(Vec<Running>);

impl SlowCommands {
    pub fn note_call(&mut self, item: Json, id: &str) {
        if self.0.is_empty() || item.get("name").word() != "write_stdin" || id.len() > LONGEST_ID {
            return;
        }
        let arguments = item.get("arguments").text();
        let mut index = Index::default();
        let process = index.object(arguments.as_bytes()).ok().and_then(|it| it.get("session_id").unsigned());
        if let Some(running) = self.0.iter_mut().find(|running| Some(running.process) == process) {
            running.poll = Some(id.to_owned());
        }
    }

    /// Returns the call whose end this output tells.
    pub fn note_output(&mut self, id: &str, outcome: Outcome, process: Option<u64>) -> Option<String> {
        if let Some(polled) = self.0.iter().position(|running| running.poll.as_deref() == Some(id)) {
            return (outcome != Outcome::Unknown).then(|| self.0.remove(polled).call);
        }
        let process = process.filter(|_| outcome == Outcome::Unknown && id.len() <= LONGEST_ID)?;
        if self.0.iter().all(|running| running.process != process) {
            if self.0.len() == MOST_RUNNING {
                self.0.remove(0);
            }
            self.0.push(Running { call: id.to_owned(), process, poll: None });
        }
        None
    }

    /// Whether this call was running. It no longer is.
    pub fn take(&mut self, call: &str) -> bool {
        let before = self.0.len();
        self.0.retain(|running| running.call != call);
        self.0.len() < before
    }
}
