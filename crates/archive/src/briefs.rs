//! Keeps a model's brief in the store.

use xscript_catalog::ModelBrief;
use xscript_store::{Cause, FileKey, Millis, Record, Stage, VersionId, VersionInfo};

use crate::commit::chunk_records;
use crate::{Archive, Error};

impl Archive {
    /// Adds `brief` as the newest version of `file`. Returns false if its session was forgotten meanwhile.
    pub fn keep_brief(&self, file: &FileKey, brief: &ModelBrief) -> Result<bool, Error> {
        let failed = |cause| Error::reading(self.store.path(), cause);
        let mut json = serde_json::to_vec(brief).map_err(|cause| failed(cause.into()))?;
        json.push(b'\n');
        // It is small, so it is staged under the lock, where no `forget` can overtake it.
        let mut commit = self.commit()?;
        if self.catalog.is_forgotten(file)? {
            return Ok(false);
        }
        let mut stage = Stage::new(&self.store);
        let chunks = stage.add_all(&json)?;
        // This time orders the versions, so it must not follow a clock that was set back.
        let latest = self.catalog.file(file)?.versions.last().map(|version| version.info.born);
        let born = Millis::now().max(Millis(latest.map_or(0, |latest| latest.0.saturating_add(1))));
        let id = VersionId::random();
        let mut records = vec![Record::Version(VersionInfo {
            id,
            file: file.clone(),
            size: 0,
            born,
            seen: born,
            mtime: born.0.saturating_mul(1_000_000),
            path: format!("{}.{}.json", file.name, file.session).into(),
            cause: if latest.is_some() { Cause::Replaced } else { Cause::First },
            machine: self.settings.machine.clone(),
            pulled_from: None,
        })];
        records.extend(chunk_records(id, 0, &chunks));
        commit.add(stage.finish()?, &records).map(|()| true)
    }
}
