//! Notices rot in what decides the best version of a file, and what goes with a session.

use xscript_store::{Hash, VersionId};

use crate::files::{READING, sound_reading};
use crate::writer::Writer;
use crate::{Error, Index, SessionKey};

pub(crate) const SEALED: &str =
    "json_array(version, read_until, last_turn, distinct_turns, base, base_bytes, standing)";

/// The parser's state repeats what the tables of sessions and links say. This holds for a parse `p` that disagrees.
const DISAGREES: &str = "
    CASE WHEN parser ISNULL THEN false WHEN NOT json_valid(parser) THEN true ELSE
        EXISTS (SELECT 1 FROM json_each(parser -> '$.session.summary.links')
                WHERE NOT EXISTS (SELECT 1 FROM links WHERE version = p.version AND name = value))
        OR (coalesce(parser ->> '$.session.summary.parent.id', p.session) != p.session
            AND EXISTS (SELECT 1 FROM sessions WHERE id = p.session AND agent = p.agent AND parent ISNULL)
            AND (SELECT count(*) FROM parses WHERE agent = p.agent AND session = p.session) = 1)
    END
    OR (last_turn NOTNULL AND NOT EXISTS (SELECT 1 FROM sessions WHERE id = p.session AND agent = p.agent))";

const FALSE_PARENT: &str = "
    SELECT agent, id FROM sessions s WHERE parent NOTNULL AND NOT EXISTS (
        SELECT 1 FROM parses WHERE agent = s.agent AND session = s.id AND json_valid(parser)
        AND parser ->> '$.session.summary.parent.id' = s.parent
        AND parser ->> '$.session.summary.parent.relation' = s.relation)";

pub(crate) fn seal_of(sealed: &str) -> Vec<u8> {
    Hash::of(sealed.as_bytes()).0[..8].to_vec()
}

impl Index {
    /// Fails, so that the index is built again, if something that `restore` or `forget` relies on has rotted.
    pub fn audit(&self) -> Result<(), Error> {
        let _snapshot = self.snapshot()?;
        let mut disagreeing: Vec<_> = self.db.collect(FALSE_PARENT, [], SessionKey::in_row)?;
        let mut is_sealed = true;
        let sql = format!("SELECT {READING}, {SEALED}, {DISAGREES}, agent, session FROM parses p");
        self.db.for_each(&sql, [], |row| {
            is_sealed &= sound_reading(row)?.is_some();
            if row.get(6)? {
                disagreeing.push(SessionKey::of(row.get_ref(7)?.as_str()?, row.get_ref(8)?.as_str()?));
            }
            Ok(())
        })?;
        // A session that is being archived just now may be described from more than is parsed.
        let lagging = self.lagging()?;
        let is_excused =
            |session: &Option<SessionKey>| session.as_ref().is_some_and(|it| lagging.contains(it));
        if !is_sealed || !disagreeing.iter().all(is_excused) {
            return Err(self.db.needs_rebuild("its rows disagree with their seals or with each other"));
        }
        Ok(())
    }
}

impl Writer<'_> {
    /// To follow each change of a sealed column. The caller has checked the seal before that.
    pub(crate) fn seal(&self, version: VersionId) -> Result<(), Error> {
        let sql = format!("SELECT {SEALED} FROM parses WHERE version = ?");
        let seal = self.db.value::<String>(&sql, [version.0])?.as_deref().map(seal_of);
        self.db.execute("UPDATE parses SET seal = ? WHERE version = ?", (seal, version.0)).map(drop)
    }
}
