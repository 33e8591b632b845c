//! Where Pi keeps its files.

use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::copies::{is_temporary, original_name};
use crate::layout::{Descent, SUBAGENT, TRANSCRIPT, has_shape, is_uuid, words};
use crate::settings::read;
use crate::transcript::digest::Digest;
use crate::{Identity, Layout, Recognised, SessionFolder, Summary};

pub(super) const SESSIONS: &str = "sessions";
/// Its logs repeat what the subagents' own transcripts say.
const ARTIFACTS: &str = "subagent-artifacts";

pub(crate) struct Files;

/// The id in `<time>_<id>`, which is the name of a transcript less `.jsonl`, and of the folder that goes with it.
fn id_in_stem(stem: &str) -> Option<&str> {
    let (time, id) = stem.split_once('_')?;
    (has_shape(time.get(..11)?, "xxxx-xx-xxT") && !id.is_empty()).then_some(id)
}

fn id_in(name: &str) -> Option<&str> {
    id_in_stem(name.strip_suffix(".jsonl")?)
}

/// An id that a person chose is unique only within its project, and only until that session is deleted.
fn session_id(stem: &str) -> Option<String> {
    let id = id_in_stem(stem)?;
    if is_uuid(id) {
        return Some(id.to_owned());
    }
    // The stem has the time to the millisecond, and stays when the project's folder is renamed.
    Some(format!("{id}-{:08x}", Digest::of(stem).finish() >> 32))
}

/// The position of the folder in which extensions keep what belongs to a session.
fn session_folder_in(parts: &[&str]) -> Option<usize> {
    parts.split_last()?.1.iter().position(|folder| id_in_stem(folder).is_some())
}

/// Takes any transcript for a session of its own.
fn identify_alone(parts: &[&str]) -> Option<Identity> {
    let [SESSIONS, below @ ..] = parts else { return None };
    // Extensions add transcripts with any name; their path is their id.
    let id = match id_in(below.last()?) {
        Some(id) => id.to_owned(),
        None => below.join("/").strip_suffix(".jsonl")?.trim_start_matches('-').to_owned(),
    };
    (!id.is_empty()).then(|| Identity::new(&id, TRANSCRIPT))
}

fn identify_within_session(parts: &[&str], folder: usize) -> Option<Identity> {
    let (file, rest) = (parts.last()?, &parts[folder + 1..]);
    let name = match file.ends_with(".jsonl") && !rest.contains(&ARTIFACTS) {
        // Every run's file has the same name, and the last part of this one is what citations use.
        true => format!("{SUBAGENT}{}", rest.join(".")),
        false => format!("folder/{}", rest.join("/")),
    };
    let session = session_id(parts[folder])?;
    (!is_temporary(file)).then(|| Identity::new(&session, name))
}

impl Layout for Files {
    fn session_folder(&self, root: &Path, home: &Path) -> Option<SessionFolder> {
        let folder = PathBuf::from(read::<Value>(&root.join("settings.json"))?["sessionDir"].as_str()?);
        match folder.strip_prefix("~") {
            Ok(rest) => Some(SessionFolder::Fixed(home.join(rest))),
            Err(_) if folder.is_absolute() => Some(SessionFolder::Fixed(folder)),
            Err(_) if folder.as_os_str().is_empty() => None,
            Err(_) => Some(SessionFolder::InProject(folder)),
        }
    }

    fn descent(&self, parts: &[&str], _path: &Path) -> Descent {
        match parts {
            _ if parts.iter().any(|folder| id_in_stem(folder).is_some()) => Descent::UnlessLinked,
            [SESSIONS] | [SESSIONS, _] => Descent::Always,
            [SESSIONS, ..] => Descent::UnlessLinked,
            _ => Descent::Never,
        }
    }

    fn identify(&self, parts: &[&str]) -> Option<Identity> {
        let (file, folders) = parts.split_last()?;
        let session_folder = session_folder_in(parts);
        if parts[0] != SESSIONS && !folders.is_empty() && session_folder != Some(0) {
            return None;
        }
        let original = original_name(file);
        let stem = original.as_deref().unwrap_or(file).strip_suffix(".jsonl");
        let identity = match (session_folder, stem.and_then(session_id)) {
            (Some(folder), _) => identify_within_session(parts, folder)?,
            (None, Some(id)) => Identity::new(&id, TRANSCRIPT),
            (None, None) => return identify_alone(parts),
        };
        Some(identity.formerly(identify_alone(parts)))
    }

    fn proper_place(&self, parts: &[&str]) -> Option<Vec<String>> {
        let (file, folders) = parts.split_last()?;
        let original = original_name(file).filter(|name| id_in(name).is_some())?;
        let is_transcript = session_folder_in(parts).is_none();
        is_transcript.then(|| folders.iter().map(ToString::to_string).chain([original]).collect())
    }

    fn companions(&self, file: &Path) -> Vec<String> {
        words([&file.file_stem().unwrap_or_default().to_string_lossy()])
    }

    fn adopt(&self, file: &Path, head: &Summary) -> Option<PathBuf> {
        let name = file.file_name()?.to_str()?;
        id_in(original_name(name).as_deref().unwrap_or(name))?;
        Some(self.project_folder_for(Path::new(head.cwd.as_deref()?))?.join(name))
    }

    fn project_folder_of(&self, path: &Path) -> Option<PathBuf> {
        // A file with any other name has its path for an id, and cannot move.
        id_in_stem(path.strip_prefix(SESSIONS).ok()?.iter().nth(1)?.to_str()?)?;
        Some(path.iter().take(2).collect())
    }

    fn project_folder_for(&self, cwd: &Path) -> Option<PathBuf> {
        let folder = cwd.to_str()?.trim_start_matches(['/', '\\']).replace(['/', '\\', ':'], "-");
        Some(Path::new(SESSIONS).join(format!("--{folder}--")))
    }

    fn recognise(&self, line: &[u8]) -> Option<Recognised> {
        let header =
            serde_json::from_slice(line).ok().filter(|record: &Value| record["type"] == "session")?;
        let (id, timestamp) = (header["id"].as_str()?, header["timestamp"].as_str()?);
        let name = format!("{}_{id}.jsonl", timestamp.replace([':', '.'], "-"));
        let head = Summary { cwd: Some(header["cwd"].as_str()?.to_owned()), ..Summary::default() };
        Some(Recognised { path: self.adopt(Path::new(&name), &head)?, is_first: true })
    }

    fn resume(&self, session: &str, root: &Path, path: &Path) -> Vec<Vec<String>> {
        let is_found_by_id = is_uuid(session) && path.starts_with(SESSIONS) && path.iter().count() == 3;
        let whole_path = root.join(path);
        let wanted = if is_found_by_id { session } else { &whole_path.to_string_lossy() };
        vec![words(["pi", "--session", wanted])]
    }
}
