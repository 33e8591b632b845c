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
use crate::description::{Connecting, Description, Removal};

pub(crate) static DESCRIPTION: Description = Description {
    home_folder: ".copilot",
    root_variable: "COPILOT_HOME",
    renewal: Some(&renewal::AsEvents),
    may_be_indented: true,
    tops: &[paths::SESSIONS, paths::HISTORY],
    prompt_flag: Some("--interactive"),
    connecting: Some(Connecting {
        add_server: &[&["mcp", "add", "xscriptd", "--"]],
        remove_server: Removal::Command(&["mcp", "remove", "xscriptd"]),
        plugins: None,
    }),
    ..Description::plain("copilot", "Copilot CLI", &files::Files)
};
