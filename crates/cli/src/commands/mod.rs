//! The command line: one file for each command.

mod brief;
mod cat;
mod compact;
mod compare;
mod completions;
mod connect;
mod damage;
mod distill;
mod export;
mod forget;
mod handoff;
pub mod help;
mod import;
mod install;
mod list;
mod manuals;
mod mcp;
mod note;
mod pull;
mod push;
mod reindex;
mod remote;
mod restore;
mod run;
mod search;
mod serve;
mod show;
mod stats;
mod status;
mod sync;
mod trace;
mod uninstall;
mod verify;
mod versions;
mod welcome;
mod why;
mod wiki;

use anyhow::Result;
use xscript_agents::Agent;
use xscript_health::lapse;

use crate::context::{Context, Global};
use crate::outcome::usage_error;
use crate::output::note;
use crate::{Outcome, logging};

#[derive(Debug, clap::Parser)]
#[command(about = format!("Keeps every transcript of your coding agents, and brings pruned sessions back\n({})", Agent::titles("and")))]
#[command(name = "xscriptd", version, max_term_width = 110)]
pub struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    global: Global,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    /// Archive everything, then start the service that keeps doing so
    Install(install::Install),
    /// Say whether everything in the agents' folders is safe
    Status(status::Status),
    /// List archived sessions, newest first
    List(list::List),
    /// Bring sessions back, ready to resume
    Restore(restore::Restore),
    /// Find what was said, planned or run, in any session
    Search(search::Search),
    /// Read a session
    Show(show::Show),
    /// Read the archive in a browser
    Serve(serve::Serve),
    /// Sum up a session, a project or a week on one page
    Brief(brief::Brief),
    /// Correct or add a note, or have a model take notes
    #[command(subcommand)]
    Note(note::Note),
    /// Say which sessions wrote some code, and what was asked for
    Why(why::Why),
    /// Print a session without its tool output and routine
    Distill(distill::Distill),
    /// Print what to give the next agent
    Handoff(handoff::Handoff),
    /// Give an agent the archive, and a note as each session starts
    Connect(connect::Connect),
    /// Let an agent read the archive, as an MCP server on stdio
    Mcp(mcp::Mcp),
    /// Print every tool call of a session, as JSON Lines
    Trace(trace::Trace),
    /// Check one decision in the runs with and without a change
    Compare(compare::Compare),
    /// Count sessions, turns, tool calls and tokens
    Stats(stats::Stats),
    /// Write a session as Markdown, HTML or JSON, or many as a wiki
    Export(export::Export),
    /// Show the versions of a transcript, and what happened to it when
    Versions(versions::Versions),
    /// Print the exact bytes of a transcript
    Cat(cat::Cat),
    /// Archive everything once
    Sync,
    /// Archive continuously in the foreground, as the service does
    Run(run::Run),
    /// Keep encrypted copies of the archive, in a folder or on S3
    #[command(subcommand)]
    Remote(remote::Remote),
    /// Send the remotes what they lack, as the service does by itself
    Push(push::Push),
    /// Take in what other machines have pushed
    Pull(pull::Pull),
    /// Take in an old backup
    Import(import::Import),
    /// Read the whole archive back and report any damage
    Verify(verify::Verify),
    /// Merge appends into packs, and drop what is unused
    Compact,
    /// Build the catalog and the search index again from the store
    Reindex,
    /// Remove sessions from the archive for good
    Forget(forget::Forget),
    /// Stop and remove the service; the archive stays
    Uninstall(uninstall::Uninstall),
    /// Print a completion script for a shell
    Completions(completions::Completions),
    /// Write the man pages into a folder
    Manuals(manuals::Manuals),
}

type Work = Box<dyn FnOnce(&Context) -> Result<Outcome>>;

/// Tells of a lapse in protection, unless the command has just done so itself.
fn warn_of_lapse(context: &Context, has_spoken: bool) {
    let Some(lapse) = lapse::all(context).into_iter().next() else { return };
    if !(has_spoken && ["damage", "unaccounted"].contains(&lapse.kind)) {
        note!("{} {}", console::style("warning:").yellow().bold().for_stderr(), lapse::line(&lapse));
    }
}

impl Arguments {
    pub fn run(self) -> Result<Outcome> {
        let is_sync = matches!(self.command, Some(Command::Sync));
        let context = || {
            logging::for_command();
            if is_sync { Context::for_capture(&self.global) } else { Context::resolve(&self.global) }
        };
        let Some(command) = self.command else { return welcome::run(&context()?) };
        let tells_of_damage =
            matches!(command, Command::Sync | Command::Verify(_) | Command::Compact | Command::Reindex);
        let takes_in = matches!(
            command,
            Command::Sync | Command::Install(_) | Command::Import(_) | Command::Pull(_) | Command::Restore(_)
        );
        let run: Work = match command {
            Command::Status(command) => return command.run(&context()?.knowing_excluded_kin()),
            Command::Connect(command) if command.note => {
                return Ok(command.print_note(&self.global));
            }
            Command::Run(command) => return command.run(&self.global),
            Command::Completions(command) => return command.run(),
            Command::Manuals(command) => return command.run(),
            Command::Serve(command) => {
                warn_of_lapse(&context()?, false);
                return command.run(&self.global);
            }
            Command::Install(command) => Box::new(|context| command.run(context)),
            Command::List(command) => Box::new(|context| command.run(context)),
            Command::Restore(command) => Box::new(|context| command.run(context)),
            Command::Search(command) => Box::new(|context| command.run(context)),
            Command::Show(command) => Box::new(|context| command.run(context)),
            Command::Brief(command) => Box::new(|context| command.run(context)),
            Command::Note(command) => Box::new(|context| command.run(context)),
            Command::Why(command) => Box::new(|context| command.run(context)),
            Command::Connect(command) => Box::new(|context| command.run(context)),
            Command::Distill(command) => Box::new(|context| command.run(context)),
            Command::Handoff(command) => Box::new(|context| command.run(context)),
            Command::Mcp(command) => Box::new(|context| command.run(context)),
            Command::Trace(command) => Box::new(|context| command.run(context)),
            Command::Compare(command) => Box::new(|context| command.run(context)),
            Command::Stats(command) => Box::new(|context| command.run(context)),
            Command::Export(command) => Box::new(|context| command.run(context)),
            Command::Versions(command) => Box::new(|context| command.run(context)),
            Command::Cat(command) => Box::new(|context| command.run(context)),
            Command::Sync => Box::new(sync::run),
            Command::Remote(command) => Box::new(|context| command.run(context)),
            Command::Push(command) => Box::new(|context| command.run(context)),
            Command::Pull(command) => Box::new(|context| command.run(context)),
            Command::Import(command) => Box::new(|context| command.run(context)),
            Command::Verify(command) => Box::new(|context| command.run(context)),
            Command::Compact => Box::new(compact::run),
            Command::Reindex => Box::new(reindex::run),
            Command::Forget(command) => Box::new(|context| command.run(context)),
            Command::Uninstall(command) => Box::new(|context| command.run(context)),
        };
        let context = if takes_in { context()?.knowing_excluded_kin() } else { context()? };
        let result = run(&context);
        // The warning comes last, where it is seen, and so that it is not about what the command has put right.
        warn_of_lapse(&context, tells_of_damage && matches!(result, Ok(Outcome::NeedsAttention)));
        result
    }
}
