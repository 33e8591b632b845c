//! Has Codex answer one prompt.

use std::path::Path;

use xscript_process::Exec;

use crate::description::{PromptLimit, Prompting, Reply};

pub(super) const PROMPTING: Prompting =
    Prompting { command, limit: PromptLimit::Characters(1 << 20), reply: Reply::Answer, echoes_prompt: true };

fn command(client: Exec, _system_prompt: &str, folder: &Path) -> Exec {
    client
        .args(["exec", "--ephemeral", "--skip-git-repo-check", "-s", "read-only", "-C"])
        .arg(folder)
        .args(["--color", "never", "--disable", "shell_tool", "--disable", "hooks"])
        .args(["-o", "last.txt", "-"])
}
