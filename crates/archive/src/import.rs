//! Takes in an old backup. Its files get no place, so the state of live sessions stays as it is.

use std::path::PathBuf;

use xscript_agents::{Entry, walk_backup};

use crate::capture::{Source, file_key, sort_by_urgency};
use crate::identity::Identities;
use crate::survey::{Reason, Survey, Surveyor};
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
        let mut identities = Identities::default();
        for mut pending in std::mem::take(&mut waiting) {
            if identities.settle(&self.catalog, &mut pending.found)? {
                waiting.push(pending);
            }
        }
        total.mended = self.mend_from_backup(&waiting)?;
        // The second round is for files that only the transcripts of the first can vouch for.
        for _ in 0..2 {
            let mut survey = Survey::default();
            Surveyor { index: self.index().ok(), ..self.surveyor() }.admit(waiting, &mut survey)?;
            waiting = survey.unclaimed;
            total.left_out += (survey.refused.len() + survey.cut_off.len()) as u64;
            sort_by_urgency(&mut survey.pending);
            total.add(self.capture_in_order(survey.pending, usize::MAX, monitor)?);
            self.index_if_possible(monitor)?;
        }
        waiting.retain(|it| !it.found.agent.layout().is_kept_only_in_use(&it.found.identity.name));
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
