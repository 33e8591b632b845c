//! Where Gemini CLI keeps its files.

use std::io::Read;
use std::path::{Path, PathBuf};

use super::project::{self, MARKER, PROJECTS};
use super::{cleanup, saved_chat};
use crate::copies::is_temporary;
use crate::layout::{Descent, SUBAGENT, TRANSCRIPT, is_uuid, words};
use crate::open::first_bytes;
use crate::transcript::json::Index;
use crate::{Cleanup, Found, Identity, Layout, Project, Reach, Recognised, Summary};

const CHATS: &str = "chats";
const OUTPUTS: &str = "tool-outputs";
const MEMORY: &str = "memory";
const TOOLS: &str = "bin";
const SHORT_ID: usize = 8;

pub(crate) struct Files;

/// The start of the id in `session-<time>-<id>.jsonl`, where a counter may follow the id.
fn short_id(name: &str) -> Option<&str> {
    let stem = name.strip_prefix("session-")?;
    let stem = stem.strip_suffix(".jsonl").or(stem.strip_suffix(".json"))?;
    stem.rsplit('-').take(2).find(|part| part.len() == SHORT_ID)
}

fn in_chats(name: &str) -> Option<Identity> {
    let (original, name) = match name.split_once(".unreadable-") {
        Some((original, _)) => (original, format!("set-aside/{name}")),
        None => (name, TRANSCRIPT.to_owned()),
    };
    Some(Identity { is_abbreviated: true, ..Identity::new(short_id(original)?, name) })
}

fn is_saved_chat(file: &str) -> bool {
    file.starts_with("checkpoint-") && file.ends_with(".json")
}

fn place_of(project_hash: &str, name: &str) -> PathBuf {
    [PROJECTS, project_hash, CHATS, name].iter().collect()
}

impl Layout for Files {
    fn descent(&self, parts: &[&str], _path: &Path) -> Descent {
        match parts {
            [PROJECTS, TOOLS, ..] => Descent::Never,
            [PROJECTS] | [PROJECTS, _] | [PROJECTS, _, CHATS] => Descent::Always,
            [PROJECTS, _, CHATS | OUTPUTS | MEMORY, ..] => Descent::UnlessLinked,
            [PROJECTS, _, session, ..] if is_uuid(session) => Descent::UnlessLinked,
            _ => Descent::Never,
        }
    }

    fn identify(&self, parts: &[&str]) -> Option<Identity> {
        let [PROJECTS, _, within @ .., file] = parts else { return None };
        let below = |depth: usize| parts[2 + depth..].join("/");
        match within {
            _ if is_temporary(file) || (file.starts_with('.') && file.ends_with(".lock")) => None,
            [] if *file == MARKER || is_saved_chat(file) => Some(Identity::new("", parts.join("/"))),
            [MEMORY, ..] => Some(Identity::new("", parts.join("/"))),
            [CHATS] => in_chats(file),
            [CHATS, parent] if file.ends_with(".jsonl") || file.ends_with(".json") => {
                Some(Identity::new(parent, format!("{SUBAGENT}{file}")))
            }
            [CHATS, parent, ..] => Some(Identity::new(parent, format!("{CHATS}/{}", below(2)))),
            [OUTPUTS, folder, ..] => {
                let session = folder.strip_prefix("session-").filter(|id| !id.is_empty())?;
                Some(Identity::new(session, format!("{OUTPUTS}/{}", below(2))))
            }
            [session, ..] if is_uuid(session) => Some(Identity::new(session, format!("folder/{}", below(1)))),
            _ => None,
        }
    }

    fn whole_id(&self, path: &Path) -> Option<String> {
        let head = first_bytes(path, cleanup::HEAD)?;
        let id = cleanup::last_value(&head, "\"sessionId\":")?;
        id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte)).then(|| id.to_owned())
    }

    /// A folder with no marker is named by its hash.
    fn project(&self, path: &Path, cwd: &Path) -> Project {
        match path.iter().nth(1) {
            Some(folder) if *folder == *project::hash_of(&cwd.to_string_lossy()) => Project::Inside,
            _ => Project::Unknown,
        }
    }

    fn listed_project(&self, root: &Path, path: &Path) -> Option<String> {
        let folder = path.iter().nth(1)?.to_str()?;
        project::Registry::of(root).path_of(folder).map(str::to_owned)
    }

    fn saved_chat(&self, name: &str) -> Option<fn(&mut dyn Read) -> Vec<u64>> {
        let is_saved = name.split('/').nth(2).is_some_and(is_saved_chat);
        is_saved.then_some(saved_chat::turns)
    }

    fn adopt(&self, file: &Path, _head: &Summary) -> Option<PathBuf> {
        let name = file.file_name()?.to_str().filter(|name| short_id(name).is_some())?;
        let head = first_bytes(file, cleanup::HEAD)?;
        let hash = cleanup::last_value(&head, "\"projectHash\":").filter(|hash| project::is_hash(hash))?;
        Some(place_of(hash, name))
    }

    fn recognise(&self, line: &[u8]) -> Option<Recognised> {
        let mut index = Index::default();
        let header = index.object(line).ok().filter(|header| header.get("kind").word() != "subagent")?;
        let hash = Some(header.get("projectHash").word()).filter(|hash| project::is_hash(hash))?;
        let minute = header.get("startTime").time()?.strftime("%Y-%m-%dT%H-%M");
        let name = format!("session-{minute}-{}.jsonl", header.get("sessionId").word().get(..SHORT_ID)?);
        Some(Recognised { path: place_of(hash, &name), is_first: true })
    }

    fn project_folder_of(&self, path: &Path) -> Option<PathBuf> {
        (path.starts_with(PROJECTS) && path.iter().count() > 2).then(|| path.iter().take(2).collect())
    }

    fn id_of_subagent<'a>(&self, name: &'a str) -> Option<&'a str> {
        Some(name.strip_prefix(SUBAGENT)?.rsplit_once('.')?.0).filter(|id| is_uuid(id))
    }

    fn cleanup(&self, root: &Path, transcripts: &[&Found], reach: Reach) -> Cleanup {
        cleanup::foresee(root, transcripts, reach)
    }

    fn resume(&self, session: &str, _root: &Path, _path: &Path) -> Vec<Vec<String>> {
        vec![words(["gemini", "--resume", session])]
    }
}
