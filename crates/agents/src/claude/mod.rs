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

pub(crate) use self::records::Records;
use crate::description::{Connecting, Description, Plugins, Removal};

pub(crate) static DESCRIPTION: Description = Description {
    name: "claude",
    title: "Claude Code",
    program: "claude",
    layout: &files::Files,
    history: || Box::<rewinds::Rewinds>::default(),
    script_tool: None,
    has_images_before_prompt: false,
    stream_command: Some("claude -p --output-format stream-json"),
    continue_command: Some("claude --continue"),
    announce: None,
    connecting: Some(Connecting {
        add_server: &[&["mcp", "add", "--scope", "user", "xscriptd", "--"]],
        remove_server: Removal::Command(&["mcp", "remove", "--scope", "user", "xscriptd"]),
        plugins: Some(Plugins {
            add_source: &["plugin", "marketplace", "add"],
            remove_source: &["plugin", "marketplace", "remove"],
            install: &["plugin", "install"],
            uninstall: &["plugin", "uninstall"],
            consent: None,
        }),
    }),
    prompting: Some(prompting::PROMPTING),
};
