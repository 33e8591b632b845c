//! What a tool call does, whichever agent made it.

use serde::Serialize;

use super::json::Json;
use super::text::Text;
use super::{question, todo};

const MOST_PATHS: usize = 4096;
const LONGEST_PATH: usize = 1024;

/// What a [`ToolCall`](crate::ToolCall) does. Paths are as the agent wrote them, so some are relative.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Action {
    Shell {
        /// The command line, without the `bash -lc` that a client puts around it.
        command: String,
    },
    Read {
        paths: Vec<String>,
    },
    Edit {
        paths: Vec<String>,
    },
    Write {
        paths: Vec<String>,
    },
    /// Looks for files, or for text in them.
    Search {
        /// What is looked for; empty for a plain listing.
        pattern: String,
        path: Option<String>,
    },
    WebSearch {
        query: String,
    },
    Fetch {
        url: String,
    },
    /// Proposes a plan or changes the to-do list.
    Plan {
        /// The plan, or the items as a Markdown check list.
        text: String,
    },
    Question {
        /// Each question, followed by the choices on offer.
        text: String,
    },
    Subagent {
        /// What it is told to do.
        task: String,
    },
    Other,
}

impl Action {
    /// Every value of `kind` in its JSON.
    #[doc(hidden)]
    pub const KINDS: &[&str] = &[
        "shell",
        "read",
        "edit",
        "write",
        "search",
        "web_search",
        "fetch",
        "plan",
        "question",
        "subagent",
        "other",
    ];

    #[doc(hidden)]
    pub fn kind(&self) -> &'static str {
        match self {
            Action::Shell { .. } => "shell",
            Action::Read { .. } => "read",
            Action::Edit { .. } => "edit",
            Action::Write { .. } => "write",
            Action::Search { .. } => "search",
            Action::WebSearch { .. } => "web_search",
            Action::Fetch { .. } => "fetch",
            Action::Plan { .. } => "plan",
            Action::Question { .. } => "question",
            Action::Subagent { .. } => "subagent",
            Action::Other => "other",
        }
    }

    /// Whether it is a command that may make a commit.
    #[doc(hidden)]
    pub fn may_commit(&self) -> bool {
        let Action::Shell { command } = self else { return false };
        let Some((_, rest)) = command.split_once("git ") else { return false };
        rest.split_whitespace().any(|word| matches!(word, "commit" | "revert" | "cherry-pick"))
    }

    /// What it is aimed at: its command, its paths, its query.
    #[doc(hidden)]
    pub fn texts_mut(&mut self) -> Vec<&mut String> {
        match self {
            Action::Shell { command: text }
            | Action::WebSearch { query: text }
            | Action::Fetch { url: text }
            | Action::Plan { text }
            | Action::Question { text }
            | Action::Subagent { task: text } => vec![text],
            Action::Read { paths } | Action::Edit { paths } | Action::Write { paths } => {
                paths.iter_mut().collect()
            }
            Action::Search { pattern, path } => [pattern].into_iter().chain(path).collect(),
            Action::Other => Vec::new(),
        }
    }

    /// Agents and their extensions name the same tools alike, so one table serves all.
    pub(crate) fn of(tool: &str, input: Json) -> Action {
        let field = |names: &[&str]| names.iter().map(|name| input.get(name)).find(|value| value.exists());
        let text = |names: &[&str]| field(names).map(Json::text);
        let path =
            || field(&["file_path", "path", "notebook_path", "filePath", "absolute_path"]).map(Json::text);
        let paths = || path().into_iter().collect();
        let action = match tool.to_ascii_lowercase().replace('_', "").as_str() {
            "bash" | "powershell" | "monitor" | "shell" | "shellcommand" | "execcommand" | "localshell"
            | "container.exec" | "runshellcommand" => field(&["command", "cmd"]).map(Action::of_command),
            "read" | "readfile" | "notebookread" | "viewimage" => Some(Action::Read { paths: paths() }),
            "edit" | "multiedit" | "notebookedit" => Some(Action::Edit { paths: paths() }),
            "write" | "writefile" => Some(Action::Write { paths: paths() }),
            // An extension could mean anything by these.
            "view" => path().map(|path| Action::Read { paths: vec![path] }),
            "replace" => path().map(|path| Action::Edit { paths: vec![path] }),
            "create" => path().map(|path| Action::Write { paths: vec![path] }),
            "strreplaceeditor" => path().map(|path| match input.get("command").word() {
                "view" => Action::Read { paths: vec![path] },
                "create" => Action::Write { paths: vec![path] },
                _ => Action::Edit { paths: vec![path] },
            }),
            "applypatch" | "patch" => {
                let patch = field(&["input", "patch", "patchText"]).or(input.is_string().then_some(input));
                patch.map(|patch| Action::of_patch(&patch.text()))
            }
            "grep" | "glob" | "find" | "ls" | "grepfiles" | "listdir" | "listdirectory" | "grepsearch"
            | "searchfilecontent" => Some(Action::Search {
                pattern: text(&["pattern"]).unwrap_or_default(),
                path: text(&["path", "dir_path"]),
            }),
            "websearch" | "webfetch" | "googlewebsearch" => {
                text(&["url"]).map(|url| Action::Fetch { url }).or_else(|| {
                    let query = field(&["query", "queries"])?.items().next()?.text();
                    Some(Action::WebSearch { query })
                })
            }
            "exitplanmode" => Some(Action::Plan { text: input.get("plan").text() }),
            "todowrite" | "updateplan" | "writetodos" => {
                field(&["todos", "plan"]).map(|_| todo::action(input))
            }
            "taskcreate" | "taskupdate" => Some(todo::action(input)),
            "askuserquestion" | "requestuserinput" | "askuser" | "question" | "questionnaire" => {
                question::action(input)
            }
            "task" | "agent" | "spawnagent" | "subagent" | "invokeagent" => {
                Some(Action::Subagent { task: text(&["prompt", "message", "task"]).unwrap_or_default() })
            }
            _ => None,
        };
        action.unwrap_or(Action::Other)
    }

    /// `command` is a command line, or a list of arguments.
    pub(crate) fn of_command(command: Json) -> Action {
        let words: Vec<Json> = command.items().collect();
        let command = match words[..] {
            [line] => line.text(),
            [program, patch] if program.word() == "apply_patch" => return Action::of_patch(&patch.text()),
            [shell, .., flag, script] if words.len() <= 4 && runs_script(&shell.text(), flag.word()) => {
                script.text()
            }
            _ => {
                let mut line = Text::new();
                for (position, word) in words.iter().map(|word| word.text()).enumerate() {
                    line.push(if position == 0 { "" } else { " " });
                    line.push(shlex::try_quote(&word).as_deref().unwrap_or(&word));
                }
                line.finish()
            }
        };
        // The oldest clients had no tool for patches, and the model often enters a folder first.
        let last_of_first_line = command.lines().next().and_then(|line| line.rsplit("&& ").next());
        if last_of_first_line
            .is_some_and(|it| it.starts_with("apply_patch <<") || it.starts_with("apply_patch<<"))
        {
            Action::of_patch(&command)
        } else {
            Action::Shell { command }
        }
    }

    /// `line` is a list of arguments that the client has quoted and joined.
    pub(crate) fn of_command_line(line: String) -> Action {
        match shlex::split(&line).as_deref() {
            Some([shell, flag, script] | [shell, _, flag, script]) if runs_script(shell, flag) => {
                Action::Shell { command: script.clone() }
            }
            _ => Action::Shell { command: line },
        }
    }

    /// `patch` is in Codex's `apply_patch` notation.
    pub(crate) fn of_patch(patch: &str) -> Action {
        Action::of_changes(patch.lines().filter_map(|line| {
            let (verb, path) = line.strip_prefix("*** ")?.split_once(": ")?;
            matches!(verb, "Add File" | "Update File" | "Delete File" | "Move to")
                .then(|| (path.trim().to_owned(), verb == "Add File"))
        }))
    }

    /// Each change is a path, and whether the file is new.
    pub(crate) fn of_changes(changes: impl Iterator<Item = (String, bool)>) -> Action {
        let changes = changes.filter(|(path, _)| path.len() <= LONGEST_PATH).take(MOST_PATHS);
        let (paths, are_new): (Vec<_>, Vec<_>) = changes.unzip();
        if paths.is_empty() || are_new.contains(&false) {
            Action::Edit { paths }
        } else {
            Action::Write { paths }
        }
    }
}

fn runs_script(program: &str, flag: &str) -> bool {
    let program = program.trim_end_matches(".exe");
    (program.ends_with("sh") || program.ends_with("powershell") || program.ends_with("cmd"))
        && matches!(flag, "-c" | "-lc" | "-Command" | "/c")
}
