//! Where a Codex rollout comes from, and which of its records are copies of its parent's.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use crate::transcript::digest::Digest;
use crate::transcript::json::Json;
use crate::transcript::recorder::Recorder;
use crate::{Base, Parent, Relation};

/// Copies are written in one burst, so a longer pause ends them.
const PAUSE: SignedDuration = SignedDuration::from_secs(2);

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
enum Copies {
    /// None so far. They would begin with the parent's header.
    Possible,
    /// The header says at which ordinal they end.
    Before(u64),
    /// Nothing says where they end. This is the latest time seen.
    Running(Option<Timestamp>),
    Over,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Thread {
    id: String,
    /// The digest of the id of the oldest thread that was copied from, else of its own.
    root: u64,
    copies: Copies,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Ancestry(Option<Thread>);

impl Ancestry {
    /// The same for a thread and its full copies.
    pub fn root(&self) -> u64 {
        self.0.as_ref().map_or(0, |thread| thread.root)
    }

    /// Takes note of a header, and says whether it is the first.
    pub fn header(&mut self, header: Json, recorder: &mut Recorder) -> bool {
        let id = header.get("id").word();
        let root = Digest::of(id).finish();
        let Some(thread) = &mut self.0 else {
            let copies = header
                .get("subagent_history_start_ordinal")
                .unsigned()
                .map_or(Copies::Possible, Copies::Before);
            self.0 = Some(Thread { id: id.to_owned(), root, copies });
            recorder.summary().parent = parent(header);
            recorder.summary().base = base(header.get("history_base"));
            return true;
        };
        if id != thread.id && matches!(thread.copies, Copies::Possible | Copies::Running(_)) {
            thread.root = root;
            thread.copies = Copies::Running(recorder.time.max(recorder.summary().started));
            if recorder.summary().parent.is_none() {
                recorder.summary().parent =
                    header.get("id").label().map(|id| Parent { id, relation: Relation::Fork });
            }
        }
        false
    }

    /// To be asked once of every record, in order.
    pub fn is_inherited(&mut self, record: Json, time: Option<Timestamp>) -> bool {
        let Some(thread) = &mut self.0 else { return false };
        let is_copy = match thread.copies {
            Copies::Possible if record.kind() == "session_meta" => false,
            Copies::Before(end) => record.get("ordinal").unsigned().is_some_and(|ordinal| ordinal < end),
            Copies::Running(latest) => {
                let has_paused =
                    time.zip(latest).is_some_and(|(time, latest)| time.duration_since(latest) > PAUSE);
                let is_own =
                    match (creation(record.get("payload").get("turn_id").word()), creation(&thread.id)) {
                        (Some(turn), Some(thread)) => turn >= thread,
                        _ => has_paused,
                    };
                thread.copies = if is_own { Copies::Over } else { Copies::Running(latest.max(time)) };
                !is_own
            }
            Copies::Possible | Copies::Over => {
                thread.copies = Copies::Over;
                false
            }
        };
        is_copy || record.get("metadata").get("inherited_user_message").is_true()
    }
}

pub(super) fn is_subagent(header: Json) -> bool {
    header.get("source").get("subagent").exists() || header.get("thread_source").word() == "subagent"
}

fn parent(header: Json) -> Option<Parent> {
    let spawner = header.get("source").get("subagent").get("thread_spawn").get("parent_thread_id");
    let spawner = header.get("parent_thread_id").or(spawner);
    let relation = if spawner.exists() || is_subagent(header) { Relation::Subagent } else { Relation::Fork };
    let id = spawner.or(header.get("forked_from_id")).label()?;
    (id != header.get("id").word()).then_some(Parent { id, relation })
}

fn base(base: Json) -> Option<Base> {
    Some(Base {
        rollout: base.get("thread_id").label()?,
        bytes: base.get("end_byte_offset").unsigned()?,
        ordinal: base.get("end_ordinal_exclusive").unsigned(),
    })
}

/// The start of a version 7 UUID, which sorts by the time it was made.
fn creation(id: &str) -> Option<&str> {
    id.get(..13).filter(|_| id.len() == 36 && id.get(13..15) == Some("-7"))
}
