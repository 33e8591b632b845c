//! Which sessions have been in an excluded project. The transcript that said so may be gone, or restored only up to
//! there, while its other files and its subagents must still stay out.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use xscript_index::SessionKey;
use xscript_store::durable;

use super::excluded::{Excluded, Stay};

#[derive(Deserialize, Serialize)]
struct Line {
    agent: String,
    session: String,
    #[serde(flatten)]
    stay: Stay,
}

#[derive(Default)]
pub(super) struct Stays {
    path: Option<PathBuf>,
    known: HashMap<SessionKey, HashSet<Stay>>,
}

fn append(path: &Path, line: &Line) -> io::Result<()> {
    durable::create_folder(path.parent().unwrap_or(path)).map_err(io::Error::other)?;
    let mut file = File::options().append(true).create(true).mode(0o600).open(path)?;
    // The break comes first, so that a torn line costs no other.
    file.write_all(format!("\n{}", serde_json::to_string(line)?).as_bytes())
}

impl Stays {
    pub(super) fn read(path: &Path) -> Stays {
        let mut stays = Stays { path: Some(path.to_owned()), known: HashMap::new() };
        let bytes = fs::read(path).unwrap_or_default();
        let lines = bytes.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
        for Line { agent, session, stay } in lines {
            if let Some(session) = SessionKey::of(&agent, &session) {
                stays.known.entry(session).or_default().insert(stay);
            }
        }
        stays
    }

    pub(super) fn note(&mut self, session: SessionKey, stay: Stay) {
        let line =
            Line { agent: session.agent.name().into(), session: session.id.clone(), stay: stay.clone() };
        if self.known.entry(session).or_default().insert(stay)
            && let Some(path) = &self.path
            && let Err(error) = append(path, &line)
        {
            tracing::warn!("cannot note an excluded session in {}: {error}", path.display());
        }
    }

    pub(super) fn of(&self, session: &SessionKey, excluded: &Excluded) -> Option<Stay> {
        let mut stays = self.known.get(session)?.iter();
        stays.find(|stay| excluded.covers(&stay.folder, stay.repository.as_deref())).cloned()
    }
}
