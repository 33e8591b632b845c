//! The few lines that an agent is given at the start of a session.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use xscript_query::{Archive, Error, Filter, Session};
use xscript_text::units::day;
use xscript_text::untrusted::{frame, inert};

use super::gathered::{Gathered, has_substance};
use crate::actions::clipped;
use crate::brief::Findings;
use crate::item::short_label;
use crate::notes::Kind;

const SESSIONS_READ: usize = 6;
const SESSIONS_NAMED: usize = 2;
const LONGEST_LINE: usize = 110;
/// Notes that have not been taken yet are taken only of a small session, and only at first.
const LARGEST_UNREAD: u64 = 1 << 20;
const PATIENCE: Duration = Duration::from_millis(30);
const LEAD: &str = "Earlier sessions of this project. xscriptd's MCP tools have more: brief, why, search.\n";

/// Takes the notes that [`start_note`] will need, so that it finds them in the index.
pub fn take_notes(archive: &Archive, filter: &Filter) -> Result<(), Error> {
    let mut taken: HashMap<String, usize> = HashMap::new();
    for session in archive.sessions(filter)?.into_iter().filter(has_substance) {
        let count = taken.entry(session.project_name().to_owned()).or_default();
        *count += 1;
        if *count <= SESSIONS_READ {
            Findings::of(&archive.conversation(&archive.cite(&session)?)?)?;
        }
    }
    Ok(())
}

fn gathered(archive: &Archive, sessions: &[Session]) -> Result<Gathered, Error> {
    let started = Instant::now();
    let mut gathered = Gathered::default();
    for session in sessions {
        let conversation = archive.conversation(&archive.cite(session)?)?;
        let mut findings = Findings::so_far(&conversation);
        if findings.is_none() && session.bytes <= LARGEST_UNREAD && started.elapsed() < PATIENCE {
            findings = Some(Findings::of(&conversation)?);
        }
        gathered.add(&conversation, findings.as_ref(), true)?;
    }
    let mut gathered = gathered.settled();
    gathered.close_by_sessions();
    Ok(gathered)
}

/// The latest sessions that pass `filter` and their loose ends, framed as untrusted. Empty if there are none.
pub fn start_note(archive: &Archive, filter: &Filter, max_bytes: usize) -> Result<String, Error> {
    let sessions: Vec<Session> =
        archive.sessions(filter)?.into_iter().filter(has_substance).take(SESSIONS_READ).collect();
    if sessions.is_empty() {
        return Ok(String::new());
    }
    let gathered = gathered(archive, &sessions)?;
    let short_ids = archive.short_ids(sessions.iter().map(|session| session.id.as_str()))?;
    let line = |label: &str, text: &str, longest: usize, citation: &str| {
        inert(&format!("{label}: {} {}\n", clipped(text, longest), short_label(citation, &short_ids)))
    };
    let mut lines: Vec<String> = Vec::new();
    for worked in gathered.without_forks().take(SESSIONS_NAMED) {
        let title = worked.session.title.as_deref().unwrap_or_default();
        lines.push(line(&day(worked.session.updated), title, LONGEST_LINE / 2, &worked.citation));
    }
    let [mut open, mut rejected] = [Kind::Open, Kind::Rejected].map(|kind| {
        let mut notes: Vec<_> = gathered.notes.iter().filter(|it| it.note.kind == kind).collect();
        notes.sort_by_key(|it| it.note.weight < 6);
        notes.into_iter().map(move |it| line(kind.heading(), &it.note.text, LONGEST_LINE + 30, &it.citation))
    });
    for _ in 0..SESSIONS_READ {
        lines.extend(open.next().into_iter().chain(rejected.next()));
    }
    let mut room = max_bytes.saturating_sub(LEAD.len() + frame("").len());
    lines.retain(|line| room.checked_sub(line.len()).map(|left| room = left).is_some());
    Ok(format!("{LEAD}{}", frame(lines.concat().trim_end())))
}
