//! Settles which file a found one is, where its path alone does not say.

use std::collections::HashMap;
use std::io::Read;
use std::path::PathBuf;

use xscript_agents::{App, Found, Identity, Role, open_regular};
use xscript_catalog::{ArchivedFile, Catalog};
use xscript_index::SessionKey;
use xscript_store::{Chunk, FileKey, Stamp, VersionId};

use crate::Error;

/// As much of an id as any file's name holds.
const SHORTEST_ID: usize = 8;

fn key_of(found: &Found, identity: &Identity) -> FileKey {
    FileKey {
        agent: found.agent.name().into(),
        session: identity.session.clone(),
        name: identity.name.clone(),
    }
}

pub(crate) fn file_key(found: &Found) -> FileKey {
    key_of(found, &found.identity)
}

pub(crate) fn former_key(found: &Found) -> Option<FileKey> {
    found.identity.formerly.as_ref().map(|former| key_of(found, former))
}

/// Whether the file begins as a version of `archived` does, as it would if it had only been moved.
fn begins_alike(catalog: &Catalog, archived: &ArchivedFile, found: &Found) -> Result<bool, Error> {
    for version in &archived.versions {
        let Some(first) = catalog.extents(version.info.id, 0, 1)?.pop() else { continue };
        let mut bytes = vec![0; first.chunk.length as usize];
        let read = open_regular(&found.path).and_then(|mut file| file.read_exact(&mut bytes));
        if read.is_ok() && Chunk::of(&bytes) == first.chunk {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The session that one of an app's files is archived with. `None` while there is none, or the file is not well formed.
fn owner_of_app_file(catalog: &Catalog, app: &App, found: &Found) -> Result<Option<String>, Error> {
    let root = found.root().unwrap_or(&found.path);
    let archived = catalog.file_at(root, &found.relative)?;
    if let Some(key) = &archived
        && catalog.file(key)?.live_places().any(|place| place.sighting.stamp == Stamp::from(&found.metadata))
    {
        return Ok(Some(key.session.clone()));
    }
    // One that cannot be opened is for capture to report.
    if let Some(sieve) = app.sieve(&found.identity.name)
        && open_regular(&found.path).is_ok_and(|mut file| sieve(&mut file, found).is_none())
    {
        return Ok(None);
    }
    let task = app.task_around(&found.path).map(|(_, folder)| app.task_at(&folder)).unwrap_or_default();
    Ok(task.current.or(archived.map(|key| key.session)).or(task.sessions.into_iter().next()))
}

#[derive(Default)]
pub(crate) struct Identities {
    /// For each name that a person chose and the archive does not know, the project's folder that had it first.
    taken: HashMap<String, Option<PathBuf>>,
}

impl Identities {
    /// Returns false for a file that does not say whose it is yet.
    pub(crate) fn settle(&mut self, catalog: &Catalog, found: &mut Found) -> Result<bool, Error> {
        if let Some(app) = found.agent.description().app.filter(|app| app.keeps(&found.identity.name)) {
            let Some(session) = owner_of_app_file(catalog, app, found)? else { return Ok(false) };
            found.identity.session = session;
            found.identity.is_abbreviated = false;
            return Ok(true);
        }
        // A transcript that was emptied or deleted, and then perhaps appended to, does not name its session.
        if found.identity.is_abbreviated {
            match catalog.session_starting_with(found.agent.name(), &found.identity.session)? {
                Some(session) => found.identity.session = session,
                None if found.metadata.len() == 0 => return Ok(false),
                None => {}
            }
        }
        if let Some(namesake) = found.identity.namesake.clone()
            && self.is_name_taken(catalog, found, &namesake)?
        {
            found.identity.session = namesake;
        }
        keep_former(catalog, found).map(|()| true)
    }

    fn is_name_taken(&mut self, catalog: &Catalog, found: &Found, namesake: &str) -> Result<bool, Error> {
        let (agent, layout) = (found.agent.name(), found.agent.layout());
        if catalog.session_starting_with(agent, namesake)?.is_some() {
            return Ok(true);
        }
        let folder = layout.project_folder_of(&found.relative);
        let Some(archived) = catalog.transcripts_of(agent, &found.identity.session)?.pop() else {
            return Ok(*self.taken.entry(found.identity.session.clone()).or_insert(folder.clone()) != folder);
        };
        // Release 0.2.0 took both for one session, which stays with the folder that had it first.
        let own = archived.versions.first().and_then(|first| layout.project_folder_of(&first.info.path));
        if own == folder {
            return Ok(false);
        }
        let has_left = |place: &xscript_catalog::Place| {
            layout.project_folder_of(&place.sighting.path) == folder || !place.path().exists()
        };
        let is_side_file = archived.key != file_key(found);
        Ok(!archived.places.iter().all(has_left)
            || !(is_side_file || begins_alike(catalog, &archived, found)?))
    }
}

/// Lets a file that release 0.1.0 archived as a session of its own go on being that session, so that its id keeps
/// working.
fn keep_former(catalog: &Catalog, found: &mut Found) -> Result<(), Error> {
    let Some(former) = &found.identity.formerly else { return Ok(()) };
    let file = catalog.file(&key_of(found, former))?;
    let was_here = file.versions.iter().any(|version| version.info.path == found.relative);
    if was_here && file.role() == Role::Transcript {
        found.identity = Identity::clone(former);
    }
    Ok(())
}

/// The versions that belong to `session` by their path, and are archived under another id. With them come the
/// briefs of a session of which nothing else is left.
pub(crate) fn misfiled_versions(catalog: &Catalog, session: &SessionKey) -> Result<Vec<VersionId>, Error> {
    let (agent, layout) = (session.agent.name(), session.agent.layout());
    // Every such path holds the start of the id, but not what may have been added to make that unique.
    let stem = session.id.rsplit_once('-').map_or(&*session.id, |(stem, _)| stem);
    let stem = stem.get(..SHORTEST_ID).unwrap_or(stem);
    let mut versions = Vec::new();
    let mut owners = Vec::new();
    for (file, version, path) in catalog.versions_with_in_path(agent, stem)? {
        let belongs = layout.identify_path(&path).is_some_and(|it| match it.is_abbreviated {
            true => it.session == file.session && session.id.starts_with(&it.session),
            false => it.session == session.id && it.formerly.is_some(),
        });
        if belongs && file.session != session.id {
            versions.push(version);
            owners.push(file.session);
        }
    }
    owners.sort();
    owners.dedup();
    for owner in owners {
        let files = catalog.files_of(agent, &owner)?;
        if files.iter().flat_map(|file| &file.versions).all(|it| versions.contains(&it.info.id)) {
            let briefs = catalog.briefs_of(agent, &owner)?;
            versions.extend(briefs.iter().flat_map(|file| &file.versions).map(|it| it.info.id));
        }
    }
    Ok(versions)
}
