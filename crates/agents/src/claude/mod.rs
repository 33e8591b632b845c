//! Claude Code.

mod cleanup;
mod cowork;
mod fields;
mod files;
mod origin;
mod prompting;
mod prompts;
mod queue;
mod records;
mod replay;
mod results;
mod rewinds;
mod usage;

pub use self::cowork::{App, Sieve, Task};
pub(crate) use self::records::Records;
use crate::description::{Connecting, Description, Plugins, Removal, Showing};

pub(crate) static DESCRIPTION: Description = Description {
    home_folder: ".claude",
    root_variable: "CLAUDE_CONFIG_DIR",
    app: Some(&App),
    other_homes: &[".config/claude", "Library/Developer/Xcode/CodingAssistant/ClaudeAgentConfig"],
    tops: &["projects", "file-history", "tasks", "todos", "plans", "uploads", "dev-mods", cowork::TOP],
    is_always_shown: true,
    history: || Box::<rewinds::Rewinds>::default(),
    stream_command: Some("claude -p --output-format stream-json"),
    continue_command: Some("claude --continue"),
    connecting: Some(Connecting {
        add_server: &[&["mcp", "add", "--scope", "user", "xscriptd", "--"]],
        show_server: Showing::Command(&["mcp", "get", "xscriptd"]),
        remove_server: Removal::Command(&["mcp", "remove", "--scope", "user", "xscriptd"]),
        // Its compaction drops the note.
        plugins: Some(Plugins { matchers: &["startup|clear|compact"], ..Plugins::MARKETPLACE }),
    }),
    prompting: Some(prompting::PROMPTING),
    ..Description::plain("claude", "Claude Code", &files::Files)
};
