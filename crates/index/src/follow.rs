//! Follows the catalog's changes by a cursor.

use std::collections::BTreeSet;

use rusqlite::{Params, named_params};
use xscript_agents::{Agent, Role};
use xscript_catalog::{ArchivedFile, Columns, Version};
use xscript_store::VersionId;

use crate::writer::Writer;
use crate::{Error, Index, SessionKey};

const EPOCH: &str = "catalog_epoch";
const CURSOR: &str = "catalog_stamp";
/// Other writers wait no longer than these take.
const CHANGES_PER_COMMIT: u32 = 1024;

impl Index {
    /// The stamp of the last change followed; `None` if that was of a catalog that has since been replaced.
    fn cursor(&self) -> Result<Option<i64>, Error> {
        let Some(cursor) = self.db.meta(CURSOR)? else { return Ok(None) };
        let fits = self.db.meta(EPOCH)? == self.catalog.epoch()? && cursor <= self.catalog.last_stamp()?;
        Ok(fits.then_some(cursor))
    }

    pub(crate) fn is_behind(&self) -> Result<bool, Error> {
        let _snapshot = self.snapshot()?;
        Ok(self.cursor()? != Some(self.catalog.last_stamp()?))
    }

    /// The sessions whose rows may not agree with the catalog.
    pub(crate) fn lagging(&self) -> Result<BTreeSet<SessionKey>, Error> {
        let cursor = self.cursor()?;
        let changes = self.catalog.changes(cursor.unwrap_or(0), u32::MAX)?;
        let mut sessions: BTreeSet<_> =
            changes.iter().filter_map(|change| SessionKey::of(&change.agent, &change.session)).collect();
        if cursor.is_none() {
            let recorded: Vec<_> =
                self.db.collect("SELECT agent, id FROM sessions", [], SessionKey::in_row)?;
            sessions.extend(recorded.into_iter().flatten());
        }
        Ok(sessions)
    }

    /// Takes in what has changed in the catalog. What that leaves to be parsed is in [`Index::unparsed`].
    pub fn follow(&self) -> Result<(), Error> {
        let mut has_more = self.is_behind()?;
        while has_more {
            has_more = self.write(|writer| writer.follow_some())?;
        }
        Ok(())
    }

    pub fn drop_forgotten(&self) -> Result<(), Error> {
        self.write(|writer| writer.drop_unknown())
    }
}

impl Writer<'_> {
    pub(crate) fn rewind(&self) -> Result<(), Error> {
        self.db.set_meta(CURSOR, None::<i64>)
    }

    /// Returns whether more is left.
    fn follow_some(&mut self) -> Result<bool, Error> {
        let cursor = match self.cursor()? {
            Some(cursor) => cursor,
            // A version's bytes never change, so what was parsed of those that remain still holds.
            None => {
                self.drop_unknown()?;
                self.db.set_meta(EPOCH, self.catalog.epoch()?)?;
                0
            }
        };
        let changes = self.catalog.changes(cursor, CHANGES_PER_COMMIT)?;
        for change in &changes {
            match change.file() {
                Some(file) => self.follow_file(&self.catalog.file(&file)?)?,
                None => {
                    self.drop_unknown_where("agent = ? AND session = ?", [&change.agent, &change.session])?
                }
            }
            self.touch(&change.agent, &change.session);
        }
        self.db.set_meta(CURSOR, Some(changes.last().map_or(cursor, |last| last.stamp)))?;
        Ok(changes.len() == CHANGES_PER_COMMIT as usize)
    }

    fn drop_unknown(&mut self) -> Result<(), Error> {
        self.drop_unknown_where("true", [])?;
        let sql = "SELECT agent, id FROM sessions UNION SELECT agent, session FROM titles";
        let sessions: Vec<(String, String)> =
            self.db.collect(sql, [], |row| Ok((row.get(0)?, row.get(1)?)))?;
        let known = self.catalog.sessions_with_files()?;
        for (agent, session) in sessions.iter().filter(|session| !known.contains(session)) {
            self.remove_session(agent, session)?;
        }
        Ok(())
    }

    fn drop_unknown_where(&self, condition: &str, params: impl Params) -> Result<(), Error> {
        let sql = format!("SELECT version FROM parses WHERE {condition}");
        let versions: Vec<VersionId> = self.db.collect(&sql, params, |row| row.version(0))?;
        for version in versions {
            if self.catalog.size_of(version)?.is_none() {
                self.drop_parse(version)?;
            }
        }
        Ok(())
    }

    fn drop_parse(&self, version: VersionId) -> Result<(), Error> {
        self.db.execute("DELETE FROM parses WHERE version = ?", [version.0]).map(drop)
    }

    fn follow_file(&mut self, file: &ArchivedFile) -> Result<(), Error> {
        let Ok(agent) = file.key.agent.parse::<Agent>() else { return Ok(()) };
        if file.role() == Role::Other && !file.key.is_own() {
            return Ok(());
        }
        let own_id = agent.layout().id_for_forks(&file.key.session, &file.key.name);
        for Version { info, damaged } in &file.versions {
            let is_stale = "SELECT 1 FROM parses WHERE version = :version
                            AND (max(offset, read_until) > :size OR has_gaps AND NOT :damaged)";
            let facts = named_params! { ":version": info.id.0, ":size": info.size, ":damaged": damaged };
            if self.db.exists(is_stale, facts)? {
                self.drop_parse(info.id)?;
            }
            self.db.execute(
                "INSERT INTO parses (version, agent, session, name, born, seen, size, own_id)
                 VALUES (:version, :agent, :session, :name, :born, :seen, :size, :own_id)
                 ON CONFLICT DO UPDATE SET seen = :seen, size = :size WHERE (seen, size) != (:seen, :size)",
                named_params! {
                    ":version": info.id.0,
                    ":agent": file.key.agent,
                    ":session": file.key.session,
                    ":name": file.key.name,
                    ":born": info.born.0,
                    ":seen": info.seen.0,
                    ":size": info.size,
                    ":own_id": own_id,
                },
            )?;
            let lacks_count =
                "SELECT 1 FROM parses WHERE version = ? AND read_until > 0 AND distinct_turns ISNULL";
            if file.versions.len() > 1 && self.db.exists(lacks_count, [info.id.0])? {
                self.count_turns(info.id)?;
            }
        }
        Ok(())
    }
}
