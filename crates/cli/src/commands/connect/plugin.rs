//! A plugin with one hook, in a folder that a client takes as a source of plugins.

use std::path::Path;

use anyhow::{Context as _, Result};
use serde_json::json;
use xscript_agents::Plugins;

use crate::output::text;

const NAME: &str = "xscriptd";

/// `command` prints the note.
pub fn write(folder: &Path, plugins: Plugins, command: &[&str]) -> Result<()> {
    let words: Option<Vec<String>> = command.iter().map(|word| text::shell_word(word)).collect();
    let words = words.context("cannot write the hook: a path has a control character; rename it")?;
    let go_there = plugins.folder_variable.map(|name| format!("cd \"${name}\" && ")).unwrap_or_default();
    // The program may be uninstalled one day, and no session must suffer for that.
    let command = format!("{go_there}{} 2>/dev/null || true", words.join(" "));
    let hook = json!({"type": "command", "command": command, "timeout": plugins.timeout});
    let description = "Starts each session with a note on its project's earlier sessions";
    let manifest = json!({"name": NAME, "version": env!("CARGO_PKG_VERSION"), "description": description});
    let starts: Vec<_> = plugins.matchers.iter().map(|it| json!({"matcher": it, "hooks": [hook]})).collect();
    let mut files = Vec::new();
    let mut plugin = folder.to_owned();
    if plugins.install.is_some() {
        let listing =
            json!({"name": NAME, "owner": {"name": NAME}, "plugins": [{"name": NAME, "source": "./plugin"}]});
        files.push((folder.join(".claude-plugin/marketplace.json"), listing));
        plugin.push("plugin");
    }
    files.push((plugin.join(plugins.manifest), manifest));
    files.push((plugin.join("hooks/hooks.json"), json!({"hooks": {"SessionStart": starts}})));
    for (path, content) in files {
        let written = std::fs::create_dir_all(path.parent().unwrap_or(folder))
            .and_then(|()| std::fs::write(&path, format!("{content:#}\n")));
        written.with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
