//! What parsing has found in each version, and how far it has come.

use std::collections::{BTreeSet, HashMap};

use rusqlite::named_params;
use serde::de::DeserializeOwned;
use xscript_agents::{Agent, Parser, Summary};
use xscript_catalog::Columns;
use xscript_ledger::Entry;
use xscript_store::{FileKey, Millis, VersionId};

use crate::blocks::Block;
use crate::notes::{Moment, Watcher};
use crate::writer::Writer;
use crate::{Error, Index};

#[derive(Clone, Debug)]
pub struct Unparsed {
    pub version: VersionId,
    pub(crate) agent: Agent,
    pub file: FileKey,
    pub(crate) born: Millis,
    pub(crate) size: u64,
    pub(crate) offset: u64,
}

impl Unparsed {
    pub fn is_unread(&self) -> bool {
        self.offset == 0
    }

    pub fn bytes(&self) -> u64 {
        self.size.saturating_sub(self.offset)
    }
}

/// What was found in one piece of a version, ready to insert.
#[derive(Debug)]
pub struct Findings {
    /// With the offset at which the piece starts.
    pub(crate) work: Unparsed,
    /// Where the next piece starts.
    pub(crate) offset: u64,
    pub(crate) reached_end: bool,
    pub(crate) has_gaps: bool,
    /// Its state, if the file is a transcript.
    pub(crate) parser: Option<Parser>,
    pub(crate) is_waypoint: bool,
    pub(crate) folders: BTreeSet<String>,
    /// By the id of the session named.
    pub(crate) names: HashMap<String, String>,
    pub(crate) watcher: Option<Watcher>,
    pub(crate) moments: Vec<Moment>,
    pub(crate) entries: Vec<Entry>,
    pub(crate) blocks: Vec<Block>,
    /// About how much it adds to the index.
    pub bytes: usize,
}

impl Findings {
    pub fn bytes_read(&self) -> u64 {
        self.offset.saturating_sub(self.work.offset)
    }
}

impl Index {
    /// The versions that this build has to parse, in the order they were archived.
    pub fn unparsed(&self) -> Result<Vec<Unparsed>, Error> {
        let sql = "SELECT agent, session, name, version, born, size, offset FROM parses WHERE read_until < size ORDER BY born";
        self.db.collect(sql, [], |row| {
            Ok(Unparsed {
                version: row.version("version")?,
                agent: row.word("agent", |name| name.parse().ok())?,
                file: row.file_key(0)?,
                born: row.time("born")?,
                size: row.get("size")?,
                offset: row.get("offset")?,
            })
        })
    }

    pub fn has_work(&self) -> Result<bool, Error> {
        let is_due = || self.db.exists("SELECT 1 FROM parses WHERE read_until < size", []);
        Ok(self.is_behind()? || is_due()?)
    }

    /// How many sessions have a transcript that no parser has looked at.
    pub fn unread_sessions(&self) -> Result<u64, Error> {
        let _snapshot = self.snapshot()?;
        let sql =
            "SELECT agent, session FROM parses INDEXED BY parses_due WHERE read_until < size AND offset = 0";
        let due: Vec<_> = self.db.collect(sql, [], crate::SessionKey::in_row)?;
        let mut sessions = self.lagging()?;
        sessions.extend(due.into_iter().flatten());
        let is_begun = "SELECT 1 FROM parses WHERE agent = ? AND session = ? AND parser NOTNULL";
        let mut unread = 0;
        for session in sessions {
            let (agent, id) = (session.agent.name(), session.id.as_str());
            if !self.db.exists(is_begun, [agent, id])? && self.catalog.weight_of(agent, id)?.bytes > 0 {
                unread += 1;
            }
        }
        Ok(unread)
    }

    pub fn parser(&self, version: VersionId) -> Result<Option<Parser>, Error> {
        self.stored_state("SELECT parser FROM parses WHERE version = ?", [version.0])
    }

    /// The parser of a version as it was shortly before a line, unless that is near the start.
    pub fn parser_before(&self, version: VersionId, line: u64) -> Result<Option<Parser>, Error> {
        let sql = "SELECT parser FROM waypoints WHERE version = ? AND line < ? ORDER BY line DESC LIMIT 1";
        self.stored_state(sql, (version.0, i64::try_from(line).unwrap_or(i64::MAX)))
    }

    pub(crate) fn stored_state<T: DeserializeOwned>(
        &self,
        sql: &str,
        params: impl rusqlite::Params,
    ) -> Result<Option<T>, Error> {
        let Some(json) = self.db.value::<String>(sql, params)? else {
            return Ok(None);
        };
        serde_json::from_str(&json)
            .map_err(|_| self.db.needs_rebuild("it holds a parser state that cannot be read"))
    }

    pub fn summary(&self, version: VersionId) -> Result<Summary, Error> {
        Ok(self.parser(version)?.map(|parser| parser.summary().clone()).unwrap_or_default())
    }

    pub fn links_of(&self, agent: &str, session: &str) -> Result<Vec<String>, Error> {
        let sql =
            "SELECT DISTINCT l.name FROM parses JOIN links l USING (version) WHERE agent = ? AND session = ?";
        let mut names = Vec::new();
        for link in self.db.collect::<String, Vec<_>>(sql, [agent, session], |row| row.get(0))? {
            // A link that ends in a slash stands for the files in that folder.
            if link.ends_with('/') {
                names.extend(self.catalog.shared_files(agent, &link)?.into_iter().map(|file| file.key.name));
            } else {
                names.push(link);
            }
        }
        Ok(names)
    }

    pub fn users_of(&self, file: &FileKey) -> Result<Vec<String>, Error> {
        let sql = "SELECT DISTINCT session FROM links l CROSS JOIN parses USING (version)
                   WHERE l.name IN (?, ?) AND agent = ?";
        let folder: String = file.name.split_inclusive('/').take(2).collect();
        self.db.collect(sql, [&file.name, &folder, &file.agent], |row| row.get(0))
    }

    /// The name last given to a session outside its transcript.
    pub fn name_of(&self, agent: &str, session: &str) -> Result<Option<String>, Error> {
        let sql = "SELECT n.name FROM names n CROSS JOIN parses USING (version)
                   WHERE n.session = ? AND agent = ? ORDER BY seen DESC";
        self.db.value(sql, [session, agent])
    }

    /// Records pieces in one transaction. One that has been overtaken is dropped, and its version stays due if need be.
    pub fn add_findings(&self, pieces: &[Findings]) -> Result<(), Error> {
        self.write(|writer| {
            for findings in pieces {
                if writer.is_next(findings)? {
                    writer.add(findings)?;
                }
            }
            Ok(())
        })
    }
}

impl Writer<'_> {
    /// False if the version was forgotten, mended or parsed by another writer meanwhile.
    fn is_next(&self, findings: &Findings) -> Result<bool, Error> {
        let Unparsed { version, offset, size, .. } = findings.work;
        let sql = "SELECT 1 FROM parses WHERE version = ? AND offset = ? AND read_until < ?";
        let was_mended = findings.has_gaps && !self.catalog.is_damaged(version)?;
        Ok(self.db.exists(sql, (version.0, offset, size))? && !was_mended)
    }

    fn add(&mut self, findings: &Findings) -> Result<(), Error> {
        let Unparsed { version, file, size, .. } = &findings.work;
        let summary = findings.parser.as_ref().map(Parser::summary);
        let base = summary.and_then(|summary| summary.base.as_ref());
        let state = findings.parser.as_ref().and_then(|parser| serde_json::to_string(parser).ok());
        let standing = findings.parser.as_ref().and_then(|it| serde_json::to_string(&it.standing()).ok());
        self.reading(*version)?;
        self.db.execute(
            "UPDATE parses SET offset = :offset, read_until = coalesce(:read_until, read_until),
                 has_gaps = has_gaps OR :has_gaps, last_turn = :last_turn, base = :base, base_bytes = :base_bytes,
                 parser = :parser, standing = :standing, watcher = :watcher
             WHERE version = :version",
            named_params! {
                ":version": version.0,
                ":offset": findings.offset,
                ":read_until": findings.reached_end.then_some(size),
                ":has_gaps": findings.has_gaps,
                ":last_turn": summary.and_then(|summary| summary.last_turn).map(|time| time.as_millisecond()),
                ":base": base.map(|base| &base.rollout),
                ":base_bytes": base.and_then(|base| i64::try_from(base.bytes).ok()),
                ":parser": state,
                ":standing": standing,
                ":watcher": findings.watcher.as_ref().and_then(|it| serde_json::to_string(it).ok()),
            },
        )?;
        self.seal(*version)?;
        self.add_notes(*version, findings.work.offset, &findings.moments, &findings.entries)?;
        for folder in &findings.folders {
            self.db.execute("INSERT OR IGNORE INTO folders VALUES (?, ?)", (version.0, folder))?;
        }
        if let Some(parser) = &findings.parser
            && findings.is_waypoint
        {
            self.db.execute(
                "INSERT OR IGNORE INTO waypoints VALUES (?, ?, ?)",
                (version.0, parser.line(), state),
            )?;
        }
        for block in &findings.blocks {
            self.add_block(*version, block)?;
        }
        for (session, name) in &findings.names {
            self.db.execute("REPLACE INTO names VALUES (?, ?, ?)", (version.0, session, name))?;
            self.touch(&file.agent, session);
        }
        for name in summary.iter().flat_map(|summary| &summary.links) {
            self.db.execute("INSERT OR IGNORE INTO links VALUES (?, ?)", (version.0, name))?;
        }
        let has_sibling =
            "SELECT 1 FROM parses WHERE agent = ? AND session = ? AND name = ? AND version != ?";
        if findings.reached_end
            && self.db.exists(has_sibling, (&file.agent, &file.session, &file.name, version.0))?
        {
            self.count_turns(*version)?;
        }
        self.touch(&file.agent, &file.session);
        Ok(())
    }
}
