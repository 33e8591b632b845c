//! What `status` says of the agents' folders.

use xscript_agents::Agent;
use xscript_index::State;
use xscript_setup::Setup;
use xscript_setup::roots::Origin;
use xscript_text::units::{count, number};

use super::text::{Text, Tone};
use crate::report::{Report, Root};

/// One root, or all those that a pattern stands for.
pub struct RootLine {
    pub agent: Agent,
    pub folder: String,
    /// Empty if there is nothing to count them in.
    pub sessions: String,
    pub remarks: Text,
}

/// Those of one pattern are added up, and each path is as people write it.
fn root_rows(setup: &Setup, report: &Report) -> Vec<Root> {
    let mut rows: Vec<Root> = Vec::new();
    for (root, census) in report.roots.iter().zip(&report.census.roots) {
        // An app's sessions are in the roots of its tasks.
        let mut apps = setup.lookouts.iter().filter(|it| it.origin == Origin::App).flat_map(|it| it.roots());
        if root.readable && root.sessions == 0 && apps.any(|folder| folder == census.root) {
            continue;
        }
        let pattern =
            setup.lookouts.iter().find(|it| it.is_pattern() && it.roots().any(|found| found == census.root));
        let name = setup.show(pattern.map_or(&census.root.path, |lookout| &lookout.pattern));
        match rows.iter_mut().find(|row| row.agent == root.agent && row.path == name) {
            Some(row) => {
                row.readable &= root.readable;
                row.sessions += root.sessions;
                row.due_for_cleanup += root.due_for_cleanup;
                row.left_out += root.left_out;
            }
            None => rows.push(Root { path: name, ..*root }),
        }
    }
    rows
}

pub(super) fn root_lines(setup: &Setup, report: &Report) -> Vec<RootLine> {
    let mut lines: Vec<RootLine> = Vec::new();
    for root in root_rows(setup, report) {
        // A pruned session is in no folder, so it counts with its agent's first.
        let is_first = lines.iter().all(|earlier| earlier.agent != root.agent);
        let states = report.census.states.iter();
        let pruned = states
            .filter(|(key, state)| is_first && key.agent == root.agent && **state == State::Pruned)
            .count() as u64;
        let mut remarks = Text::default();
        if !root.readable {
            remarks.add(", ", Tone::Alarm, "cannot be read");
        }
        if !root.exists {
            remarks.add(", ", Tone::Faint, "no such folder");
        }
        let counts = [
            (pruned, "pruned"),
            (root.due_for_cleanup, "due for cleanup within 7 days"),
            (root.left_out, "more excluded or forgotten"),
        ];
        for (sessions, what) in counts {
            if sessions > 0 {
                remarks.add(", ", Tone::Plain, format!("{} {what}", number(sessions)));
            }
        }
        let sessions = match root.sessions + pruned {
            0 if !root.exists || !root.readable => String::new(),
            sessions => count(sessions, "session"),
        };
        lines.push(RootLine { agent: root.agent, folder: root.path, sessions, remarks });
    }
    lines
}
