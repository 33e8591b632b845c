//! OpenCode: versions 1 and 2, and the JSON files that came before their database.

mod capture;
mod document;
mod files;
mod import;
mod inventory;
mod listing;
mod loss;
mod paths;
mod readers;
mod records;
mod row;
mod sqlite;
mod storage;
mod tables;
mod tools;
mod undone;
mod unjudged;

pub use self::inventory::Inventory;
pub(crate) use self::records::Records;
use crate::description::{Connecting, Description, Removal};

pub(crate) static DESCRIPTION: Description = Description {
    name: "opencode",
    title: "OpenCode",
    program: "opencode",
    layout: &files::Files,
    history: || Box::<undone::Undone>::default(),
    script_tool: None,
    has_images_before_prompt: false,
    stream_command: None,
    continue_command: None,
    announce: None,
    connecting: Some(Connecting {
        // Version 1 refuses `--global`, and version 2 writes into the project without it.
        add_server: &[&["mcp", "add", "--global", "xscriptd", "--"], &["mcp", "add", "xscriptd", "--"]],
        remove_server: Removal::ByHand(
            "delete \"xscriptd\" under \"mcp\" in ~/.config/opencode/opencode.json",
        ),
        plugins: None,
    }),
    prompting: None,
};
