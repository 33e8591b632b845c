//! Where Claude Code keeps its files.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use rustix::process::{Pid, test_kill_process};
use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::layout::{Descent, is_uuid, name_text, words};
use crate::{Identity, Layout, Project, Recognised, Role, SessionName, Summary, open_regular};

const TRANSCRIPT: &str = "transcript";
const DEFAULT_RETENTION_DAYS: u32 = 30;
/// The client cuts longer project folder names and adds a hash.
const LONGEST_FOLDER_NAME: usize = 200;

pub(crate) struct Files;

impl Layout for Files {
    fn name(&self) -> &'static str {
        "claude"
    }

    fn home_folder(&self) -> &'static str {
        ".claude"
    }

    fn root_variable(&self) -> &'static str {
        "CLAUDE_CONFIG_DIR"
    }

    fn tops(&self) -> &'static [&'static str] {
        &["projects", "file-history", "tasks", "todos", "plans"]
    }

    fn descent(&self, parts: &[&str], path: &Path) -> Descent {
        match parts {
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
        let file = parts.last()?;
        if *file == ".lock" || file.contains(".tmp.") {
            return None;
        }
        let shared = || Identity::new("", parts.join("/"));
        Some(match parts {
            ["projects", _, _] => {
                match (file.strip_suffix(".jsonl"), file.split_once(".jsonl.superseded-")) {
                    (Some(id), _) if !id.is_empty() => Identity::new(id, TRANSCRIPT),
                    (_, Some((id, time))) if !id.is_empty() => {
                        Identity::new(id, format!("superseded-{time}"))
                    }
                    _ => return None,
                }
            }
            ["projects", _, "memory", _, ..] | ["plans", _, ..] => shared(),
            ["projects", _, id, rest @ ..] => Identity::new(id, format!("folder/{}", rest.join("/"))),
            [top @ ("file-history" | "tasks"), id, rest @ ..] if !rest.is_empty() => {
                Identity::new(id, format!("{top}/{}", rest.join("/")))
            }
            ["todos", _] => match file.split_once("-agent-") {
                Some((id, _)) => Identity::new(id, parts.join("/")),
                None => shared(),
            },
            ["file-history" | "tasks" | "todos", _, ..] => shared(),
            _ => return None,
        })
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

    fn project(&self, path: &Path, cwd: &Path) -> Project {
        let parts: Vec<_> = path.iter().map(name_text).collect();
        let parts: Vec<&str> = parts.iter().map(AsRef::as_ref).collect();
        let ["projects", folder, entry, ..] = parts[..] else { return Project::Unknown };
        let is_named_after = folder == folder_name(cwd);
        // `/a/b-c` and `/a/b/c` get the same folder name, so a name that fits settles nothing.
        let below: String = dashed(&cwd.join("")).take(LONGEST_FOLDER_NAME).collect();
        match (is_named_after || folder.starts_with(&below), entry.split('.').next()) {
            (false, _) => Project::Outside,
            (true, Some("memory")) if is_named_after => Project::Inside,
            (true, Some("memory") | None) => Project::Unknown,
            (true, Some(id)) => Project::AsRecordedIn(format!("projects/{folder}/{id}.jsonl").into()),
        }
    }

    fn adopt(&self, file: &Path, head: &Summary) -> Option<PathBuf> {
        let name = file.file_name()?;
        let cwd = head.cwd.as_deref().filter(|_| name_text(name).contains(".jsonl"))?;
        // The folder as found is kept where there is one: `/cd` moves a transcript away from its first cwd.
        let found = file.parent().and_then(Path::file_name).map(name_text);
        let folder = match found {
            Some(found) if found.starts_with('-') || found.get(1..3) == Some("--") => found.into_owned(),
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

    fn companions(&self, session: &str) -> Vec<String> {
        words([session, "memory"])
    }

    fn project_folder_of(&self, path: &Path) -> Option<PathBuf> {
        path.starts_with("projects").then(|| path.iter().take(2).collect())
    }

    fn project_folder_for(&self, cwd: &Path) -> Option<PathBuf> {
        Some(Path::new("projects").join(folder_name(cwd)))
    }

    fn read_name(&self, line: &[u8]) -> Option<SessionName> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Title {
            custom_title: String,
        }
        Some(SessionName { session: None, name: parse::<Title>(line)?.custom_title })
    }

    fn retention_days(&self, root: &Path) -> Option<u32> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Settings {
            cleanup_period_days: u32,
        }
        // The client rejects 0, and skips a settings file that it cannot read.
        let days = read::<Settings>(&root.join("settings.json")).map(|settings| settings.cleanup_period_days);
        Some(days.filter(|&days| days > 0).unwrap_or(DEFAULT_RETENTION_DAYS))
    }

    fn is_open(&self, root: &Path, session: &str) -> bool {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Client {
            pid: i32,
            session_id: String,
        }
        let entries = fs::read_dir(root.join("sessions")).into_iter().flatten().flatten();
        entries
            .map(|entry| entry.path())
            .filter(|path| path.extension().is_some_and(|extension| extension == "json"))
            .filter_map(|path| read::<Client>(&path))
            .filter(|client| client.session_id == session && client.pid > 0)
            .filter_map(|client| Pid::from_raw(client.pid))
            .any(|pid| test_kill_process(pid) != Err(rustix::io::Errno::SRCH))
    }

    fn resume(&self, session: &str, _path: &Path) -> Vec<Vec<String>> {
        vec![words(["claude", "--resume", session])]
    }
}

fn parse<T: DeserializeOwned>(json: &[u8]) -> Option<T> {
    serde_json::from_slice(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json)).ok()
}

fn read<T: DeserializeOwned>(path: &Path) -> Option<T> {
    let mut json = Vec::new();
    open_regular(path).ok()?.take(4 << 20).read_to_end(&mut json).ok()?;
    parse(&json)
}

/// The client replaces each UTF-16 unit, not each character.
fn dashed(path: &Path) -> impl Iterator<Item = char> {
    let units: Vec<u16> = path.to_string_lossy().encode_utf16().collect();
    units
        .into_iter()
        .map(|unit| u8::try_from(unit).ok().filter(u8::is_ascii_alphanumeric).map_or('-', char::from))
}

/// The name of the folder in `projects/` for sessions started in `cwd`.
fn folder_name(cwd: &Path) -> String {
    let mut name: String = dashed(cwd).collect();
    if name.len() > LONGEST_FOLDER_NAME {
        let text = cwd.to_string_lossy();
        let hash =
            text.encode_utf16().fold(0i32, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into()));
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
        assert_eq!(name(&format!("/home/dev/{}", "a".repeat(190))).len(), 200);
        assert_eq!(&name(&format!("/home/dev/{}", "a".repeat(191)))[200..], "-barnga");
        assert_eq!(&name(&format!("/home/dev{}", "/deeply-nested-folder".repeat(11)))[200..], "-8z7wmj");
    }
}
