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

pub use self::capture::Database;
pub use self::import::Importer;
pub use self::inventory::Inventory;
pub(crate) use self::records::Records;
use crate::description::{Connecting, Description, Removal, Showing};

pub(crate) static DESCRIPTION: Description = Description {
    home_folder: ".local/share/opencode",
    root_variable: "XDG_DATA_HOME",
    below_variable: Some("opencode"),
    database: Some(&Database),
    session_folder_variable: Some("OPENCODE_DB"),
    tops: &[paths::OUTPUTS, paths::SHELL_OUTPUTS],
    prompt_flag: Some("--prompt"),
    history: || Box::<undone::Undone>::default(),
    connecting: Some(Connecting {
        // Version 1 refuses `--global`, and version 2 writes into the project without it.
        add_server: &[&["mcp", "add", "--global", "xscriptd", "--"], &["mcp", "add", "xscriptd", "--"]],
        // The `mcp list` of version 2 leaves a service running, and may miss the server.
        show_server: Showing::Files(&["opencode/opencode.json", "opencode/opencode.jsonc"]),
        remove_server: Removal::ByHand(
            "delete \"xscriptd\" under \"mcp\" (in version 2, \"mcp.servers\") in ~/.config/opencode/opencode.json or .jsonc",
        ),
        plugins: None,
    }),
    ..Description::plain("opencode", "OpenCode", &files::Files)
};
