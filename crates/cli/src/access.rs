//! Opens the archive for a command, builds its catalog again when that is needed, and sees to the damage that the
//! command has met.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result};
use xscript_archive::{Archive, Attended, Incidents, attend_to, make_readable, run_attended};

use crate::context::Context;
use crate::output::progress::Progress;
use crate::output::{note, text};
use crate::reader::Reader;
use crate::remotes::RemoteCopies;

pub fn is_archive_missing(error: &anyhow::Error) -> bool {
    xscript_archive::is_archive_missing(error.as_ref())
}

impl Context {
    /// Runs an operation on the archive, which is made if there is none.
    pub fn write<T>(
        &self,
        operation: impl FnMut(&Archive) -> Result<T, xscript_archive::Error>,
    ) -> Result<T> {
        // Without the note, the host name serves.
        _ = xscript_setup::machine::keep_name(&self.home, &self.settings.archive);
        let archive = self.mending(Archive::create(self.settings.clone())?);
        Ok(run_attended(archive, operation, &Progress::new())?)
    }

    /// Runs an operation on an archive that exists, on any kind of disk.
    pub fn maintain<T>(
        &self,
        operation: impl FnMut(&Archive) -> Result<T, xscript_archive::Error>,
    ) -> Result<T> {
        let archive = self.mending(Archive::open(self.settings.clone())?);
        Ok(run_attended(archive, operation, &Progress::new())?)
    }

    fn mending(&self, archive: Archive) -> Archive {
        archive.with_copies(Arc::new(RemoteCopies { config_path: self.config_path.clone() }))
    }

    /// Runs an operation that only reads. A catalog or an index that cannot be used is first built again.
    pub fn read<T>(&self, mut operation: impl FnMut(&Reader) -> Result<T>) -> Result<T> {
        let corrupt = match Reader::open(self, &self.settings.archive)? {
            Some(reader) if reader.view().is_ready().unwrap_or(false) => {
                let result = self.attending(&reader, &mut operation);
                let Some(path) = result.as_ref().err().and_then(corrupt_file) else { return result };
                Some(path)
            }
            _ => None,
        };
        let mut archive = self.mending(Archive::open(self.settings.clone())?);
        if let Some(path) = corrupt
            && archive.is_writable()
        {
            note!("{} is corrupt; building it again from the store.", self.show(&path));
            archive.rebuild(&path)?;
        }
        make_readable(&mut archive, &Progress::new())?;
        let folder = archive.catalog_folder();
        let reader = Reader::open(self, &folder)?.with_context(|| {
            format!("cannot open the index in {}; run `xscriptd reindex`", self.show(&folder))
        })?;
        self.attending(&reader, &mut operation)
    }

    fn attending<T>(&self, reader: &Reader, operation: impl FnOnce(&Reader) -> Result<T>) -> Result<T> {
        let result = operation(reader);
        let incidents = reader.query.take_incidents();
        let has_gaps = incidents.lost_bytes;
        if !incidents.is_empty() && self.attend_to(incidents) && has_gaps {
            note!("What was printed may have gaps, so run the command once more.");
        }
        result
    }

    /// Records and mends what a reader has met. Returns true if that was damage, and the archive is whole again.
    pub fn attend_to(&self, incidents: Incidents) -> bool {
        let attended = self.maintain(|archive| attend_to(archive, incidents.clone(), &Progress::new()));
        match attended {
            Ok(Attended::Mended) => {
                note!("Part of the archive was damaged; check the disk. It is whole again.")
            }
            Ok(Attended::Damaged) => note!("The archive is damaged; run `xscriptd verify --repair`."),
            Ok(Attended::NothingNew) => {}
            Err(ref error) => {
                note!("Cannot record what this command has met: {}", text::line(&error.to_string()))
            }
        }
        matches!(attended, Ok(Attended::Mended))
    }
}

/// The catalog or the index, if building that again would help.
fn corrupt_file(error: &anyhow::Error) -> Option<PathBuf> {
    match error.downcast_ref() {
        Some(xscript_query::Error::NeedsReindex(cause)) => xscript_archive::corrupt_file(cause.as_ref()),
        _ => error.chain().find_map(xscript_archive::corrupt_file),
    }
}

impl xscript_notetaker::Desk for Context {
    fn read<T>(&self, mut read: impl FnMut(&xscript_query::Archive) -> Result<T>) -> Result<T> {
        Context::read(self, |reader| read(&reader.query))
    }

    fn keep(&self, additions: &[xscript_archive::Addition]) -> Result<bool> {
        self.maintain(|archive| {
            let is_kept = xscript_archive::append_entries(archive, additions)?;
            xscript_archive::index_if_possible(archive, &xscript_archive::Silent).map(|()| is_kept)
        })
    }
}
