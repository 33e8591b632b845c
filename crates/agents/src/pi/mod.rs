//! Pi.

mod files;
mod records;
mod tree;

pub(crate) use self::records::Records;
use crate::description::Description;

pub(crate) static DESCRIPTION: Description = Description {
    name: "pi",
    title: "Pi",
    program: "pi",
    layout: &files::Files,
    history: || Box::<tree::Tree>::default(),
    script_tool: None,
    has_images_before_prompt: false,
    stream_command: None,
    continue_command: None,
    announce: None,
    connecting: None,
    prompting: None,
};
