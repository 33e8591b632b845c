//! Keeps what a model or a person has said of a session, in that session's ledger.

use xscript_index::SessionKey;
use xscript_ledger::{Entry, ledger_name, write_entries};
use xscript_store::{Cause, FileKey, Hash, Millis, Record, Stage, VersionId, VersionInfo};

use crate::commit::chunk_records;
use crate::{Archive, Error};

/// The new entries of one session.
#[derive(Clone, Debug)]
pub struct Addition {
    pub session: SessionKey,
    pub entries: Vec<Entry>,
}

/// Appends them to this machine's files, in one commit. Returns false if a session was forgotten meanwhile.
pub fn append_entries(archive: &Archive, additions: &[Addition]) -> Result<bool, Error> {
    let name = ledger_name(&format!("{:.12}", Hash::of(archive.settings.machine.as_bytes()).to_string()));
    // They are small, so they are staged under the lock, where no `forget` can overtake them.
    let mut commit = archive.commit()?;
    let mut stage = Stage::new(&archive.store);
    let mut records = Vec::new();
    let mut is_whole = true;
    for Addition { session, entries } in additions {
        let file =
            FileKey { agent: session.agent.name().into(), session: session.id.clone(), name: name.clone() };
        if archive.catalog.is_forgotten(&file)? {
            is_whole = false;
            continue;
        }
        let lines =
            write_entries(entries).map_err(|cause| Error::reading(archive.store.path(), cause.into()))?;
        let chunks = stage.add_all(&lines)?;
        // A machine of the same name may go on with the version that was pulled from it.
        let versions = archive.catalog.file(&file)?.versions;
        match versions.iter().rfind(|version| version.info.pulled_from.is_none() && !version.damaged) {
            Some(own) => records.extend(chunk_records(own.info.id, own.info.size, &chunks)),
            None => {
                let info = first_version(file, &archive.settings.machine);
                let id = info.id;
                records.push(Record::Version(info));
                records.extend(chunk_records(id, 0, &chunks));
            }
        }
    }
    commit.add(stage.finish()?, &records)?;
    Ok(is_whole)
}

fn first_version(file: FileKey, machine: &str) -> VersionInfo {
    let born = Millis::now();
    VersionInfo {
        id: VersionId::random(),
        path: format!("{}.{}.jsonl", file.name, file.session).into(),
        file,
        size: 0,
        born,
        seen: born,
        mtime: born.0.saturating_mul(1_000_000),
        cause: Cause::First,
        machine: machine.to_owned(),
        pulled_from: None,
    }
}
