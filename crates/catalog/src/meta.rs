//! Single facts about the whole archive.

use xscript_store::{Millis, Position};

use crate::{Catalog, Error, Writer};

/// Something that either happened at a time, or has not.
#[derive(Clone, Copy, Debug)]
pub enum Fact {
    Captured,
    /// The journal was last read from end to end.
    JournalVerified,
    /// Every object that existed then has been read back since.
    Verified,
    /// Something was forgotten whose bytes are not erased yet.
    ErasureDue,
}

impl Fact {
    fn key(self) -> &'static str {
        match self {
            Fact::Captured => "captured",
            Fact::JournalVerified => "journal_verified",
            Fact::Verified => "verified",
            Fact::ErasureDue => "erasure_due",
        }
    }
}

impl Catalog {
    pub fn time_of(&self, fact: Fact) -> Result<Option<Millis>, Error> {
        Ok(self.db.meta(fact.key())?.map(Millis))
    }

    /// How far the journal has been applied; `None` for a catalog that was never filled.
    pub fn position(&self) -> Result<Option<Position>, Error> {
        let Some(text) = self.db.meta::<String>("position")? else { return Ok(None) };
        let (segment, offset, fingerprint) =
            serde_json::from_str(&text).map_err(|_| self.db.needs_rebuild("it is corrupt"))?;
        Ok(Some(Position { segment, offset, fingerprint }))
    }

    pub fn journal_damage(&self) -> Result<Option<String>, Error> {
        self.db.meta("journal_damage")
    }

    /// The first damage known in the journal that its parity makes up for.
    pub fn journal_wear(&self) -> Result<Option<String>, Error> {
        self.db.meta("journal_wear")
    }
}

impl Writer<'_> {
    pub fn set_time(&self, fact: Fact, time: Option<Millis>) -> Result<(), Error> {
        self.db.set_meta(fact.key(), time.map(|time| time.0))
    }

    pub fn set_position(&self, Position { segment, offset, fingerprint }: Position) -> Result<(), Error> {
        self.db.set_meta("position", Some(format!("[{segment},{offset},{fingerprint}]")))
    }

    pub fn set_journal_damage(&self, damage: Option<&str>) -> Result<(), Error> {
        self.db.set_meta("journal_damage", damage)
    }

    pub fn set_journal_wear(&self, wear: Option<&str>) -> Result<(), Error> {
        self.db.set_meta("journal_wear", wear)
    }
}
