//! Cowork's record of a task, without which it does not list the task, and the task's audit log.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use serde_json::value::{RawValue, to_raw_value};

use crate::layout::{Descent, is_uuid};
use crate::settings::parse;
use crate::{Agent, App, Entry, Found, Identity, Role, Root, Sieve, open_regular};

pub(super) const TOP: &str = "local-agent-mode-sessions";
const AUDIT: &str = "audit.jsonl";
/// What the names of these files start with in the archive.
const PREFIX: &str = "cowork/";
const SESSION_FIELD: &str = "cliSessionId";
/// All that is archived of a record. The rest has the person's address, the system prompt and what they have permitted.
const FIELDS: &[&str] = &[
    "sessionId",
    SESSION_FIELD,
    "processName",
    "vmProcessName",
    "cwd",
    "hostLoopMode",
    "createdAt",
    "lastActivityAt",
    "title",
    "initialMessage",
    "model",
    "isArchived",
];
const LONGEST_RECORD: u64 = 16 << 20;

/// What follows the account's folders in a path within the app's folder.
fn in_account<'a>(parts: &'a [&'a str]) -> Option<&'a [&'a str]> {
    match parts {
        [TOP, _, _, "agent", rest @ ..] | [TOP, _, _, rest @ ..] => Some(rest),
        _ => None,
    }
}

fn is_task(name: &str) -> bool {
    name.starts_with("local_")
}

pub(super) fn descent(parts: &[&str]) -> Descent {
    match in_account(parts) {
        None | Some([]) => Descent::Always,
        Some([task]) if is_task(task) => Descent::Always,
        Some(_) => Descent::Never,
    }
}

pub(super) fn identify(parts: &[&str]) -> Option<Identity> {
    let name = match in_account(parts)? {
        [record] if is_task(record) && record.ends_with(".json") => format!("{PREFIX}{record}"),
        [task, AUDIT] if is_task(task) => format!("{PREFIX}{task}/{AUDIT}"),
        _ => return None,
    };
    Some(Identity { is_abbreviated: true, ..Identity::new("", name) })
}

/// Where a record in a backup belongs within the app's folder.
pub(super) fn adopt(file: &Path) -> Option<PathBuf> {
    let parts: Vec<&str> = file.to_str()?.split('/').collect();
    let within = &parts[parts.iter().rposition(|part| *part == TOP)?..];
    identify(within).map(|_| within.iter().collect())
}

/// What goes with the record that has this stem.
pub(super) fn companion(stem: &str) -> Option<String> {
    is_task(stem).then(|| format!("{stem}/{AUDIT}"))
}

/// The allowed fields of a record, as written. A list or an object could hold anything.
fn fields_in(record: &mut dyn Read) -> Option<BTreeMap<String, Box<RawValue>>> {
    let mut json = Vec::new();
    record.take(LONGEST_RECORD).read_to_end(&mut json).ok()?;
    let mut fields: BTreeMap<String, Box<RawValue>> = parse(&json)?;
    fields.retain(|name, value| FIELDS.contains(&name.as_str()) && !value.get().starts_with(['[', '{']));
    fields.contains_key("sessionId").then_some(fields)
}

fn sieve_record(record: &mut dyn Read, session: &str) -> Option<Vec<u8>> {
    let mut fields = fields_in(record)?;
    // The app can lose this, and then no longer finds the transcript.
    fields.insert(SESSION_FIELD.to_owned(), to_raw_value(session).ok()?);
    serde_json::to_vec(&fields).ok()
}

fn task_folder(found: &Found) -> PathBuf {
    match found.path.parent() {
        Some(folder) if found.path.ends_with(AUDIT) => folder.to_owned(),
        _ => found.path.with_extension(""),
    }
}

pub(super) struct Cowork;

impl App for Cowork {
    fn folders(&self) -> &'static [&'static str] {
        &[
            ".config/Claude",
            ".config/Claude-3p",
            "Library/Application Support/Claude",
            "Library/Application Support/Claude-3p",
        ]
    }

    fn top(&self) -> &'static str {
        TOP
    }

    fn keeps(&self, name: &str) -> bool {
        name.starts_with(PREFIX)
    }

    fn sieve(&self, name: &str) -> Option<Sieve> {
        (self.keeps(name) && name.ends_with(".json")).then_some(sieve_record)
    }

    fn task_root(&self, path: &Path) -> Option<PathBuf> {
        let parts: Vec<&str> = path.to_str()?.split('/').collect();
        let rest = in_account(&parts)?;
        let task = rest.first()?;
        let mut root: PathBuf = parts[..parts.len() - rest.len()].iter().collect();
        root.extend([task.strip_suffix(".json").unwrap_or(task), ".claude"]);
        root.components().all(|part| matches!(part, Component::Normal(_))).then_some(root)
    }

    fn named_session(&self, found: &Found) -> Option<String> {
        let record = task_folder(found).with_added_extension("json");
        // It could lead to credentials.
        if record.is_symlink() {
            return None;
        }
        let fields = fields_in(&mut open_regular(&record).ok()?)?;
        parse::<String>(fields.get(SESSION_FIELD)?.get().as_bytes()).filter(|id| is_uuid(id))
    }

    fn sessions_of_task(&self, found: &Found) -> Vec<String> {
        let root = Root { agent: Agent::Claude, path: task_folder(found).join(".claude") };
        let mut transcripts = Vec::new();
        root.walk(Path::new("projects"), &mut |entry| {
            if let Entry::File(file) = entry
                && root.agent.layout().role(&file.identity.name) == Role::Transcript
                && is_uuid(&file.identity.session)
            {
                transcripts.push(file);
            }
        });
        transcripts.sort_by_key(|file| Reverse(file.metadata.modified().ok()));
        transcripts.into_iter().map(|file| file.identity.session).collect()
    }
}
