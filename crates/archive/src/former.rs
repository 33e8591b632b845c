//! Files that release 0.1.0 archived under another identity than they would get now.

use xscript_agents::{Found, Identity, Role};
use xscript_catalog::Catalog;
use xscript_index::SessionKey;
use xscript_store::{FileKey, VersionId};

use crate::Error;

fn key_of(found: &Found, identity: &Identity) -> FileKey {
    FileKey {
        agent: found.agent.name().into(),
        session: identity.session.clone(),
        name: identity.name.clone(),
    }
}

pub(crate) fn former_key(found: &Found) -> Option<FileKey> {
    found.identity.formerly.as_ref().map(|former| key_of(found, former))
}

/// Lets a file that is archived as a session of its own go on being that session, so that its id keeps working.
pub(crate) fn keep_identity(catalog: &Catalog, found: &mut Found) -> Result<(), Error> {
    // A client goes on appending to a transcript that was deleted, and so makes one that does not name its session.
    if found.identity.is_abbreviated
        && let Some(session) = catalog.session_starting_with(found.agent.name(), &found.identity.session)?
    {
        found.identity.session = session;
    }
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
    // Every such path holds the id, less what may have been added to make that unique.
    let stem = session.id.rsplit_once('-').map_or(&*session.id, |(stem, _)| stem);
    let mut versions = Vec::new();
    let mut owners = Vec::new();
    for (file, version, path) in catalog.versions_with_in_path(agent, stem)? {
        let belongs =
            layout.identify_path(&path).is_some_and(|it| it.session == session.id && it.formerly.is_some());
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
