//! The models that can be named, and exactly how each is called.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use serde::Deserialize;

use super::process::{self, Finished};
use super::prompt::SYSTEM;
use crate::context::Context;

const CLAUDE_MOST_BYTES: usize = 10 << 20;
const CODEX_MOST_CHARACTERS: usize = 1 << 20;
const LONGEST_REASON: usize = 300;

pub struct Model {
    pub name: String,
    client: Client,
}

enum Client {
    Claude,
    Codex,
    Configured { program: std::path::PathBuf, arguments: Vec<String>, most_bytes: Option<usize> },
}

/// Its `subtype` is "success" even on errors.
#[derive(Deserialize)]
struct ClaudeResult {
    is_error: bool,
    #[serde(default)]
    result: String,
}

impl Model {
    pub fn named(name: &str, context: &Context) -> Result<Model> {
        let config = context.config_path.display();
        let client = match (context.models.get(name), name) {
            (Some(model), _) => {
                let (program, arguments) = model.command.split_first().with_context(|| {
                    format!("cannot use the model {name:?}: its command in {config} is empty; name a program")
                })?;
                let program =
                    program.strip_prefix("~/").map_or(program.into(), |rest| context.home.join(rest));
                Client::Configured {
                    program,
                    arguments: arguments.to_vec(),
                    most_bytes: model.max_input_bytes,
                }
            }
            (None, "claude") => Client::Claude,
            (None, "codex") => Client::Codex,
            (None, _) => {
                let known: Vec<&str> = ["claude", "codex"]
                    .into_iter()
                    .chain(context.models.keys().map(String::as_str))
                    .collect();
                bail!(
                    "there is no model {name:?}; use one of {}, or add it under [models] in {config}",
                    known.join(", ")
                )
            }
        };
        Ok(Model { name: name.to_owned(), client })
    }

    /// Makes one call. A prompt is never cut or split, because either makes a model invent more.
    pub fn ask(&self, prompt: &str, timeout: Duration) -> Result<String> {
        let (length, most, unit) = match self.client {
            Client::Claude => (prompt.len(), CLAUDE_MOST_BYTES, "bytes"),
            Client::Codex => (prompt.chars().count(), CODEX_MOST_CHARACTERS, "characters"),
            Client::Configured { most_bytes, .. } => {
                (prompt.len(), most_bytes.unwrap_or(usize::MAX), "bytes")
            }
        };
        ensure!(
            length <= most,
            "the session does not fit in one call ({length} {unit}, and it takes {most}); choose a model that takes more"
        );
        let folder = tempfile::TempDir::with_prefix("xscriptd-brief-")
            .context("cannot make an empty folder to run it in; check TMPDIR")?;
        let mut command = self.command(folder.path());
        self.answer(process::run(command.current_dir(folder.path()), prompt, timeout)?, prompt)
    }

    fn command(&self, folder: &Path) -> Command {
        match &self.client {
            Client::Claude => {
                let mut command = Command::new("claude");
                // Without this, an `@/path` in the transcript makes the client read that file and send it.
                command.env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1");
                command.args(["-p", "--output-format", "json", "--tools", "", "--system-prompt", SYSTEM]);
                // No transcript, no hooks or CLAUDE.md, and no cleanup of old sessions, in this order.
                command.args(["--no-session-persistence", "--safe-mode", "--setting-sources", ""]);
                command.args(["--strict-mcp-config", "--disable-slash-commands"]);
                command
            }
            Client::Codex => {
                let mut command = Command::new("codex");
                command
                    .args(["exec", "--ephemeral", "--skip-git-repo-check", "-s", "read-only", "-C"])
                    .arg(folder);
                command.args(["--color", "never", "--disable", "shell_tool", "--disable", "hooks"]);
                command.args(["-o", "last.txt", "-"]);
                command
            }
            Client::Configured { program, arguments, .. } => {
                let mut command = Command::new(program);
                command.args(arguments);
                command
            }
        }
    }

    fn answer(&self, Finished { status, stdout, stderr }: Finished, prompt: &str) -> Result<String> {
        let answer = match self.client {
            Client::Claude => match serde_json::from_str(&stdout) {
                Ok(ClaudeResult { is_error: true, result }) => bail!("it reported: {}", shortened(&result)),
                Ok(ClaudeResult { result, .. }) => result,
                Err(_) if status.success() => {
                    bail!("its output is not the JSON expected; check `claude --version`")
                }
                Err(_) => String::new(),
            },
            _ => stdout,
        };
        if !status.success() {
            // Codex echoes the prompt on stderr, and so may a command that wraps it.
            let last = stderr.lines().map(str::trim).rfind(|line| !line.is_empty());
            match last.filter(|line| !matches!(self.client, Client::Codex) && !prompt.contains(line)) {
                Some(line) => bail!("it failed ({status}): {}", shortened(line)),
                None => bail!("it failed ({status}); check that it runs by itself and is logged in"),
            }
        }
        ensure!(!answer.trim().is_empty(), "its answer is empty");
        Ok(answer)
    }
}

/// Masks first, since half a credential would not be known for one.
fn shortened(reason: &str) -> String {
    xscript_query::Secrets::Masked.apply(reason.trim()).chars().take(LONGEST_REASON).collect()
}
