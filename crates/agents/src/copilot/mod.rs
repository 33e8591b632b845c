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
    name: "copilot",
    title: "Copilot CLI",
    program: "copilot",
    layout: &files::Files,
    history: || Box::new(crate::transcript::history::Straight),
    script_tool: None,
    has_images_before_prompt: false,
    stream_command: None,
    continue_command: None,
    announce: None,
    connecting: Some(Connecting {
        add_server: &[&["mcp", "add", "xscriptd", "--"]],
        remove_server: Removal::Command(&["mcp", "remove", "xscriptd"]),
        plugins: None,
    }),
    prompting: None,
};
