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
use crate::description::{Connecting, Description, Plugins, Removal, Showing};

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
        show_server: Showing::Command(&["mcp", "get", "xscriptd"]),
        remove_server: Removal::Command(&["mcp", "remove", "xscriptd"]),
        // A compaction can keep the note, and a hook after one would then double it.
        plugins: Some(Plugins {
            install: Some(&["plugin", "add", "xscriptd@xscriptd"]),
            uninstall: &[
                &["plugin", "remove", "xscriptd@xscriptd"],
                &["plugin", "marketplace", "remove", "xscriptd"],
            ],
            caveat: Some(
                "Codex runs a hook only once you trust it: start Codex, type /hooks, and trust xscriptd's.",
            ),
            remedy: Some("Codex finds no plugin while `features.plugins` is false in its config.toml."),
            ..Plugins::MARKETPLACE
        }),
    }),
    prompting: Some(prompting::PROMPTING),
    ..Description::plain("codex", "Codex", &files::Files)
};
