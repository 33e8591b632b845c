//! GitHub Copilot CLI.

mod files;
mod paths;
mod question;
mod records;
mod renewal;
mod timeline;
mod usage;
mod workspace;

pub(crate) use self::records::Records;
use crate::description::{Connecting, Description, Plugins, Removal, Showing};

pub(crate) static DESCRIPTION: Description = Description {
    home_folder: ".copilot",
    root_variable: "COPILOT_HOME",
    renewal: Some(&renewal::AsEvents),
    may_be_indented: true,
    tops: &[paths::SESSIONS, paths::HISTORY],
    prompt_flag: Some("--interactive"),
    connecting: Some(Connecting {
        add_server: &[&["mcp", "add", "xscriptd", "--"]],
        show_server: Showing::Command(&["mcp", "get", "xscriptd"]),
        remove_server: Removal::Command(&["mcp", "remove", "xscriptd"]),
        plugins: Some(Plugins {
            note_within: &["additionalContext"],
            folder_variable: Some("COPILOT_PROJECT_DIR"),
            ..Plugins::MARKETPLACE
        }),
    }),
    ..Description::plain("copilot", "Copilot CLI", &files::Files)
};
