//! Where Copilot CLI keeps its files.

use std::path::{Path, PathBuf};

use super::paths::{EVENTS, HISTORY, SESSIONS, id_of_document, id_of_flat, transcript_of};
use crate::copies::is_temporary;
use crate::layout::{Descent, TRANSCRIPT, is_uuid, words};
use crate::open::first_line;
use crate::transcript::json::Index;
use crate::{Identity, Layout, Recognised, Role, SessionName, Summary};

pub(crate) struct Files;

fn identify_in_folder(session: &str, within: &[&str]) -> Option<Identity> {
    let name = match within {
        [EVENTS] => TRANSCRIPT.to_owned(),
        // These are the client's own; what a session makes lies deeper. A copy of a database that is being written
        // would be no database.
        [file] if file.ends_with(".lock") || file.ends_with(".tmp") || file.starts_with("session.db") => {
            return None;
        }
        [.., file] if !is_temporary(file) => format!("folder/{}", within.join("/")),
        _ => return None,
    };
    Some(Identity::new(session, name))
}

impl Layout for Files {
    fn descent(&self, parts: &[&str], _path: &Path) -> Descent {
        match parts {
            [SESSIONS | HISTORY] => Descent::Always,
            [SESSIONS, session, ..] if !session.starts_with('.') => Descent::UnlessLinked,
            _ => Descent::Never,
        }
    }

    fn identify(&self, parts: &[&str]) -> Option<Identity> {
        match parts {
            [HISTORY, file] => Some(Identity::new(id_of_document(file)?, TRANSCRIPT)),
            [SESSIONS, file] => Some(Identity::new(id_of_flat(file)?, TRANSCRIPT)),
            [SESSIONS, session, within @ ..] if !session.starts_with('.') => {
                identify_in_folder(session, within)
            }
            _ => None,
        }
    }

    fn role(&self, name: &str) -> Role {
        match name {
            TRANSCRIPT => Role::Transcript,
            "folder/workspace.yaml" => Role::Names,
            _ => Role::Other,
        }
    }

    fn read_name(&self, file: &[u8]) -> Option<SessionName> {
        Some(SessionName {
            session: None,
            name: super::workspace::given_name(&String::from_utf8_lossy(file))?,
        })
    }

    fn adopt(&self, file: &Path, head: &Summary) -> Option<PathBuf> {
        let name = file.file_name()?.to_str()?;
        if id_of_document(name).is_some_and(is_uuid) {
            return Some(Path::new(HISTORY).join(name));
        }
        // Claude Code names its transcripts the same way, so the first record has to tell.
        if id_of_flat(name).is_some_and(is_uuid) && self.recognise(&first_line(file)?).is_some() {
            return Some(Path::new(SESSIONS).join(name));
        }
        let session = file.parent()?.file_name()?.to_str().filter(|name| is_uuid(name))?;
        (file.ends_with(EVENTS) && head.cwd.is_some()).then(|| transcript_of(session))
    }

    fn recognise(&self, line: &[u8]) -> Option<Recognised> {
        let mut index = Index::default();
        let record = index.object(line).ok().filter(|record| record.kind() == "session.start")?;
        let session = Some(record.get("data").get("sessionId").word()).filter(|id| is_uuid(id))?;
        Some(Recognised { path: transcript_of(session), is_first: true })
    }

    fn resume(&self, session: &str, _root: &Path, _path: &Path) -> Vec<Vec<String>> {
        vec![words(["copilot", &format!("--resume={session}")])]
    }
}
