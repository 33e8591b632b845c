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
use crate::description::{Connecting, Description, Removal};

pub(crate) static DESCRIPTION: Description = Description {
    name: "gemini",
    title: "Gemini CLI",
    program: "gemini",
    layout: &files::Files,
    history: || Box::<removals::Removals>::default(),
    script_tool: None,
    has_images_before_prompt: false,
    stream_command: None,
    continue_command: None,
    announce: None,
    connecting: Some(Connecting {
        add_server: &[&["mcp", "add", "--scope", "user", "xscriptd"]],
        remove_server: Removal::Command(&["mcp", "remove", "--scope", "user", "xscriptd"]),
        plugins: None,
    }),
    prompting: None,
};
