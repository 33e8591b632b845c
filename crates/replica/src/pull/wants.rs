//! Decides which of a folder's versions the archive lacks, and under which id each is to be kept.

use std::collections::HashSet;
use std::path::Component;

use xscript_agents::Agent;
use xscript_catalog::Version;
use xscript_store::{Tombstone, VersionId, VersionInfo};

use crate::Error;
use crate::agreement::{Agreement, Local, alias, is_copy};
use crate::mirror::Mirror;

/// A version of which the archive lacks something.
pub(super) struct Want {
    pub theirs: VersionInfo,
    /// As it will be here.
    pub info: VersionInfo,
    /// How much of it is here.
    pub held: u64,
}

/// Whether restoring it would write only where the agent keeps transcripts.
fn is_allowed(info: &VersionInfo) -> bool {
    let is_listed = |agent: Agent| agent.layout().identify_path(&info.path).is_some();
    info.path.components().all(|part| matches!(part, Component::Normal(_)))
        && (info.file.is_own() || info.file.agent.parse().map_or(true, is_listed))
}

/// The local version, not yet `claimed` for another, that holds all of `theirs`.
fn twin(
    local: &mut Local<'_>,
    own: &[Version],
    claimed: &HashSet<VersionId>,
    mirror: &Mirror,
    theirs: &VersionInfo,
    same_id: bool,
) -> Result<Option<VersionId>, Error> {
    let is_candidate = |it: &&VersionInfo| {
        (it.id == theirs.id) == same_id && it.size >= theirs.size && !claimed.contains(&it.id)
    };
    for candidate in own.iter().map(|it| &it.info).filter(is_candidate) {
        match local.compare(candidate, mirror, theirs.id)? {
            Agreement::Same => return Ok(Some(candidate.id)),
            Agreement::SameWhereReadable if same_id => return Ok(Some(candidate.id)),
            _ => {}
        }
    }
    Ok(None)
}

pub(super) fn wants(
    local: &mut Local<'_>,
    mirror: &Mirror,
    problems: &mut Vec<String>,
) -> Result<Vec<Want>, Error> {
    let (catalog, mut wants) = (local.archive.catalog(), Vec::new());
    let forgotten: HashSet<Tombstone> = catalog.forgotten()?.into_iter().collect();
    for key in mirror.catalog.file_keys_by_pack()? {
        let (own, mut claimed, mut unmatched) = (catalog.file(&key)?.versions, HashSet::new(), Vec::new());
        let want = |theirs: &VersionInfo, id, held| Want {
            theirs: theirs.clone(),
            info: VersionInfo { id, pulled_from: Some(mirror.folder.clone()), ..theirs.clone() },
            held,
        };
        for Version { info: theirs, .. } in mirror.catalog.file(&key)?.versions {
            if [theirs.id, alias(theirs.id, &mirror.folder)]
                .iter()
                .any(|&id| forgotten.contains(&Tombstone::Version(id)))
            {
                continue;
            }
            if !is_allowed(&theirs) {
                problems.push(format!(
                    "the folder {} names {}, which is no agent's file",
                    mirror.folder,
                    theirs.path.display()
                ));
            } else if let Some(Version { info: copy, .. }) =
                own.iter().find(|it| is_copy(&it.info, mirror, theirs.id))
            {
                claimed.insert(copy.id);
                wants.extend(
                    (theirs.size > copy.size || theirs.seen > copy.seen)
                        .then(|| want(&theirs, copy.id, copy.size)),
                );
            } else if let Some(id) = twin(local, &own, &claimed, mirror, &theirs, true)? {
                claimed.insert(id);
            } else {
                unmatched.push(theirs);
            }
        }
        for theirs in unmatched {
            if let Some(id) = twin(local, &own, &claimed, mirror, &theirs, false)? {
                claimed.insert(id);
                continue;
            }
            // The last resort is for an archive that was rolled back; the next pull finds it by its content.
            let mut free = None;
            for id in [theirs.id, alias(theirs.id, &mirror.folder)] {
                if free.is_none() && catalog.owner_of(id)?.is_none() {
                    free = Some(id);
                }
            }
            wants.push(want(&theirs, free.unwrap_or_else(VersionId::random), 0));
        }
    }
    Ok(wants)
}
