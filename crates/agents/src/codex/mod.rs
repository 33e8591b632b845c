//! The Codex CLI.

mod ancestry;
mod attachments;
mod exec_stream;
mod files;
mod imported;
mod messages;
mod origin;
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
    name: "codex",
    title: "Codex",
    program: "codex",
    layout: &files::Files,
    history: || Box::<rollbacks::Rollbacks>::default(),
    script_tool: Some("exec"),
    has_images_before_prompt: true,
    stream_command: Some("codex exec --json"),
    continue_command: None,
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
};
