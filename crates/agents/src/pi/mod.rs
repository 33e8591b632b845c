//! Pi.

mod files;
mod records;
mod tree;

pub(crate) use self::records::Records;
use crate::description::Description;

pub(crate) static DESCRIPTION: Description = Description {
    home_folder: ".pi/agent",
    root_variable: "PI_CODING_AGENT_DIR",
    session_folder_variable: Some("PI_CODING_AGENT_SESSION_DIR"),
    has_sessions_in_root: true,
    tops: &[files::SESSIONS],
    is_always_shown: true,
    history: || Box::<tree::Tree>::default(),
    ..Description::plain("pi", "Pi", &files::Files)
};
