//! Where Copilot CLI keeps its files.

use std::path::{Path, PathBuf};

use crate::layout::{Descent, is_uuid, words};
use crate::transcript::json::Index;
use crate::transcript::recorder::LONGEST_FOLDER;
use crate::{Identity, Layout, Project, Recognised, Role, Summary};

const SESSIONS: &str = "session-state";
const EVENTS: &str = "events.jsonl";
const TRANSCRIPT: &str = "transcript";

pub(crate) struct Files;

fn transcript_of(session: &str) -> PathBuf {
    [SESSIONS, session, EVENTS].iter().collect()
}

impl Layout for Files {
    fn home_folder(&self) -> &'static str {
        ".copilot"
    }

    fn root_variable(&self) -> &'static str {
        "COPILOT_HOME"
    }

    fn is_always_shown(&self) -> bool {
        false
    }

    fn tops(&self) -> &'static [&'static str] {
        &[SESSIONS]
    }

    fn descent(&self, parts: &[&str], _path: &Path) -> Descent {
        match parts {
            [SESSIONS] => Descent::Always,
            [SESSIONS, session, ..] if !session.starts_with('.') => Descent::UnlessLinked,
            _ => Descent::Never,
        }
    }

    fn identify(&self, parts: &[&str]) -> Option<Identity> {
        let [SESSIONS, session, rest @ ..] = parts else { return None };
        let file = rest.last()?;
        // A copy of a database that is being written would be no database.
        let is_passing = file.ends_with(".lock") || file.contains(".tmp") || file.starts_with("session.db");
        let name =
            if rest == [EVENTS] { TRANSCRIPT.to_owned() } else { format!("folder/{}", rest.join("/")) };
        (!is_passing && !session.starts_with('.')).then(|| Identity::new(session, name))
    }

    fn proper_place(&self, _parts: &[&str]) -> Option<Vec<String>> {
        None
    }

    fn role(&self, name: &str) -> Role {
        if name == TRANSCRIPT { Role::Transcript } else { Role::Other }
    }

    fn project(&self, path: &Path, _cwd: &Path) -> Project {
        let transcript = path.iter().take(2).collect::<PathBuf>().join(EVENTS);
        Project::AsRecordedIn { transcript, is_likely: true }
    }

    fn working_folder(&self, line: &[u8]) -> Option<String> {
        let mut index = Index::default();
        super::records::context_of(index.object(line.trim_ascii_start()).ok()?)
            .get("cwd")
            .bounded(LONGEST_FOLDER)
    }

    fn adopt(&self, file: &Path, head: &Summary) -> Option<PathBuf> {
        let session = file.parent()?.file_name()?.to_str().filter(|name| is_uuid(name))?;
        (file.ends_with(EVENTS) && head.cwd.is_some()).then(|| transcript_of(session))
    }

    fn recognise(&self, line: &[u8]) -> Option<Recognised> {
        let mut index = Index::default();
        let record = index.object(line).ok().filter(|record| record.kind() == "session.start")?;
        let session = Some(record.get("data").get("sessionId").word()).filter(|id| is_uuid(id))?;
        Some(Recognised { path: transcript_of(session), is_first: true })
    }

    fn prompt_flag(&self) -> Option<&'static str> {
        Some("--interactive")
    }

    fn resume(&self, session: &str, _root: &Path, _path: &Path) -> Vec<Vec<String>> {
        vec![words(["copilot", &format!("--resume={session}")])]
    }
}
