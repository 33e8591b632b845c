//! Takes in an old backup. Its files get no place, so the state of live sessions stays as it is.

use std::path::PathBuf;

use xscript_agents::{Entry, walk_backup};

use crate::capture::{Source, file_key, sort_by_urgency};
use crate::exclusion::Admission;
use crate::former::keep_identity;
use crate::survey::Reason;
use crate::{Archive, Captured, Error, Monitor, Pending, Problem};

impl Archive {
    /// Archives the allow-listed files of backups, and mends damaged versions from them.
    pub fn import(&self, paths: &[PathBuf], monitor: &dyn Monitor) -> Result<Captured, Error> {
        let (mut waiting, mut total) = (Vec::new(), Captured::default());
        let mut visit = |entry| match entry {
            Entry::File(found) => waiting.push(Pending::whole(found, None, Reason::New)),
            Entry::Unreadable(path, cause) => total.problems.push(Problem { path, cause }),
            Entry::Folder(..) | Entry::Skipped(_) | Entry::Unrecognised(_) => {}
        };
        paths.iter().for_each(|path| walk_backup(path, &mut visit));
        waiting.iter_mut().try_for_each(|it| keep_identity(&self.catalog, &mut it.found))?;
        total.mended = self.mend_from_backup(&waiting)?;
        // The second round is for files that only the transcripts of the first can vouch for.
        for _ in 0..2 {
            let mut admitted = Vec::new();
            for pending in std::mem::take(&mut waiting) {
                match self.exclusions.admit(&self.catalog, self.surveyor().index, &pending.found)? {
                    Admission::Admitted => admitted.push(pending),
                    Admission::Unclaimed => waiting.push(pending),
                    Admission::Refused => total.left_out += 1,
                }
            }
            sort_by_urgency(&mut admitted);
            total.add(self.capture(admitted, usize::MAX, monitor)?);
            self.index_if_possible(monitor)?;
        }
        total.left_out += waiting.len() as u64;
        Ok(total)
    }

    /// Returns how many versions are whole again.
    fn mend_from_backup(&self, files: &[Pending]) -> Result<u64, Error> {
        let damaged = self.catalog.damaged_versions()?.len();
        if damaged == 0 {
            return Ok(0);
        }
        let upkeep = self.take_duty(xscript_store::Duty::Upkeep)?;
        for Pending { found, .. } in files.iter().filter(|it| it.found.stream.is_none()) {
            self.mend_file(&upkeep, &self.catalog.file(&file_key(found))?, || Source::open(self, found))?;
        }
        self.catalog.write(|writer| writer.assess_damage())?;
        self.erase_what_waited(&upkeep)?;
        Ok(damaged.saturating_sub(self.catalog.damaged_versions()?.len()) as u64)
    }
}
