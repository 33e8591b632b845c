//! Walks the source folders, and compares their files with the catalog.

use std::io;
use std::path::{Path, PathBuf};

use xscript_agents::{Entry, Found, Root};
use xscript_catalog::PlaceState;
use xscript_store::{Check, Stamp};

use super::{Scope, Survey, Surveyor};
use crate::identity::{Identities, file_key};
use crate::on_disk::{is_missing, quiet_since};
use crate::pending::Reason;
use crate::streams::is_stream;
use crate::{Error, Pending, Problem};

fn compare(found: Box<Found>, root: &Root, known: Option<PlaceState>, quiet_since: i64) -> Option<Pending> {
    let (stamp, root) = (Stamp::from(&found.metadata), || Some(root.path.clone()));
    let Some(PlaceState { stamp: old, check, is_cut }) = known else {
        return Some(Pending::whole(found, root(), Reason::New));
    };
    // The exclusion that cut it short may have been lifted.
    let may_go_on =
        is_cut && !found.identity.compressed && found.agent.layout().has_records(&found.identity.name);
    if stamp == old && check != Check::Partial && !may_go_on {
        let is_due = check == Check::Likely && stamp.ctime < quiet_since;
        return is_due.then(|| Pending::whole(found, root(), Reason::Unconfirmed));
    }
    let has_grown = stamp.inode == old.inode && stamp.length > old.length && check != Check::Partial;
    let pending = Pending::whole(found, root(), Reason::Changed);
    Some(if has_grown { Pending { cost: stamp.length - old.length, ..pending } } else { pending })
}

#[derive(Default)]
struct Scan {
    identities: Identities,
    changed: Vec<Pending>,
}

impl Surveyor<'_> {
    pub(crate) fn survey(
        &self,
        scope: &Scope,
        observe: &mut dyn FnMut(&Root, &Entry),
    ) -> Result<Survey, Error> {
        let mut survey = Survey::default();
        let mut scan = Scan::default();
        let everything = Path::new("");
        match scope {
            Scope::All => {
                for root in &self.settings.roots {
                    self.branch(root, everything, &mut scan, &mut survey, observe)?;
                }
                // A root that is no longer configured is not read, but its files can still be lost.
                for root in self.catalog.known_roots()? {
                    if !self.settings.roots.iter().any(|configured| configured.path == root) {
                        let places = self.catalog.places_below(&root, everything)?.into_keys();
                        let is_there = root.exists();
                        survey.note_missing(&root, places.filter(|path| !(is_there && is_stream(path))));
                    }
                }
            }
            Scope::Paths(paths) => {
                for path in
                    paths.iter().filter(|path| !path.ancestors().skip(1).any(|above| paths.contains(above)))
                {
                    self.settings.roots_of(path).try_for_each(|(root, below)| {
                        self.branch(root, below, &mut scan, &mut survey, observe)
                    })?;
                }
            }
        }
        self.settings.roots.iter().try_for_each(|root| self.streams(root, scope, &mut survey, observe))?;
        self.admit(scan.changed, &mut survey)?;
        Ok(survey)
    }

    fn branch(
        &self,
        root: &Root,
        below: &Path,
        scan: &mut Scan,
        survey: &mut Survey,
        observe: &mut dyn FnMut(&Root, &Entry),
    ) -> Result<(), Error> {
        if is_stream(below) {
            return Ok(());
        }
        let mut unseen = self.catalog.places_below(&root.path, below)?;
        let quiet_since = quiet_since();
        let mut visit = |mut entry: Entry| -> Result<(), Error> {
            if let Entry::File(found) = &mut entry
                && !scan.identities.settle(self.catalog, found)?
            {
                return Ok(());
            }
            observe(root, &entry);
            match entry {
                Entry::File(found) => {
                    let mut known = unseen.remove(found.relative.as_os_str());
                    let may_be_another =
                        found.identity.formerly.is_some() || found.identity.namesake.is_some();
                    if may_be_another
                        && self.catalog.file_at(&root.path, &found.relative)? != Some(file_key(&found))
                    {
                        known = None;
                    }
                    scan.changed.extend(compare(found, root, known, quiet_since));
                }
                Entry::Unreadable(path, cause) => survey.note_unreadable(root, path, cause),
                Entry::Folder(..) | Entry::Skipped(_) | Entry::Unrecognised(_) => {}
            }
            Ok(())
        };
        let mut failure = None;
        root.walk(below, &mut |entry| failure = failure.take().or(visit(entry).err()));
        failure.map_or(Ok(()), Err)?;
        survey.note_missing(&root.path, unseen.into_keys().filter(|path| !is_stream(path)));
        Ok(())
    }
}

impl Survey {
    fn note_missing(&mut self, root: &Path, unseen: impl Iterator<Item = std::ffi::OsString>) {
        let missing = unseen.filter(|path| is_missing(&root.join(path)));
        self.missing.extend(missing.map(|path| (root.to_owned(), path.into())));
    }

    /// Blames the folder that is in the way, once, rather than each thing in it.
    fn note_unreadable(&mut self, root: &Root, path: PathBuf, cause: io::Error) {
        let mut within_root = path.ancestors().take_while(|above| above.starts_with(&root.path));
        let path =
            within_root.find(|above| above.symlink_metadata().is_ok()).unwrap_or(&root.path).to_owned();
        if self.problems.last().is_none_or(|last| last.path != path) {
            self.problems.push(Problem { path, cause });
        }
    }
}
