//! Stores the moments and entries of each version, and puts those of a session together.

use std::collections::HashSet;
use std::io::{self, BufRead};

use serde::de::DeserializeOwned;
use xscript_catalog::{Content, Version};
use xscript_ledger::Entry;
use xscript_store::{Store, Unpacker, VersionId};

use super::moment::{Moment, Seen, What, thin};
use super::watcher::Watcher;
use crate::ancestry::Ancestor;
use crate::packed::{pack, unpack};
use crate::writer::Writer;
use crate::{Error, Index, IndexedFile, SessionKey};

/// What a model called a session.
pub(crate) struct ModelTitle {
    pub(crate) title: String,
    pub(crate) model: String,
}

/// What happened in the transcript that a session goes on in.
struct Head {
    seen: Vec<Seen>,
    version: Version,
    other_transcripts: usize,
}

/// What is left of a version's moments after those that it starts with and that are `known`, which get their line in it.
fn without_known_start(seen: Vec<Seen>, version: VersionId, known: &mut [Seen]) -> Vec<Seen> {
    let mut rest = seen.into_iter().peekable();
    let is_same = |one: &Moment, other: &Moment| one.time == other.time && one.what == other.what;
    let mut last = 0;
    // As a rule, each follows the last.
    while let Some(next) = rest.peek()
        && let Some(place) =
            (last..known.len()).chain(0..last).find(|&it| is_same(&next.moment, &known[it].moment))
    {
        known[place].copies.entry(version).or_insert(next.moment.line);
        last = place;
        rest.next();
    }
    rest.collect()
}

impl Index {
    fn listed<T: DeserializeOwned>(&self, sql: &str, params: impl rusqlite::Params) -> Result<Vec<T>, Error> {
        let pieces: Vec<Vec<T>> = self.db.collect(sql, params, |row| unpack(row, 0))?;
        Ok(pieces.into_iter().flatten().collect())
    }

    pub(crate) fn watcher(&self, version: VersionId) -> Result<Watcher, Error> {
        let sql = "SELECT watcher FROM parses WHERE version = ? AND watcher NOTNULL";
        Ok(self.stored_state(sql, [version.0])?.unwrap_or_default())
    }

    /// The line of a note's passage is its place in this list.
    pub fn entries_of_version(&self, version: VersionId) -> Result<Vec<Entry>, Error> {
        self.listed("SELECT entries FROM notes WHERE version = ? ORDER BY offset", [version.0])
    }

    /// All that models and people have said of a session, on any machine.
    pub fn entries_of(&self, session: &SessionKey) -> Result<Vec<Entry>, Error> {
        let sql = "SELECT entries FROM parses CROSS JOIN notes USING (version)
                   WHERE agent = ? AND session = ? AND name GLOB 'xscriptd/*'";
        self.listed(sql, [session.agent.name(), &session.id])
    }

    pub fn noted_sessions(&self) -> Result<Vec<SessionKey>, Error> {
        let sql = "SELECT DISTINCT agent, session FROM parses INDEXED BY parses_of_ledgers WHERE name GLOB 'xscriptd/*'";
        let keys: Vec<_> = self.db.collect(sql, [], SessionKey::in_row)?;
        Ok(keys.into_iter().flatten().collect())
    }

    /// Those in which the person has answered a question of the agent's.
    pub fn sessions_with_answers(&self) -> Result<HashSet<SessionKey>, Error> {
        let sql = "SELECT agent, session FROM notes CROSS JOIN parses USING (version) WHERE has_answer";
        let keys: Vec<_> = self.db.collect(sql, [], SessionKey::in_row)?;
        Ok(keys.into_iter().flatten().collect())
    }

    pub(crate) fn title_by_model(&self, session: &SessionKey) -> Result<Option<ModelTitle>, Error> {
        let mut entries = self.entries_of(session)?;
        entries.sort();
        let title = |entry: &Entry| {
            let title = entry.reading()?.title.clone()?;
            Some(ModelTitle { title, model: entry.by.name().to_owned() })
        };
        Ok(entries.iter().rev().filter(|entry| entry.part.is_none()).find_map(title))
    }

    /// `cut` is the last line that the conversation went on from, if it went on in another file.
    fn seen_in(&self, version: VersionId, cut: Option<u64>) -> Result<Vec<Seen>, Error> {
        let sql = "SELECT moments FROM notes WHERE version = ? ORDER BY offset";
        let mut moments: Vec<Moment> = Vec::new();
        let _: Vec<()> = self.db.collect(sql, [version.0], |row| {
            moments.extend(unpack::<Moment>(row, 0)?);
            thin(&mut moments);
            Ok(())
        })?;
        let watcher = self.watcher(version)?;
        if cut.is_none() {
            moments.extend(watcher.last_moments());
        }
        let seen = |moment: Moment| Seen {
            is_taken_back: watcher.branches.is_abandoned(moment.line)
                || cut.is_some_and(|cut| moment.line > cut),
            version: Some(version),
            copies: Default::default(),
            moment,
        };
        Ok(moments.into_iter().map(seen).collect())
    }

    /// Some clients rewind by writing the file again, and then only an earlier version has what was taken back.
    fn add_undone(&self, file: &IndexedFile, best: &Version, all: &mut Vec<Seen>) -> Result<(), Error> {
        for version in file.versions.iter().filter(|version| *version != best && file.is_undone(version)) {
            let undone = without_known_start(self.seen_in(version.info.id, Some(0))?, version.info.id, all);
            let Some(first) = undone.first() else { continue };
            let place = all.iter().position(|it| it.moment.time > first.moment.time).unwrap_or(all.len());
            all.splice(place..place, undone);
        }
        Ok(())
    }

    fn lines_inherited(&self, store: &Store, base: &Ancestor) -> io::Result<u64> {
        let range = 0..base.bytes.min(base.version.info.size);
        let mut content =
            Content::new(&self.catalog, Unpacker::new(store), base.version.info.id, range).salvaging();
        let mut lines = 0;
        while content.skip_until(b'\n')? > 0 {
            lines += 1;
        }
        Ok(lines)
    }

    fn head_of(&self, session: &SessionKey) -> Result<Option<Head>, Error> {
        let mut transcripts = self.transcripts_of(session.agent.name(), &session.id)?;
        let Some(file) = transcripts.pop() else { return Ok(None) };
        let Some(best) = file.best() else { return Ok(None) };
        let mut seen = self.seen_in(best.info.id, None)?;
        self.add_undone(&file, best, &mut seen)?;
        Ok(Some(Head { seen, version: best.clone(), other_transcripts: transcripts.len() }))
    }

    /// An edited Codex thread goes on from the middle of an earlier rollout.
    fn with_inherited(&self, store: &Store, head: Option<Head>) -> Result<Vec<Seen>, Error> {
        let Some(Head { mut seen, mut version, other_transcripts }) = head else { return Ok(Vec::new()) };
        for _ in 0..other_transcripts {
            let base = self.base_of(store, &version)?;
            let Some(base) = base.filter(|base| base.file.key.session == version.info.file.session) else {
                break;
            };
            let cut =
                self.lines_inherited(store, &base).map_err(|cause| Error::reading(store.path(), cause))?;
            seen.splice(..0, self.seen_in(base.version.info.id, Some(cut))?);
            version = base.version;
        }
        Ok(seen)
    }

    /// What happened in a session, in order.
    pub fn moments_of(&self, store: &Store, session: &SessionKey) -> Result<Vec<Seen>, Error> {
        self.with_inherited(store, self.head_of(session)?)
    }

    /// Adds a version that the session does not go on in to its `moments`, so that they tell what was rewound there.
    pub fn cover(&self, moments: &mut Vec<Seen>, version: VersionId) -> Result<(), Error> {
        if moments.iter().any(|it| it.line_in(version).is_some()) {
            return Ok(());
        }
        let rest = without_known_start(self.seen_in(version, Some(u64::MAX))?, version, moments);
        moments.extend(rest);
        Ok(())
    }

    /// The same as [`Index::moments_of`] for several, with one snapshot in place of a lock for each statement.
    pub fn moments_of_each(&self, store: &Store, sessions: &[SessionKey]) -> Result<Vec<Vec<Seen>>, Error> {
        let snapshot = self.snapshot()?;
        let heads: Vec<_> = sessions.iter().map(|session| self.head_of(session)).collect::<Result<_, _>>()?;
        // Under a snapshot, a chunk that has moved would look lost.
        drop(snapshot);
        heads.into_iter().map(|head| self.with_inherited(store, head)).collect()
    }
}

impl Writer<'_> {
    pub(crate) fn add_notes(
        &self,
        version: VersionId,
        offset: u64,
        moments: &[Moment],
        entries: &[Entry],
    ) -> Result<(), Error> {
        if moments.is_empty() && entries.is_empty() {
            return Ok(());
        }
        let failed = |cause| Error::reading(self.db.path(), cause);
        let has_answer = moments.iter().any(|moment| matches!(moment.what, What::Answered { .. }));
        let row =
            (version.0, offset, pack(moments).map_err(failed)?, pack(entries).map_err(failed)?, has_answer);
        self.db.execute("REPLACE INTO notes VALUES (?, ?, ?, ?, ?)", row).map(drop)
    }
}
