//! All that xscriptd knows about one agent. Nothing outside this crate asks which agent it has.

use std::io;
use std::path::Path;
use std::time::Duration;

use crate::layout::Layout;
use crate::prompting::Prompting;
use crate::transcript::history::History;

/// What each agent's module has, beside its `Records`.
pub struct Description {
    /// Its name on the command line and in the archive.
    pub name: &'static str,
    /// Its name in a sentence.
    pub title: &'static str,
    pub program: &'static str,
    /// Where its sessions are, where one is put back, and how it is resumed.
    pub layout: &'static dyn Layout,
    pub(crate) history: fn() -> Box<dyn History>,
    /// The tool that runs a script, whose calls are then recorded one by one.
    pub script_tool: Option<&'static str>,
    /// Whether a prompt's images are in the record before the one that tells of the prompt.
    pub has_images_before_prompt: bool,
    /// The command whose saved output can be read as a transcript.
    pub stream_command: Option<&'static str>,
    /// The command that opens the session which was written last, as a restored one is.
    pub continue_command: Option<&'static str>,
    /// For a client that does not notice files that are put back.
    pub announce: Option<Announce>,
    /// How to give the client the MCP server, and a note at the start of a session.
    pub connecting: Option<Connecting>,
    /// How to have its model answer one prompt.
    pub prompting: Option<Prompting>,
}

/// Tells the client at `program` of sessions that are back in `root`, ancestors first, and returns within `limit`.
pub type Announce =
    fn(program: &Path, root: &Path, sessions: &[Announced], limit: Duration) -> io::Result<()>;

pub struct Announced {
    pub id: String,
    /// The name that the person gave it.
    pub name: Option<String>,
    /// Its project's folder, if that has moved.
    pub moved_to: Option<String>,
}

/// The client's own commands for `connect`, each as its arguments.
#[derive(Clone, Copy)]
pub struct Connecting {
    /// The server's command line follows. Where versions of the client differ, these are tried in turn.
    pub add_server: &'static [&'static [&'static str]],
    pub remove_server: Removal,
    /// For a client that takes plugins from a folder.
    pub plugins: Option<Plugins>,
}

/// How the MCP server is taken from a client.
#[derive(Clone, Copy)]
pub enum Removal {
    Command(&'static [&'static str]),
    /// The client has no command for it, and the person has to do this.
    ByHand(&'static str),
}

/// Commands for plugins in the layout that Claude Code introduced.
#[derive(Clone, Copy)]
pub struct Plugins {
    /// The folder follows.
    pub add_source: &'static [&'static str],
    /// The source's name follows.
    pub remove_source: &'static [&'static str],
    /// `PLUGIN@SOURCE` follows.
    pub install: &'static [&'static str],
    pub uninstall: &'static [&'static str],
    /// What the person has to do before a hook runs.
    pub consent: Option<&'static str>,
}

/// How the name of the empty folder begins in which a model is called for a brief.
pub const BRIEF_FOLDER: &str = "xscriptd-brief-";
/// So many random characters follow, which no project of a person has.
pub const BRIEF_FOLDER_RANDOM: usize = 21;
