//! Which sessions a list shows unless it is asked for all.

use std::cell::LazyCell;
use std::collections::HashSet;

use crate::Session;

/// A larger file with no turns is in a format that is not understood, which must not be hidden.
const LARGEST_EMPTY: u64 = 4096;

/// Whether a session is a subagent of another in the list, a program's own, or a file that the client left with no conversation in it.
fn is_minor(session: &Session, is_among: impl Fn(&str) -> bool) -> bool {
    let has_parent = || session.parent.as_ref().is_some_and(|parent| is_among(&parent.id));
    let turns = session.human_turns + session.assistant_turns + session.tool_calls;
    let is_understood = session.unknown_records + session.unreadable_lines == 0;
    let is_empty = turns == 0 && session.title.is_none() && session.bytes <= LARGEST_EMPTY && is_understood;
    is_empty || session.background || (session.is_subagent() && has_parent())
}

/// Without subagents, background and empty sessions, unless there are no others.
#[doc(hidden)]
pub fn worth_listing(sessions: Vec<&Session>) -> Vec<&Session> {
    let ids = LazyCell::new(|| sessions.iter().map(|session| session.id.as_str()).collect::<HashSet<_>>());
    let major: Vec<&Session> =
        sessions.iter().copied().filter(|it| !is_minor(it, |id| ids.contains(id))).collect();
    if major.is_empty() { sessions } else { major }
}
