//! What a push has to look at.
//!
//! As a rule that is only the versions which the archive's journal has named since the last push. Anything else that
//! has happened, here or on the remote, and any doubt, makes it compare everything.

use std::collections::BTreeSet;

use xscript_archive::Archive;
use xscript_store::{Entry, Position, Record, VersionId};

use super::collect::MOST_SMALL_PACKS;
use crate::Error;
use crate::mirror::{Baseline, Mirror};

pub(super) enum Scope {
    /// These versions are sent, and nothing is removed.
    Changed(BTreeSet<VersionId>),
    /// Every version is compared, and the folder is tidied.
    Everything,
}

fn names(mirrors: &[Mirror]) -> Vec<String> {
    mirrors.iter().map(|mirror| mirror.folder.clone()).collect()
}

impl Scope {
    /// For a push of the archive's journal up to `end`.
    pub(super) fn of(archive: &Archive, end: Option<Position>, own: &Mirror, others: &[Mirror]) -> Scope {
        let (Some(baseline), Some(end)) = (&own.progress.baseline, end) else { return Scope::Everything };
        let is_as_left = own.contents.count() == baseline.objects
            && own.damage().next().is_none()
            && names(others) == baseline.other_folders
            && others.iter().chain([own]).all(|mirror| mirror.progress.has_only_grown);
        // Each push leaves a piece and a small pack, and by now those are worth merging.
        let is_untidy = own.next_number().saturating_sub(baseline.compared_at) as usize > MOST_SMALL_PACKS;
        if !is_as_left || is_untidy {
            return Scope::Everything;
        }
        changes_since(baseline, end, archive).map_or(Scope::Everything, Scope::Changed)
    }

    /// Lets the next push go on from `end`, after one that left nothing wrong.
    pub(super) fn set_baseline(
        &self,
        end: Position,
        withheld: &[VersionId],
        own: &mut Mirror,
        others: &mut [Mirror],
    ) -> Result<(), Error> {
        let compared_at = match (self, &own.progress.baseline) {
            (Scope::Changed(_), Some(baseline)) => baseline.compared_at,
            _ => own.next_number(),
        };
        for other in others.iter_mut().filter(|other| !other.progress.has_only_grown) {
            other.progress.has_only_grown = true;
            other.save_progress()?;
        }
        // Whoever opens a database first reads all of its log, so a long one would burden every later push.
        for mirror in others.iter().chain([&*own]) {
            mirror.catalog.database().truncate_wal()?;
        }
        own.progress.has_only_grown = true;
        own.progress.baseline = Some(Baseline {
            position: end,
            withheld: withheld.iter().map(|version| version.0).collect(),
            other_folders: names(others),
            objects: own.contents.count(),
            compared_at,
        });
        own.save_progress()
    }
}

/// `None` if those lines forget something, or cannot all be read, as after a checkpoint.
fn changes_since(baseline: &Baseline, end: Position, archive: &Archive) -> Option<BTreeSet<VersionId>> {
    let journal = archive.store().journal();
    let start = baseline.position;
    if !journal.holds(start).ok()? || (end.segment, end.offset) < (start.segment, start.offset) {
        return None;
    }
    let mut changed: BTreeSet<_> = baseline.withheld.iter().copied().map(VersionId).collect();
    let mut has_only_grown = true;
    let mut note = |entry| {
        match entry {
            Entry::Damage(_) | Entry::Record(Record::Forgotten(_)) => has_only_grown = false,
            Entry::Record(record) => changed.extend(record.version()),
        }
        Ok::<_, Error>(())
    };
    journal.read_between(Some(start), end, &mut note).ok()?;
    has_only_grown.then_some(changed)
}
