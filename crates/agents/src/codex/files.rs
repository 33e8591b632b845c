//! Where Codex keeps its files.

use std::fs::TryLockError;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::copies::original_name;
use crate::layout::{Descent, has_shape, is_uuid, words};
use crate::open::first_line;
use crate::settings::parse;
use crate::transcript::json::Index;
use crate::{Identity, Layout, Recognised, Reopening, Role, SessionName, Summary, open_regular};

pub(super) const NAMES: &str = "session_index.jsonl";
pub(super) const ATTACHMENTS: &str = "attachments";
pub(super) const ARCHIVED: &str = "archived_sessions";

pub(crate) struct Files;

/// The parts of `rollout-<time>-<thread>[_<rollout>].jsonl[.zst]`.
struct RolloutName<'a> {
    time: &'a str,
    thread: &'a str,
    /// Set in the file that continues a thread after a prompt was edited.
    rollout: Option<&'a str>,
    compressed: bool,
}

impl RolloutName<'_> {
    fn parse(name: &str) -> Option<RolloutName<'_>> {
        let plain = name.strip_suffix(".zst");
        let stem = plain.unwrap_or(name).strip_suffix(".jsonl")?.strip_prefix("rollout-")?;
        let (time, ids) = stem.split_at_checked(20)?;
        let (thread, rollout) = ids.split_once('_').map_or((ids, None), |(thread, id)| (thread, Some(id)));
        (has_shape(time, "xxxx-xx-xxTxx-xx-xx-") && is_uuid(thread) && rollout.is_none_or(is_uuid))
            .then_some(RolloutName { time, thread, rollout, compressed: plain.is_some() })
    }
}

impl Layout for Files {
    fn descent(&self, parts: &[&str], _path: &Path) -> Descent {
        if matches!(parts, [ATTACHMENTS, _, ..]) { Descent::UnlessLinked } else { Descent::Always }
    }

    fn identify(&self, parts: &[&str]) -> Option<Identity> {
        match parts {
            [NAMES] => Some(Identity::new("", NAMES)),
            [ATTACHMENTS, _, ..] => Some(Identity::new("", parts.join("/"))),
            ["sessions" | ARCHIVED, .., file] => {
                let original = original_name(file);
                let RolloutName { thread, rollout, compressed, .. } =
                    RolloutName::parse(original.as_deref().unwrap_or(file))?;
                // Rollout ids begin with their time, so the newest file of a thread sorts last.
                let name = rollout.map_or("rollout".to_owned(), |id| format!("rollout_{id}"));
                Some(Identity { compressed, ..Identity::new(thread, name) })
            }
            _ => None,
        }
    }

    fn proper_place(&self, parts: &[&str]) -> Option<Vec<String>> {
        let [folders @ .., file] = parts else { return None };
        let original = original_name(file).filter(|name| RolloutName::parse(name).is_some())?;
        let is_rollout = matches!(folders, ["sessions" | ARCHIVED, ..]);
        is_rollout.then(|| folders.iter().map(ToString::to_string).chain([original]).collect())
    }

    fn role(&self, name: &str) -> Role {
        match name {
            NAMES => Role::Names,
            _ if name.starts_with(ATTACHMENTS) => Role::Other,
            _ => Role::Transcript,
        }
    }

    fn adopt(&self, file: &Path, _head: &Summary) -> Option<PathBuf> {
        let name = file.file_name()?.to_str()?;
        let original = original_name(name);
        let date = RolloutName::parse(original.as_deref().unwrap_or(name))?.time.get(..10)?;
        Some(match file.parent().is_some_and(|folder| folder.ends_with(ARCHIVED)) {
            true => Path::new(ARCHIVED).join(name),
            false => Path::new("sessions").join(date.replace('-', "/")).join(name),
        })
    }

    fn recognise(&self, line: &[u8]) -> Option<Recognised> {
        #[derive(serde::Deserialize)]
        #[serde(tag = "type", content = "payload", rename_all = "snake_case")]
        enum Record {
            SessionMeta { id: String, timestamp: String },
        }
        let Record::SessionMeta { id, timestamp } = serde_json::from_slice(line).ok()?;
        let name = format!("rollout-{}-{id}.jsonl", timestamp.get(..19)?.replace(':', "-"));
        Some(Recognised { path: self.adopt(Path::new(&name), &Summary::default())?, is_first: true })
    }

    fn id_for_forks<'a>(&self, session: &'a str, name: &'a str) -> Option<&'a str> {
        if name == "rollout" { Some(session) } else { name.strip_prefix("rollout_") }
    }

    fn read_name(&self, line: &[u8]) -> Option<SessionName> {
        let naming: Value = parse(line)?;
        let (id, name) = (naming["id"].as_str()?, naming["thread_name"].as_str()?);
        Some(SessionName { session: Some(id.to_owned()), name: name.to_owned() })
    }

    fn is_open(&self, root: &Path, session: &str) -> bool {
        let lock = open_regular(&root.join("thread-writer-locks").join(format!("{session}.lock")));
        lock.is_ok_and(|lock| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }

    fn resume(&self, session: &str, _root: &Path, path: &Path) -> Vec<Vec<String>> {
        // Codex refuses to resume a thread that it has archived.
        let unarchive = path.starts_with(ARCHIVED).then(|| words(["codex", "unarchive", session]));
        unarchive.into_iter().chain([words(["codex", "resume", session])]).collect()
    }

    fn reopening(&self, session: &str, root: &Path, path: &Path) -> Reopening {
        // The header's `source` does not tell, since the terminal client also writes `vscode` there.
        let (line, mut index) = (first_line(&root.join(path)).unwrap_or_default(), Index::default());
        let originator = index.object(&line).unwrap_or_default().get("payload").get("originator");
        let (app, link) = match originator.word().to_lowercase() {
            name if name.contains("desktop") => ("The Codex app", "codex://threads"),
            name if name.contains("vscode") => ("Codex's extension", "vscode://openai.chatgpt/local"),
            _ => return Reopening::default(),
        };
        let step = format!(
            "{app} keeps a list of its own. If the thread is not in it, run `codex resume {session}`, send a message and \
             restart the app, or open {link}/{session}"
        );
        Reopening { step: Some(step), release_marker: None }
    }
}
