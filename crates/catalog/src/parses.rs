//! What parsing has found in each version, and how far it has come.

use std::collections::HashMap;

use rusqlite::params;
use xscript_agents::{PARSER_VERSION, Parser, Summary};
use xscript_store::{FileKey, VersionId};

use crate::rows::Columns;
use crate::{Activity, Catalog, Error, Passage, Writer};

const PARSEABLE: &str = "SELECT v.id FROM versions v JOIN files f ON f.id = v.file WHERE role != 'other'";

/// How far a version has been parsed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Progress {
    /// Where parsing goes on.
    pub offset: u64,
    /// Whether the digests of its turns are recorded.
    pub has_turns: bool,
}

/// A version with bytes to parse.
#[derive(Clone, Debug)]
pub struct Unparsed {
    /// Which version.
    pub version: VersionId,
    /// Of which file.
    pub file: FileKey,
    /// Its length.
    pub size: u64,
    /// What is recorded so far.
    pub progress: Progress,
    /// Whether the file has other versions to compare its turns with.
    pub needs_turns: bool,
}

impl Unparsed {
    /// Where to start: at the beginning again, if the turns so far were not recorded and now are needed.
    pub fn start(&self) -> u64 {
        if self.needs_turns && !self.progress.has_turns { 0 } else { self.progress.offset }
    }

    /// Whether a sitting that ends at `offset` leaves a waypoint.
    pub fn passes_waypoint(&self, offset: u64) -> bool {
        const SPACING: u64 = 2 << 20;
        offset / SPACING != self.start() / SPACING
    }
}

/// What one sitting of a parser found.
#[derive(Debug, Default)]
pub struct Findings {
    /// Where the next sitting starts.
    pub offset: u64,
    /// Whether it read to the end.
    pub reached_end: bool,
    /// Its state, if the file is a transcript.
    pub parser: Option<Parser>,
    /// How often each turn occurred.
    pub turns: HashMap<u64, u64>,
    /// Names, by the id of the session named.
    pub names: HashMap<String, String>,
    /// Text to search.
    pub passages: Vec<Passage>,
    /// Things to count.
    pub activity: Vec<Activity>,
}

impl Catalog {
    /// The versions that this build has to parse, in the order they were archived.
    pub fn unparsed(&self) -> Result<Vec<Unparsed>, Error> {
        if self.has_newer_parses()? {
            return Ok(Vec::new());
        }
        let sql = "SELECT v.id, agent, session, name, size, coalesce(offset, 0), coalesce(has_turns, 0),
                          role IN ('transcript', 'subagent') AND (SELECT count(*) FROM versions WHERE file = f.id) > 1
                   FROM unparsed u CROSS JOIN versions v ON v.id = u.version JOIN files f ON f.id = v.file
                   LEFT JOIN parses p ON p.version = v.id ORDER BY f.id, born";
        self.collect(sql, [], |row| {
            let progress = Progress { offset: row.get(5)?, has_turns: row.get(6)? };
            Ok(Unparsed {
                version: row.version(0)?,
                file: row.file_key(1)?,
                size: row.get(4)?,
                progress,
                needs_turns: row.get(7)?,
            })
        })
    }

    /// Whether this build has any bytes to parse.
    pub fn has_unparsed(&self) -> Result<bool, Error> {
        Ok(self.exists("SELECT 1 FROM unparsed", [])? && !self.has_newer_parses()?)
    }

    /// How many sessions have a transcript that no parser has looked at.
    pub fn unread_sessions(&self) -> Result<u64, Error> {
        let sql = "SELECT count(DISTINCT session) FROM unparsed u CROSS JOIN versions v ON v.id = u.version
                   JOIN files f ON f.id = v.file
                   WHERE role = 'transcript' AND NOT EXISTS (SELECT 1 FROM parses WHERE version = v.id)";
        Ok(self.value(sql, [])?.unwrap_or(0))
    }

    fn parser_version(&self) -> Result<Option<u32>, Error> {
        // Not through `meta`, whose failures ask for this.
        let sql = "SELECT max(value) FROM meta WHERE key = 'parser_version'";
        let version =
            self.connection().prepare_cached(sql).and_then(|mut it| it.query_row([], |row| row.get(0)));
        version.map_err(|cause| Error::from_sqlite(self.path().to_owned(), cause))
    }

    /// Whether what is recorded came from this build's parsers, or from later ones.
    pub fn has_current_parses(&self) -> Result<bool, Error> {
        Ok(self.parser_version()? >= Some(PARSER_VERSION))
    }

    /// Whether a later release does the parsing. This one then leaves all that it found alone, and adds nothing.
    pub fn has_newer_parses(&self) -> Result<bool, Error> {
        Ok(self.parser_version()? > Some(PARSER_VERSION))
    }

    /// The parser of a version, where it stopped.
    pub fn parser(&self, version: VersionId) -> Result<Option<Parser>, Error> {
        self.stored_parser("SELECT parser FROM parses WHERE version = ?", [version.0])
    }

    /// The parser of a version as it was shortly before a line, unless that is near the start.
    pub fn parser_before(&self, version: VersionId, line: u64) -> Result<Option<Parser>, Error> {
        let sql = "SELECT parser FROM waypoints WHERE version = ? AND line < ? ORDER BY line DESC LIMIT 1";
        self.stored_parser(sql, (version.0, i64::try_from(line).unwrap_or(i64::MAX)))
    }

    fn stored_parser(&self, sql: &str, params: impl rusqlite::Params) -> Result<Option<Parser>, Error> {
        let Some(json) = self.value::<String>(sql, params)? else {
            return Ok(None);
        };
        match serde_json::from_str(&json) {
            Ok(parser) => Ok(parser),
            Err(_) if self.has_newer_parses()? => Ok(None),
            Err(_) => Err(self.needs_rebuild("it holds a parser state that cannot be read")),
        }
    }

    /// What a version says about its session.
    pub fn summary(&self, version: VersionId) -> Result<Summary, Error> {
        Ok(self.parser(version)?.map(|parser| parser.summary().clone()).unwrap_or_default())
    }

    /// How many of the turns of `version` none of `others` holds.
    pub fn turns_missing(&self, version: VersionId, others: &[VersionId]) -> Result<u64, Error> {
        let others = format!("{:?}", others.iter().map(|other| other.0).collect::<Vec<_>>());
        let sql = "SELECT sum(max(0, count - coalesce((SELECT max(count) FROM turns
                       WHERE version IN (SELECT value FROM json_each(?2)) AND digest = t.digest), 0)))
                   FROM turns t WHERE version = ?1";
        Ok(self.value(sql, (version.0, others))?.unwrap_or(0))
    }

    /// Whether the turns of a version are recorded.
    pub(crate) fn has_turns(&self, version: VersionId) -> Result<bool, Error> {
        self.exists("SELECT 1 FROM parses WHERE version = ? AND has_turns", [version.0])
    }

    /// The names of the files of no session that a session uses.
    pub fn links_of(&self, agent: &str, session: &str) -> Result<Vec<String>, Error> {
        // A link that ends in a slash stands for the files in that folder, and `0` is the byte after it.
        let sql = "SELECT DISTINCT coalesce(inner_file.name, l.name)
                   FROM files f JOIN versions v ON v.file = f.id JOIN links l ON l.version = v.id
                   LEFT JOIN files inner_file ON l.name GLOB '*/' AND inner_file.agent = ?1 AND inner_file.session = ''
                       AND inner_file.name > l.name AND inner_file.name < rtrim(l.name, '/') || '0'
                   WHERE f.agent = ?1 AND f.session = ?2 AND (inner_file.name NOTNULL OR l.name NOT GLOB '*/')";
        self.collect(sql, [agent, session], |row| row.get(0))
    }

    /// The ids of the sessions that use a file of no session.
    pub fn users_of(&self, file: &FileKey) -> Result<Vec<String>, Error> {
        let sql = "SELECT DISTINCT session FROM links l JOIN versions v ON v.id = l.version JOIN files f ON f.id = v.file
                   WHERE l.name IN (?, ?) AND agent = ?";
        let folder: String = file.name.split_inclusive('/').take(2).collect();
        self.collect(sql, [&file.name, &folder, &file.agent], |row| row.get(0))
    }

    /// The name last given to a session outside its transcript.
    pub fn name_of(&self, agent: &str, session: &str) -> Result<Option<String>, Error> {
        let sql =
            "SELECT n.name FROM names n JOIN versions v ON v.id = n.version JOIN files f ON f.id = v.file
                   WHERE n.session = ? AND agent = ? ORDER BY seen DESC";
        self.value(sql, [session, agent])
    }
}

impl Writer<'_> {
    pub(crate) fn queue(&self, version: VersionId) -> Result<(), Error> {
        self.execute(&format!("INSERT OR IGNORE INTO unparsed {PARSEABLE} AND v.id = ?"), [version.0])
            .map(drop)
    }

    /// Queues the versions of a transcript whose turns are needed now that it has more than one.
    pub(crate) fn queue_for_comparison(&self, file: i64) -> Result<(), Error> {
        let sql = format!(
            "INSERT OR IGNORE INTO unparsed {PARSEABLE} AND f.id = ? AND role IN ('transcript', 'subagent')
             AND NOT EXISTS (SELECT 1 FROM parses WHERE version = v.id AND has_turns)"
        );
        self.execute(&sql, [file]).map(drop)
    }

    pub(crate) fn parse_again(&self, version: VersionId) -> Result<(), Error> {
        self.execute("DELETE FROM parses WHERE version = ?", [version.0])?;
        self.queue(version)
    }

    /// Drops what other parsers have found, and queues everything for this build's.
    pub fn restart_parsing(&self) -> Result<(), Error> {
        self.batch(&format!("DELETE FROM parses; INSERT OR IGNORE INTO unparsed {PARSEABLE}"))?;
        self.set_meta("parser_version", self.parser_version()?.max(Some(PARSER_VERSION)))
    }

    /// Records a sitting, unless the version was forgotten or another writer has parsed it meanwhile.
    pub fn add_findings(&mut self, work: &Unparsed, findings: &Findings) -> Result<(), Error> {
        let id = work.version.0;
        let sql = "SELECT coalesce(offset, 0), coalesce(has_turns, 0) FROM versions LEFT JOIN parses ON version = id WHERE id = ?";
        if self.first(sql, [id], |row| Ok(Progress { offset: row.get(0)?, has_turns: row.get(1)? }))?
            != Some(work.progress)
            || self.has_newer_parses()?
        {
            return Ok(());
        }
        if work.start() == 0 {
            self.execute("DELETE FROM parses WHERE version = ?", [id])?;
        }
        let summary = findings.parser.as_ref().map(Parser::summary);
        let last_turn = summary.and_then(|summary| summary.last_turn).map(|time| time.as_millisecond());
        let base = summary.and_then(|summary| summary.base.as_ref());
        let base_bytes = base.and_then(|base| i64::try_from(base.bytes).ok());
        let parser = findings.parser.as_ref().and_then(|parser| serde_json::to_string(parser).ok());
        self.execute(
            "INSERT INTO parses VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7) ON CONFLICT DO UPDATE
             SET offset = ?2, parser = ?3, last_turn = ?4, base = ?5, base_bytes = ?6, has_turns = ?7",
            params![
                id,
                findings.offset,
                parser,
                last_turn,
                base.map(|base| &base.rollout),
                base_bytes,
                work.needs_turns
            ],
        )?;
        if let Some(line) =
            findings.parser.as_ref().filter(|_| work.passes_waypoint(findings.offset)).map(Parser::line)
        {
            self.execute("INSERT OR IGNORE INTO waypoints VALUES (?, ?, ?)", (id, line, parser))?;
        }
        self.add_passages(work.version, &findings.passages)?;
        self.add_activity(work.version, &findings.activity)?;
        for (digest, count) in &findings.turns {
            let sql =
                "INSERT INTO turns VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET count = count + excluded.count";
            self.execute(sql, (id, digest.cast_signed(), count))?;
        }
        for (session, name) in &findings.names {
            self.execute("REPLACE INTO names VALUES (?, ?, ?)", (id, session, name))?;
            self.touch(&work.file.agent, session);
        }
        for name in summary.iter().flat_map(|summary| &summary.links) {
            self.execute("INSERT OR IGNORE INTO links VALUES (?, ?)", (id, name))?;
        }
        // It stays queued if it has grown, or has gained a sibling, since the work was handed out.
        let sql = "DELETE FROM unparsed WHERE version = ?1 AND ?4 AND (?2, ?3) = (
                       SELECT size, role IN ('transcript', 'subagent') AND (SELECT count(*) FROM versions WHERE file = f.id) > 1
                       FROM versions v JOIN files f ON f.id = v.file WHERE v.id = ?1)";
        self.execute(sql, (id, work.size, work.needs_turns, findings.reached_end))?;
        self.touch(&work.file.agent, &work.file.session);
        Ok(())
    }
}
