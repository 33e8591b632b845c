//! The Codex CLI.

mod ancestry;
mod attachments;
mod exec_stream;
mod files;
mod imported;
mod messages;
mod outputs;
mod picker;
mod prompting;
mod prompts;
mod records;
mod rollbacks;
mod script;
mod slow_commands;
mod tools;
mod usage;

pub(crate) use self::records::Records;
use crate::description::{Connecting, Description, Plugins, Removal};

pub(crate) static DESCRIPTION: Description = Description {
    home_folder: ".codex",
    root_variable: "CODEX_HOME",
    other_homes: &["Library/Developer/Xcode/CodingAssistant/codex"],
    tops: &["sessions", files::ARCHIVED, files::NAMES, files::ATTACHMENTS],
    is_always_shown: true,
    history: || Box::<rollbacks::Rollbacks>::default(),
    script_tool: Some("exec"),
    has_images_before_prompt: true,
    stream_command: Some("codex exec --json"),
    announce: Some(picker::list_in_picker),
    connecting: Some(Connecting {
        add_server: &[&["mcp", "add", "xscriptd", "--"]],
        remove_server: Removal::Command(&["mcp", "remove", "xscriptd"]),
        plugins: Some(Plugins {
            add_source: &["plugin", "marketplace", "add"],
            remove_source: &["plugin", "marketplace", "remove"],
            install: &["plugin", "add"],
            uninstall: &["plugin", "remove"],
            consent: Some(
                "Codex runs a hook only once you trust it: start Codex, type /hooks, and trust xscriptd's.",
            ),
        }),
    }),
    prompting: Some(prompting::PROMPTING),
    ..Description::plain("codex", "Codex", &files::Files)
};
