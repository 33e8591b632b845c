//! Has Claude Code answer one prompt.

use std::path::Path;

use serde::Deserialize;
use xscript_process::Exec;

use crate::description::{PromptLimit, Prompting, Reply};

pub(super) const PROMPTING: Prompting =
    Prompting { command, limit: PromptLimit::Bytes(10 << 20), reply, echoes_prompt: false };

fn command(client: Exec, system_prompt: &str, _folder: &Path) -> Exec {
    client
        // Without this, an `@/path` in the prompt makes the client read that file and send it.
        .env("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1")
        .args(["-p", "--output-format", "json", "--tools", "", "--system-prompt", system_prompt])
        // No transcript, no hooks or CLAUDE.md, and no cleanup of old sessions, in this order.
        .args(["--no-session-persistence", "--safe-mode", "--setting-sources", ""])
        .args(["--strict-mcp-config", "--disable-slash-commands"])
}

/// Its `subtype` is "success" even on errors.
#[derive(Deserialize)]
struct Output {
    is_error: bool,
    #[serde(default)]
    result: String,
}

fn reply(stdout: String) -> Reply {
    match serde_json::from_str(&stdout) {
        Ok(Output { is_error: true, result }) => Reply::Error(result),
        Ok(Output { result, .. }) => Reply::Answer(result),
        Err(_) => Reply::Unreadable,
    }
}
