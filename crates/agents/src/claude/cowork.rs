//! Cowork's record of a task, without which it does not list the task, and the task's audit log.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Component, Path, PathBuf};

use serde_json::value::{RawValue, to_raw_value};

use crate::layout::{Descent, is_uuid};
use crate::settings::parse;
use crate::{Agent, Entry, Found, Identity, Role, Root, open_regular};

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
/// The folders that the person attached, which is also the permission to use them.
const GRANTED_FIELD: &str = "userSelectedFolders";
/// Those folders, for `exclude`, under a name that grants nothing when the record is put back.
const FOLDERS_FIELD: &str = "xscriptdFolders";
/// The task's other sessions, for `forget`.
const OTHERS_FIELD: &str = "xscriptdSessions";
const LONGEST_RECORD: u64 = 16 << 20;

type Fields = BTreeMap<String, Box<RawValue>>;

/// Gives what may be archived of a file; `None` if it is not what its name says.
pub type Sieve = fn(file: &mut dyn Read, found: &Found) -> Option<Vec<u8>>;

/// What is known of a task, which can go on from one session to another.
#[derive(Clone, Debug, Default)]
pub struct Task {
    /// The session that the app now names for it.
    pub current: Option<String>,
    /// All that it has had. Those in its root come first, from the one written last.
    pub sessions: Vec<String>,
    /// The folders that the person attached to it. `None` if its record cannot be read.
    pub folders: Option<Vec<String>>,
}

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

pub(super) fn companion(file: &Path) -> Option<String> {
    adopt(file)?;
    Some(format!("{}/{AUDIT}", file.file_name()?.to_str()?.strip_suffix(".json")?))
}

fn fields_in(record: &mut dyn Read) -> Option<Fields> {
    let mut json = Vec::new();
    record.take(LONGEST_RECORD).read_to_end(&mut json).ok()?;
    parse(&json).filter(|fields: &Fields| fields.contains_key("sessionId"))
}

/// `None` if the field is anything but a list of strings.
fn list_in(fields: &Fields, name: &str) -> Option<Vec<String>> {
    let Some(list) = fields.get(name) else { return Some(Vec::new()) };
    parse::<Option<Vec<String>>>(list.get().as_bytes()).map(Option::unwrap_or_default)
}

fn task_from(fields: &Fields) -> Task {
    let current = fields.get(SESSION_FIELD).and_then(|id| parse::<String>(id.get().as_bytes()));
    let current = current.filter(|id| is_uuid(id));
    let mut sessions = list_in(fields, OTHERS_FIELD).unwrap_or_default();
    sessions.retain(|id| is_uuid(id));
    sessions.extend(current.clone());
    let lists = list_in(fields, GRANTED_FIELD).zip(list_in(fields, FOLDERS_FIELD));
    Task { current, sessions, folders: lists.map(|(granted, noted)| [granted, noted].concat()) }
}

fn sieve_record(record: &mut dyn Read, found: &Found) -> Option<Vec<u8>> {
    let mut fields = fields_in(record)?;
    let (task, session) = (task_from(&fields), &found.identity.session);
    // A list or an object could hold anything.
    fields.retain(|name, value| FIELDS.contains(&name.as_str()) && !value.get().starts_with(['[', '{']));
    // The app can lose this, and then no longer finds the transcript.
    fields.insert(SESSION_FIELD.to_owned(), to_raw_value(session).ok()?);
    let folders = BTreeSet::from_iter(task.folders.unwrap_or_default());
    let mut others = BTreeSet::from_iter(task.sessions);
    others.extend(sessions_in(&found.path.with_extension("")));
    others.remove(session);
    for (name, list) in [(FOLDERS_FIELD, folders), (OTHERS_FIELD, others)] {
        if !list.is_empty() {
            fields.insert(name.to_owned(), to_raw_value(&list).ok()?);
        }
    }
    serde_json::to_vec(&fields).ok()
}

/// The sessions in a task's root, the one written last first.
fn sessions_in(folder: &Path) -> Vec<String> {
    let root = Root { agent: Agent::Claude, path: folder.join(".claude") };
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

/// A desktop app that runs the client in a root for each task, and keeps files of its own beside that root. The path of
/// such a file does not say whose it is, so its identity is abbreviated to nothing.
pub struct App;

impl App {
    /// Where it may have its folder, relative to the home folder. Each is a root.
    pub fn folders(&self) -> &'static [&'static str] {
        &[
            ".config/Claude",
            ".config/Claude-3p",
            "Library/Application Support/Claude",
            "Library/Application Support/Claude-3p",
        ]
    }

    /// The only entry of such a folder that is opened.
    pub fn top(&self) -> &'static str {
        TOP
    }

    /// The roots of its tasks within such a folder, one for each account, organisation and task. A `*` is any name.
    pub fn task_roots(&self) -> [&'static str; 2] {
        ["local-agent-mode-sessions/*/*/*/.claude", "local-agent-mode-sessions/*/*/agent/*/.claude"]
    }

    /// Whether a session's file of this name is one of the app's.
    pub fn keeps(&self, name: &str) -> bool {
        self.task_named_in(name).is_some()
    }

    /// For a file of this name that holds more than may be archived.
    pub fn sieve(&self, name: &str) -> Option<Sieve> {
        (self.keeps(name) && name.ends_with(".json")).then_some(sieve_record)
    }

    /// The client's root for the task that `path` is of. Both are relative to the app's folder.
    pub fn task_root(&self, path: &Path) -> Option<PathBuf> {
        let parts: Vec<&str> = path.to_str()?.split('/').collect();
        let rest = in_account(&parts)?;
        let task = rest.first()?;
        let mut root: PathBuf = parts[..parts.len() - rest.len()].iter().collect();
        root.extend([task.strip_suffix(".json").unwrap_or(task), ".claude"]);
        root.components().all(|part| matches!(part, Component::Normal(_))).then_some(root)
    }

    pub fn task_named_in<'a>(&self, name: &'a str) -> Option<&'a str> {
        let task = name.strip_suffix(".json").or_else(|| name.strip_suffix(AUDIT)?.strip_suffix('/'))?;
        task.starts_with(PREFIX).then_some(task)
    }

    /// The name and the folder of the task that the file at this absolute path is of.
    pub fn task_around(&self, path: &Path) -> Option<(String, PathBuf)> {
        let mut in_app = path.ancestors().take_while(|above| !above.ends_with(TOP));
        let folder = match in_app.find(|above| above.ends_with(".claude")) {
            Some(root) => root.parent()?.to_owned(),
            None if path.ends_with(AUDIT) => path.parent()?.to_owned(),
            None => path.with_file_name(path.file_name()?.to_str()?.strip_suffix(".json")?),
        };
        let name = folder.file_name()?.to_str().filter(|name| is_task(name))?;
        // A backup may be of less than the app's folder.
        let is_of_app = folder.iter().any(|part| part == TOP) || folder.with_added_extension("json").exists();
        is_of_app.then(|| (format!("{PREFIX}{name}"), folder.clone()))
    }

    /// Reads a task from its folder and the record beside that.
    pub fn task_at(&self, folder: &Path) -> Task {
        let record = folder.with_added_extension("json");
        let mut task = Task::default();
        // A link could lead to credentials.
        if !record.is_symlink()
            && let Ok(mut record) = open_regular(&record)
        {
            task = self.task_in(&mut record);
        }
        Task { sessions: [sessions_in(folder), task.sessions].concat(), ..task }
    }

    pub fn task_in(&self, record: &mut dyn Read) -> Task {
        fields_in(record).map(|fields| task_from(&fields)).unwrap_or_default()
    }
}
