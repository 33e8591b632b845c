//! Checks the catalog against the journal, which is the truth.

use std::collections::HashMap;

use xscript_catalog::Catalog;
use xscript_store::{Entry, Lock, Record, VersionId};

use super::replay::{Reach, Replay, accounts, replay};
use crate::{Archive, Error};

pub(super) struct Audit {
    pub(super) replay: Replay,
    pub(super) rebuilt_catalog: bool,
}

/// Reads the whole journal, and records its damage and the packs that it does not account for.
pub(super) fn audit(archive: &Archive, upkeep: &Lock) -> Result<Audit, Error> {
    let (reach, digest) = believed(archive, Catalog::digest)?;
    let replay = replay(archive, upkeep, reach)?;
    // Beside a damaged journal, the catalog is the better witness.
    let rebuilt_catalog =
        archive.is_writable() && replay.damage.is_empty() && replay.catalog.digest()? != digest;
    if rebuilt_catalog {
        archive.commit()?.refill()?;
    }
    archive.catalog.write(|writer| {
        writer.assign_roles()?;
        writer.set_journal_damage(replay.damage.first().map(ToString::to_string).as_deref())?;
        accounts(archive, &replay).record(writer)
    })?;
    record_wear(archive)?;
    Ok(Audit { replay, rebuilt_catalog })
}

pub(super) fn record_wear(archive: &Archive) -> Result<(), Error> {
    let wear = archive.store.journal().wear()?.first().map(ToString::to_string);
    Ok(archive.catalog.write(|writer| writer.set_journal_wear(wear.as_deref()))?)
}

/// Something that the catalog says, and how much of the journal it had applied when it said so.
fn believed<T>(
    archive: &Archive,
    read: impl FnOnce(&Catalog) -> Result<T, xscript_catalog::Error>,
) -> Result<(Reach, T), Error> {
    let _snapshot = archive.catalog.snapshot()?;
    // The catalog of an archive that cannot be written to has only just been built.
    let position = if archive.is_writable() { archive.catalog.position()? } else { None };
    Ok((position.map_or(Reach::All, Reach::Until), read(&archive.catalog)?))
}

/// Checks the lengths of some versions against the journal. Returns true if the catalog had one wrong, and was
/// built again.
pub(crate) fn audit_lengths(archive: &Archive, versions: &[VersionId]) -> Result<bool, Error> {
    let sizes = |catalog: &Catalog| -> Result<HashMap<_, _>, _> {
        versions.iter().map(|&version| Ok((version, catalog.size_of(version)?))).collect()
    };
    let (Reach::Until(end), believed) = believed(archive, sizes)? else { return Ok(false) };
    let mut recorded: HashMap<_, _> = believed.keys().map(|&version| (version, None)).collect();
    let mut is_sound = true;
    archive.store.journal().read_between(None, end, &mut |entry| {
        match entry {
            Entry::Record(record) => note_length(&mut recorded, &record),
            Entry::Damage(_) => is_sound = false,
        }
        Ok::<_, Error>(())
    })?;
    // A version that the catalog lacks was forgotten just now.
    let differs =
        is_sound && believed.iter().any(|(version, size)| size.is_some() && recorded[version] != *size);
    if differs {
        tracing::warn!("building the catalog again: it differs from the journal");
        archive.commit()?.refill()?;
    }
    Ok(differs)
}

fn note_length(lengths: &mut HashMap<VersionId, Option<u64>>, record: &Record) {
    let (version, length) = match record {
        Record::Version(info) => (info.id, info.size),
        Record::Seen(sighting) => (sighting.version, sighting.size),
        Record::Chunks { version, offset, chunks } => {
            (*version, offset + chunks.iter().map(|chunk| u64::from(chunk.length)).sum::<u64>())
        }
        _ => return,
    };
    if let Some(known) = lengths.get_mut(&version) {
        *known = Some(length).max(*known);
    }
}
