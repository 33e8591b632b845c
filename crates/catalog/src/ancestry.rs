//! Finds what a Codex fork, or a thread with an edited prompt, points into.

use xscript_store::{Store, Unpacker};

use crate::{ArchivedFile, Catalog, Content, Error, Version};

/// How much before a fork's offset must agree for two versions to count as the same up to there.
const AGREEMENT_BYTES: u64 = 4096;

/// The start of another rollout, which a version continues.
#[derive(Clone, Debug)]
pub struct Ancestor {
    /// That rollout.
    pub file: ArchivedFile,
    /// Its best version that reads up to the offset as the one did that the fork was made from.
    pub version: Version,
    /// How many bytes are inherited.
    pub bytes: u64,
}

impl Catalog {
    /// What `fork` continues, if it continues anything and that is archived.
    pub fn base_of(&self, store: &Store, fork: &Version) -> Result<Option<Ancestor>, Error> {
        let Some((rollout, bytes)) = fork.base.clone() else { return Ok(None) };
        let Some(file) = self.rollout(&fork.info.file.agent, &rollout)? else { return Ok(None) };
        let (mut unpacker, mut fitting) = (Unpacker::new(store), Vec::new());
        for version in
            file.versions.iter().filter(|version| file.versions.len() > 1 && version.info.size >= bytes)
        {
            let range = bytes.saturating_sub(AGREEMENT_BYTES)..bytes;
            let before =
                Content::new(self, &mut unpacker, version.info.id, range).salvaging().next_bytes()?.to_vec();
            if before.last().is_none_or(|&last| last == b'\n') {
                fitting.push((version, before));
            }
        }
        let original =
            fitting.iter().rev().find(|(version, _)| version.info.born <= fork.info.born).or(fitting.first());
        let alike = fitting.iter().filter(|(_, before)| Some(before) == original.map(|(_, before)| before));
        let version = file.best_of(alike.map(|(version, _)| *version)).or(file.best()).cloned();
        Ok(version.map(|version| Ancestor { file, version, bytes }))
    }
}
