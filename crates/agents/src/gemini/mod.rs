//! Gemini CLI.

mod burial;
mod cleanup;
mod files;
mod message;
mod project;
mod records;
mod removals;
mod renewal;
mod retention;
mod saved_chat;

pub(crate) use self::records::Records;
use crate::description::{Connecting, Description, Plugins, Removal, Showing};

pub(crate) static DESCRIPTION: Description = Description {
    home_folder: ".gemini",
    root_variable: "GEMINI_CLI_HOME",
    below_variable: Some(".gemini"),
    renewal: Some(&renewal::KeptAlive),
    // That is where it writes under macOS's sandbox.
    other_homes: &[".cache/.gemini"],
    may_be_indented: true,
    tops: &[project::PROJECTS],
    project_marker: Some(project::MARKER),
    prompt_flag: Some("--prompt-interactive"),
    history: || Box::<removals::Removals>::default(),
    connecting: Some(Connecting {
        add_server: &[&["mcp", "add", "--scope", "user", "xscriptd"]],
        show_server: Showing::Command(&["mcp", "list"]),
        remove_server: Removal::Command(&["mcp", "remove", "--scope", "user", "xscriptd"]),
        plugins: Some(Plugins {
            add_source: &["extensions", "link", "--consent"],
            install: None,
            uninstall: &[&["extensions", "uninstall", "xscriptd"]],
            manifest: "gemini-extension.json",
            matchers: &["startup", "clear"],
            timeout: 5000,
            note_within: &["hookSpecificOutput", "additionalContext"],
            folder_variable: None,
            caveat: Some("Gemini CLI starts the server only in a folder that you have told it to trust."),
            remedy: None,
        }),
    }),
    ..Description::plain("gemini", "Gemini CLI", &files::Files)
};
