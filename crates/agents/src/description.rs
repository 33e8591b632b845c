//! All that xscriptd knows about one agent. Nothing outside this crate asks which agent it has.

use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::prompting::Prompting;
use crate::transcript::history::{History, Straight};
use crate::{App, Database, Layout, Renewal};

/// What each agent's module has, beside its `Records`.
pub struct Description {
    /// Its name on the command line and in the archive.
    pub name: &'static str,
    /// Its name in a sentence.
    pub title: &'static str,
    pub program: &'static str,
    /// Where its sessions are, where one is put back, and how it is resumed.
    pub layout: &'static dyn Layout,
    /// The default root, relative to the home folder.
    pub home_folder: &'static str,
    /// The environment variable that moves the root.
    pub root_variable: &'static str,
    /// Where the root lies within the folder that this variable names.
    pub below_variable: Option<&'static str>,
    /// Whether `status` names its root on a machine that has never had it.
    pub is_always_shown: bool,
    /// For a client that keeps its sessions as rows.
    pub database: Option<&'static Database>,
    /// For a client that would delete an exact copy again, or refuse it.
    pub renewal: Option<&'static dyn Renewal>,
    /// For a client that a desktop app runs in a root for each task.
    pub app: Option<&'static App>,
    /// Where other builds of the client keep their roots, relative to the home folder.
    pub other_homes: &'static [&'static str],
    /// The environment variable that names a folder of sessions apart from the root. That folder is a root too.
    pub session_folder_variable: Option<&'static str>,
    /// Whether sessions can lie in the root itself, beside its tops.
    pub has_sessions_in_root: bool,
    /// The only entries of the root that are ever opened. The rest of it holds credentials.
    pub tops: &'static [&'static str],
    /// The name of a file in a project's folder within the root that holds the project's path, where transcripts do not.
    pub project_marker: Option<&'static str>,
    /// The flag, if it takes one, before the first prompt of a session that a person then carries on.
    pub prompt_flag: Option<&'static str>,
    pub(crate) history: fn() -> Box<dyn History>,
    /// Whether a transcript can also be one indented document with a list of records in it.
    pub(crate) may_be_indented: bool,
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

impl Description {
    /// What an agent has of all that it does not name.
    pub(crate) const fn plain(
        name: &'static str,
        title: &'static str,
        layout: &'static dyn Layout,
    ) -> Description {
        Description {
            name,
            title,
            program: name,
            layout,
            home_folder: "",
            root_variable: "",
            below_variable: None,
            is_always_shown: false,
            database: None,
            renewal: None,
            app: None,
            other_homes: &[],
            session_folder_variable: None,
            has_sessions_in_root: false,
            tops: &[],
            project_marker: None,
            prompt_flag: None,
            history: || Box::new(Straight),
            may_be_indented: false,
            script_tool: None,
            has_images_before_prompt: false,
            stream_command: None,
            continue_command: None,
            announce: None,
            connecting: None,
            prompting: None,
        }
    }

    /// The `project_marker` that goes with a path within the root.
    pub fn marker_for(&self, path: &Path) -> Option<PathBuf> {
        let name = self.project_marker?;
        Some(self.layout.project_folder_of(path)?.join(name))
    }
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
    pub show_server: Showing,
    pub remove_server: Removal,
    /// For a client that takes plugins from a folder.
    pub plugins: Option<Plugins>,
}

/// What gives the server's command line, if the client has the server.
#[derive(Clone, Copy)]
pub enum Showing {
    Command(&'static [&'static str]),
    /// Of JSON, below `XDG_CONFIG_HOME`.
    Files(&'static [&'static str]),
}

#[derive(Clone, Copy)]
pub enum Removal {
    Command(&'static [&'static str]),
    /// The client has no command for it, and the person has to do this.
    ByHand(&'static str),
}

/// How a client takes a plugin with one hook, which runs at the start of a session.
#[derive(Clone, Copy)]
pub struct Plugins {
    /// The folder follows.
    pub add_source: &'static [&'static str],
    /// For a client that takes the folder as a marketplace. To any other, the folder is the plugin.
    pub install: Option<&'static [&'static str]>,
    pub uninstall: &'static [&'static [&'static str]],
    /// The file that names the plugin, within it.
    pub manifest: &'static str,
    /// The starts after which the model would not have the note.
    pub matchers: &'static [&'static str],
    /// In the client's own unit.
    pub timeout: u32,
    /// The members of JSON within which the hook must print the note, outermost first. With none it is plain text.
    pub note_within: &'static [&'static str],
    /// The variable that names the session's folder, for a client that runs the hook elsewhere.
    pub folder_variable: Option<&'static str>,
    /// What else can keep the hook from running.
    pub caveat: Option<&'static str>,
    /// What to check if it cannot be installed.
    pub remedy: Option<&'static str>,
}

impl Plugins {
    /// As Claude Code introduced them.
    pub(crate) const MARKETPLACE: Plugins = Plugins {
        add_source: &["plugin", "marketplace", "add"],
        install: Some(&["plugin", "install", "xscriptd@xscriptd"]),
        uninstall: &[
            &["plugin", "uninstall", "xscriptd@xscriptd"],
            &["plugin", "marketplace", "remove", "xscriptd"],
        ],
        manifest: ".claude-plugin/plugin.json",
        matchers: &["startup|clear"],
        timeout: 5,
        note_within: &[],
        folder_variable: None,
        caveat: None,
        remedy: None,
    };
}

/// How the name of the empty folder begins in which a model is called for a brief.
pub const BRIEF_FOLDER: &str = "xscriptd-brief-";
/// So many random characters follow, which no project of a person has.
pub const BRIEF_FOLDER_RANDOM: usize = 21;
