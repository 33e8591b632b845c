//! A plugin with one hook, in a folder that a client takes as a source of plugins.

use std::path::Path;

use anyhow::{Context as _, Result};
use serde_json::json;

use crate::output::text;

pub const SOURCE: &str = "xscriptd";
pub const PLUGIN: &str = "xscriptd@xscriptd";
const TIMEOUT_SECONDS: u32 = 5;

/// `command` prints the note.
pub fn write(folder: &Path, command: &[&str]) -> Result<()> {
    let words: Option<Vec<String>> = command.iter().map(|word| text::shell_word(word)).collect();
    let words = words.context("cannot write the hook: a path has a control character; rename it")?;
    // The program may be uninstalled one day, and no session must suffer for that.
    let hook = json!({"type": "command", "command": format!("{} 2>/dev/null || true", words.join(" ")), "timeout": TIMEOUT_SECONDS});
    let description = "Starts each session with a note on its project's earlier sessions";
    let files = [
        (
            ".claude-plugin/marketplace.json",
            json!({"name": SOURCE, "owner": {"name": SOURCE}, "plugins": [{"name": SOURCE, "source": "./plugin"}]}),
        ),
        (
            "plugin/.claude-plugin/plugin.json",
            json!({"name": SOURCE, "version": env!("CARGO_PKG_VERSION"), "description": description}),
        ),
        (
            "plugin/hooks/hooks.json",
            json!({"hooks": {"SessionStart": [{"matcher": "startup|clear", "hooks": [hook]}]}}),
        ),
    ];
    for (name, content) in files {
        let path = folder.join(name);
        let written = std::fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| std::fs::write(&path, format!("{content:#}\n")));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
