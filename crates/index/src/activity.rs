//! The turns and responses of each version: what `stats` counts, and what tells whether a file has lost any.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use serde::{Deserialize, Serialize, Serializer};
use xscript_agents::Tokens;
use xscript_store::VersionId;

use crate::packed::unpack;
use crate::writer::Writer;
use crate::{Error, Index, SessionKey};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Counted {
    Human,
    Assistant,
    ToolCall,
    Response(Tokens),
}

#[derive(Clone, Debug)]
pub struct Activity {
    pub counted: Counted,
    pub model: Option<String>,
    /// Minutes since 1970.
    pub minute: Option<i64>,
    /// The same in every copy of it.
    pub key: u64,
}

#[derive(Clone, Debug, Deserialize)]
pub(crate) struct Tally {
    /// `None` for a turn that was inherited, and counts with the session that had it first.
    pub(crate) counted: Option<Counted>,
    pub(crate) model: Option<String>,
    pub(crate) millis: Option<i64>,
    /// Of a turn's content, or of a response's id.
    pub(crate) digest: u64,
}

/// As a list, which is half as long as an object and is read back like one.
impl Serialize for Tally {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.counted, &self.model, self.millis, self.digest).serialize(serializer)
    }
}

impl Tally {
    pub(crate) fn is_response(&self) -> bool {
        matches!(self.counted, Some(Counted::Response(_)))
    }

    fn into_activity(self) -> Option<Activity> {
        // The same words at another time are another turn.
        let time = if self.is_response() { 0 } else { self.millis.unwrap_or(0).cast_unsigned() };
        let minute = self.millis.map(|millis| millis / 60_000);
        Some(Activity { counted: self.counted?, model: self.model, minute, key: self.digest ^ time })
    }
}

/// How often each turn occurs in a transcript, by its digest.
#[derive(Clone, Debug, Default)]
pub struct Turns(HashMap<u64, u64>);

impl Turns {
    pub fn add(&mut self, digest: u64) {
        *self.0.entry(digest).or_default() += 1;
    }

    pub(crate) fn merge(&mut self, other: Turns) {
        for (digest, count) in other.0 {
            let own = self.0.entry(digest).or_default();
            *own = count.max(*own);
        }
    }

    pub fn has(&self, digest: u64) -> bool {
        self.0.contains_key(&digest)
    }

    pub(crate) fn missing_from(&self, other: &Turns) -> u64 {
        let held = |digest| other.0.get(digest).copied().unwrap_or(0);
        self.0.iter().map(|(digest, count)| count.saturating_sub(held(digest))).sum()
    }
}

/// Reads the turns of a file's versions, and decodes each block that they share once.
pub(crate) struct TurnReader<'a> {
    index: &'a Index,
    blocks: HashMap<i64, Vec<u64>>,
}

impl TurnReader<'_> {
    pub(crate) fn new(index: &Index) -> TurnReader<'_> {
        TurnReader { index, blocks: HashMap::new() }
    }

    pub(crate) fn turns_of(&mut self, version: VersionId) -> Result<Turns, Error> {
        let mut turns = Turns::default();
        for block in self.index.blocks_of(version)? {
            let digests = match self.blocks.entry(block) {
                Entry::Occupied(known) => known.into_mut(),
                Entry::Vacant(new) => {
                    let tallies = self.index.tallies(block)?;
                    new.insert(tallies.iter().filter(|it| !it.is_response()).map(|it| it.digest).collect())
                }
            };
            digests.iter().for_each(|&digest| turns.add(digest));
        }
        Ok(turns)
    }
}

impl Index {
    fn tallies(&self, block: i64) -> Result<Vec<Tally>, Error> {
        let tallies =
            self.db.first("SELECT activity FROM blocks WHERE id = ?", [block], |row| unpack(row, 0))?;
        Ok(tallies.unwrap_or_default())
    }

    /// The activity of every version of a session's transcripts, each version's in order.
    pub fn activity_of(&self, session: &SessionKey) -> Result<Vec<Activity>, Error> {
        let sql =
            "SELECT block FROM parses CROSS JOIN placements USING (version) WHERE agent = ? AND session = ?
                   ORDER BY born, version, position";
        let blocks: Vec<i64> = self.db.collect(sql, [session.agent.name(), &session.id], |row| row.get(0))?;
        let mut seen = std::collections::HashSet::new();
        let mut activity = Vec::new();
        for block in blocks.into_iter().filter(|&block| seen.insert(block)) {
            activity.extend(self.tallies(block)?.into_iter().filter_map(Tally::into_activity));
        }
        Ok(activity)
    }

    pub fn turns_in(&self, versions: &[VersionId]) -> Result<Turns, Error> {
        let mut reader = TurnReader::new(self);
        let mut turns = Turns::default();
        for &version in versions {
            turns.merge(reader.turns_of(version)?);
        }
        Ok(turns)
    }

    pub fn turns_missing(&self, versions: &[VersionId], held: &Turns) -> Result<Vec<u64>, Error> {
        let mut reader = TurnReader::new(self);
        versions.iter().map(|&version| Ok(reader.turns_of(version)?.missing_from(held))).collect()
    }
}

impl Writer<'_> {
    pub(crate) fn count_turns(&self, version: VersionId) -> Result<(), Error> {
        self.reading(version)?;
        let distinct = TurnReader::new(self).turns_of(version)?.0.len();
        self.db.execute("UPDATE parses SET distinct_turns = ? WHERE version = ?", (distinct, version.0))?;
        self.seal(version)
    }
}
