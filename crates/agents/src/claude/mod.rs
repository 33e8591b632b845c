//! Claude Code.

mod fields;
mod files;
mod prompting;
mod prompts;
mod records;
mod replay;
mod results;
mod rewinds;
mod usage;

pub(crate) use self::records::Records;
use crate::description::Description;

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
    mcp_command: Some("claude mcp add --scope user xscriptd -- xscriptd mcp"),
    prompting: Some(prompting::PROMPTING),
};
