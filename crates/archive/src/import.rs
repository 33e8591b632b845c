//! Takes in an old backup. Its files get no place, so the state of live sessions stays as it is.

use std::path::PathBuf;

use xscript_agents::{Entry, walk_backup};

use crate::capture::{Source, capture_in_order, sort_by_urgency};
use crate::identity::{Identities, file_key};
use crate::indexer::index_if_possible;
use crate::pending::Reason;
use crate::reconcile::surveyor;
use crate::survey::{Survey, Surveyor};
use crate::upkeep::{erase_what_waited, mend_file};
use crate::{Archive, Captured, Error, Monitor, Pending, Problem};

/// Archives the allow-listed files of backups, and mends damaged versions from them.
pub fn import(archive: &Archive, paths: &[PathBuf], monitor: &dyn Monitor) -> Result<Captured, Error> {
    let (mut waiting, mut total) = (Vec::new(), Captured::default());
    let mut visit = |entry| match entry {
        Entry::File(found) => waiting.push(Pending::whole(found, None, Reason::New)),
        Entry::Unreadable(path, cause) => total.problems.push(Problem { path, cause }),
        Entry::Folder(..) | Entry::Skipped(_) | Entry::Unrecognised(_) => {}
    };
    paths.iter().for_each(|path| walk_backup(path, &mut visit));
    let mut identities = Identities::default();
    for mut pending in std::mem::take(&mut waiting) {
        if identities.settle(&archive.catalog, &mut pending.found)? {
            waiting.push(pending);
        }
    }
    total.mended = mend_from_backup(archive, &waiting)?;
    // The second round is for files that only the transcripts of the first can vouch for.
    for _ in 0..2 {
        let mut survey = Survey::default();
        Surveyor { index: archive.index().ok(), ..surveyor(archive) }.admit(waiting, &mut survey)?;
        waiting = survey.unclaimed;
        total.left_out += (survey.refused.len() + survey.cut_off.len()) as u64;
        sort_by_urgency(&mut survey.pending);
        total.add(capture_in_order(archive, survey.pending, usize::MAX, monitor)?);
        index_if_possible(archive, monitor)?;
    }
    waiting.retain(|it| !it.found.agent.layout().is_kept_only_in_use(&it.found.identity.name));
    total.left_out += waiting.len() as u64;
    Ok(total)
}

/// Returns how many versions are whole again.
fn mend_from_backup(archive: &Archive, files: &[Pending]) -> Result<u64, Error> {
    let damaged = archive.catalog.damaged_versions()?.len();
    if damaged == 0 {
        return Ok(0);
    }
    let upkeep = archive.take_duty(xscript_store::Duty::Upkeep)?;
    for Pending { found, .. } in files.iter().filter(|it| it.found.stream.is_none()) {
        mend_file(archive, &upkeep, &archive.catalog.file(&file_key(found))?, || {
            Source::open(archive, found)
        })?;
    }
    archive.catalog.write(|writer| writer.assess_damage())?;
    erase_what_waited(archive, &upkeep)?;
    Ok(damaged.saturating_sub(archive.catalog.damaged_versions()?.len()) as u64)
}
