//! Where Claude Code keeps its files.

use std::fs;
use std::path::{Path, PathBuf};

use rustix::process::{Pid, test_kill_process};
use serde::Deserialize;
use serde_json::Value;
use unicode_normalization::UnicodeNormalization;

use super::{cleanup, cowork, origin};
use crate::copies::{is_temporary, original_name};
use crate::layout::{Descent, TRANSCRIPT, is_uuid, name_text, words};
use crate::settings::{parse, read};
use crate::transcript::digest::Digest;
use crate::{
    Cleanup, Found, Identity, Layout, Project, Reach, Recognised, Reopening, Role, SessionName, Summary,
};

const SUPERSEDED: &str = ".jsonl.superseded-";
/// The tops that have a folder for each session.
const BY_SESSION: &[&str] = &["file-history", "tasks", "uploads", "dev-mods"];
/// The client cuts longer project folder names and adds a hash.
const LONGEST_FOLDER_NAME: usize = 200;

pub(crate) struct Files;

impl Layout for Files {
    fn descent(&self, parts: &[&str], path: &Path) -> Descent {
        match parts {
            [cowork::TOP, ..] => cowork::descent(parts),
            [_] | ["projects", _] => Descent::Always,
            // A linked project folder can be any folder, so what it holds must look like a session's.
            ["projects", _, folder] if path.parent().is_some_and(Path::is_symlink) && !is_uuid(folder) => {
                if *folder == "memory" {
                    Descent::UnlessLinked
                } else {
                    Descent::Never
                }
            }
            _ => Descent::UnlessLinked,
        }
    }

    fn identify(&self, parts: &[&str]) -> Option<Identity> {
        if let [cowork::TOP, ..] = parts {
            return cowork::identify(parts);
        }
        let as_it_lies = identify_in_place(parts);
        let Some(proper) = self.proper_place(parts) else { return as_it_lies };
        let proper: Vec<&str> = proper.iter().map(String::as_str).collect();
        Some(identify_in_place(&proper)?.formerly(as_it_lies))
    }

    fn proper_place(&self, parts: &[&str]) -> Option<Vec<String>> {
        let ["projects", project, below @ ..] = parts else { return None };
        let mut rest = below;
        while let [folder, entry, ..] = rest
            && is_nested_project(folder, entry)
        {
            rest = &rest[1..];
        }
        let original = match rest {
            [file] if !file.contains(SUPERSEDED) && !is_temporary(file) => original_name(file),
            _ => None,
        };
        if original.is_none() && rest.len() == below.len() {
            return None;
        }
        let rest = original.as_deref().map_or(rest.to_vec(), |name| vec![name]);
        let proper = [&["projects", project][..], &rest].concat();
        // The memory of two projects must not be merged.
        let is_of_a_session = !identify_in_place(&proper)?.session.is_empty();
        is_of_a_session.then(|| proper.into_iter().map(str::to_owned).collect())
    }

    fn role(&self, name: &str) -> Role {
        let file = name.rsplit('/').next().unwrap_or(name);
        match name {
            TRANSCRIPT => Role::Transcript,
            "folder/custom-title.json" => Role::Names,
            _ if name.starts_with("folder/") && file.starts_with("agent-") && file.ends_with(".jsonl") => {
                Role::Subagent
            }
            _ => Role::Other,
        }
    }

    fn has_records(&self, name: &str) -> bool {
        matches!(self.role(name), Role::Transcript | Role::Subagent) || name.starts_with("superseded-")
    }

    fn project(&self, path: &Path, cwd: &Path) -> Project {
        let parts: Vec<_> = path.iter().map(name_text).collect();
        let parts: Vec<&str> = parts.iter().map(AsRef::as_ref).collect();
        let ["projects", ref below @ ..] = parts[..] else { return Project::Unknown };
        let mut depth = 1;
        while let Some([folder, entry]) = below.get(depth..depth + 2)
            && is_nested_project(folder, entry)
        {
            depth += 1;
        }
        let Some(&[folder, entry]) = below.get(depth - 1..depth + 1) else { return Project::Unknown };
        let is_named_after = folder == folder_name(cwd);
        // `/a/b-c` and `/a/b/c` get the same folder name, so a name that fits settles nothing. Nor does one that
        // does not, since a variable can give the folder any name.
        let inside: String = dashed(&cwd.join("")).take(LONGEST_FOLDER_NAME).collect();
        let is_by_name = entry != "memory" || is_dashed(folder);
        match folder {
            _ if is_named_after => Project::Inside,
            _ if folder.starts_with(&inside) || !is_by_name => Project::Unknown,
            _ => Project::Outside,
        }
    }

    fn adopt(&self, file: &Path, head: &Summary) -> Option<PathBuf> {
        if let Some(path) = cowork::adopt(file) {
            return Some(path);
        }
        let name = file.file_name()?;
        let cwd = head.cwd.as_deref().filter(|_| name_text(name).contains(".jsonl"))?;
        // The folder as found is kept where there is one: `/cd` moves a transcript away from its first cwd.
        let found = file.parent().and_then(Path::file_name).map(name_text);
        let folder = match found {
            Some(found) if is_dashed(&found) => found.into_owned(),
            _ => folder_name(Path::new(cwd)),
        };
        Some(Path::new("projects").join(folder).join(name))
    }

    fn recognise(&self, line: &[u8]) -> Option<Recognised> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Record {
            session_id: String,
            cwd: PathBuf,
            agent_id: Option<String>,
            parent_uuid: Option<String>,
        }
        let Record { session_id, cwd, agent_id, parent_uuid } = parse(line)?;
        let name = match agent_id {
            Some(agent) => format!("{session_id}/subagents/agent-{agent}.jsonl"),
            None => format!("{session_id}.jsonl"),
        };
        Some(Recognised { path: self.project_folder_for(&cwd)?.join(name), is_first: parent_uuid.is_none() })
    }

    fn companions(&self, file: &Path) -> Vec<String> {
        let session = file.file_stem().unwrap_or_default().to_string_lossy();
        cowork::companion(file).map_or_else(|| words([&session, "memory"]), |audit| vec![audit])
    }

    fn project_folder_of(&self, path: &Path) -> Option<PathBuf> {
        path.starts_with("projects").then(|| path.iter().take(2).collect())
    }

    fn project_folder_for(&self, cwd: &Path) -> Option<PathBuf> {
        Some(Path::new("projects").join(folder_name(cwd)))
    }

    fn read_name(&self, line: &[u8]) -> Option<SessionName> {
        Some(SessionName { session: None, name: parse::<Value>(line)?["customTitle"].as_str()?.to_owned() })
    }

    fn cleanup(&self, root: &Path, transcripts: &[&Found], _reach: Reach) -> Cleanup {
        cleanup::foresee(root, transcripts)
    }

    fn is_open(&self, root: &Path, session: &str) -> bool {
        let entries = fs::read_dir(root.join("sessions")).into_iter().flatten().flatten();
        entries
            .map(|entry| entry.path())
            .filter(|path| path.extension().is_some_and(|extension| extension == "json"))
            .filter_map(|path| read::<Value>(&path))
            .filter(|client| client["sessionId"] == session)
            .filter_map(|client| Pid::from_raw(client["pid"].as_u64()?.try_into().ok()?))
            .any(|pid| test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
    }

    fn resume(&self, session: &str, _root: &Path, path: &Path) -> Vec<Vec<String>> {
        // Of two sessions with one name, one is archived under a longer id.
        let name = path.file_stem().and_then(|name| name.to_str()).filter(|name| session.starts_with(name));
        vec![words(["claude", "--resume", name.unwrap_or(session)])]
    }

    fn reopening(&self, session: &str, root: &Path, path: &Path) -> Reopening {
        origin::reopening(session, root, path)
    }
}

/// Whether a name in `projects/` was made from a path, on any system.
fn is_dashed(folder: &str) -> bool {
    folder.starts_with('-') || folder.get(1..3) == Some("--")
}

/// Whether `folder`, which lies in a project's folder and holds `entry`, is another project's folder. `mv` puts it
/// there when its new name is taken.
fn is_nested_project(folder: &str, entry: &str) -> bool {
    let holds_session = entry.get(..36).is_some_and(is_uuid);
    is_dashed(folder) || (holds_session && !is_uuid(folder) && folder != "memory")
}

/// The identity of a file that lies where the client puts such files.
fn identify_in_place(parts: &[&str]) -> Option<Identity> {
    let file = parts.last()?;
    if *file == ".lock" || is_temporary(file) {
        return None;
    }
    let shared = || Identity::new("", parts.join("/"));
    let identity = match parts {
        ["projects", _, _] => match file.strip_suffix(".jsonl") {
            Some(id) if !id.is_empty() => Identity::new(id, TRANSCRIPT),
            _ => {
                let (id, time) = file.split_once(SUPERSEDED).filter(|(id, _)| !id.is_empty())?;
                Identity::new(id, format!("superseded-{time}"))
            }
        },
        ["projects", _, "memory", _, ..] | ["plans", _, ..] => shared(),
        ["projects", _, id, rest @ ..] => Identity::new(id, format!("folder/{}", rest.join("/"))),
        [top, id, rest @ ..] if BY_SESSION.contains(top) && !rest.is_empty() => {
            Identity::new(id, format!("{top}/{}", rest.join("/")))
        }
        ["todos", _] => match file.split_once("-agent-") {
            Some((id, _)) => Identity::new(id, parts.join("/")),
            None => shared(),
        },
        ["file-history" | "tasks" | "todos", _, ..] => shared(),
        _ => return None,
    };
    // A name that a person chose is unique only within its project.
    let is_chosen = parts[0] == "projects" && !identity.session.is_empty() && !is_uuid(&identity.session);
    let namesake =
        is_chosen.then(|| format!("{}-{:08x}", identity.session, Digest::of(parts[1]).finish() >> 32));
    Some(Identity { namesake, ..identity })
}

/// The client composes a path that Finder wrote decomposed, and then counts UTF-16 units, not characters.
fn units_of(path: &Path) -> Vec<u16> {
    path.to_string_lossy().nfc().collect::<String>().encode_utf16().collect()
}

fn dashed(path: &Path) -> impl Iterator<Item = char> {
    units_of(path)
        .into_iter()
        .map(|unit| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from))
}

/// The name of the folder in `projects/` for sessions started in `cwd`.
fn folder_name(cwd: &Path) -> String {
    let mut name: String = dashed(cwd).collect();
    if name.len() > LONGEST_FOLDER_NAME {
        let hash = units_of(cwd)
            .into_iter()
            .fold(0i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
        let places =
            std::iter::successors(Some(hash.unsigned_abs()), |&rest| (rest >= 36).then_some(rest / 36));
        let digits: Vec<char> = places.filter_map(|rest| char::from_digit(rest % 36, 36)).collect();
        name.truncate(LONGEST_FOLDER_NAME);
        name.push('-');
        name.extend(digits.iter().rev());
    }
    name
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folder_names_match_the_client() {
        let name = |cwd: &str| folder_name(Path::new(cwd));
        assert_eq!(name("/home/dev/my café.v2/日本_😀"), "-home-dev-my-caf--v2------");
        assert_eq!(name("/Mu\u{308}ller"), "-M-ller");
        assert_eq!(name(&format!("/home/dev/{}", "a".repeat(190))).len(), 200);
        assert_eq!(&name(&format!("/home/dev/{}", "a".repeat(191)))[200..], "-barnga");
        assert_eq!(&name(&format!("/home/dev{}", "/deeply-nested-folder".repeat(11)))[200..], "-8z7wmj");
    }
}
