//! `xscriptd connect`

mod plugin;
pub mod start_note;

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use xscript_agents::{Agent, Connecting, Plugins, Removal};
use xscript_process::Exec;

use self::plugin::{PLUGIN, SOURCE};
use super::restore::resume::on_path;
use crate::Outcome;
use crate::context::Context;
use crate::output::{note, say, text};

const PATIENCE: Duration = Duration::from_secs(60);

#[derive(Debug, clap::Args)]
pub struct Connect {
    #[arg(help = format!("The agent: {}", connectable()))]
    agent: Agent,
    /// Undo it
    #[arg(long)]
    remove: bool,
    /// Print the note that a session in this folder starts with
    #[arg(long, conflicts_with = "remove")]
    pub note: bool,
}

fn connectable() -> String {
    let agents = Agent::descriptions().filter(|agent| agent.connecting.is_some());
    agents.map(|agent| agent.name).collect::<Vec<_>>().join(", ")
}

struct Client(PathBuf);

impl Client {
    fn run(&self, arguments: &[&str], more: &[&str]) -> Result<()> {
        let line = || format!("`{} {}` failed", self.0.display(), arguments.join(" "));
        let command = Exec::cmd(&self.0).args(arguments).args(more);
        let finished = xscript_process::run(command, "", PATIENCE).with_context(line)?;
        if !finished.status.success() {
            let said =
                finished.stderr.lines().chain(finished.stdout.lines()).find(|line| !line.trim().is_empty());
            bail!("{}: {}; check that the client is up to date", line(), said.unwrap_or_default().trim());
        }
        Ok(())
    }

    fn add_server(&self, connecting: Connecting, command: &[&str]) -> Result<()> {
        let mut result = Ok(());
        for arguments in connecting.add_server {
            result = self.run(arguments, command);
            if result.is_ok() {
                break;
            }
        }
        result
    }

    /// Each step fails if there is nothing to remove. Returns whether any did not.
    fn disconnect(&self, connecting: Connecting) -> bool {
        let mut steps = Vec::new();
        if let Removal::Command(arguments) = connecting.remove_server {
            steps.push(self.run(arguments, &[]));
        }
        if let Some(Plugins { uninstall, remove_source, .. }) = connecting.plugins {
            steps.extend([self.run(uninstall, &[PLUGIN]), self.run(remove_source, &[SOURCE])]);
        }
        steps.iter().any(Result::is_ok)
    }
}

/// The words that run this program on this archive. A client passes on few of the shell's variables.
fn own_command(context: &Context) -> Result<Vec<String>> {
    let word = |path: &Path| {
        path.to_str().map(str::to_owned).with_context(|| format!("cannot use {path:?}: it is not UTF-8"))
    };
    let program = xscript_setup::program::settle(&context.home)?;
    let mut words = vec![word(&program.path)?, "--archive".into(), word(&context.settings.archive)?];
    if xscript_setup::config::is_edited(&context.config_path) {
        words.extend(["--config".into(), word(&context.config_path)?]);
    }
    Ok(words)
}

impl Connect {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        let agent = self.agent;
        let about = agent.description();
        let Some(connecting) = about.connecting else {
            bail!(
                "cannot connect {}: it has no command that adds an MCP server; use one of {}",
                about.title,
                connectable()
            );
        };
        let program = on_path(about.program).with_context(|| {
            format!("cannot connect {}: `{}` is not on PATH; install it first", about.title, about.program)
        })?;
        let client = Client(program);
        let folder = context.connections().join(about.name);
        // A client refuses to add what it has, and what it has may name another archive.
        let was_connected = client.disconnect(connecting);
        if folder.exists() {
            std::fs::remove_dir_all(&folder)
                .with_context(|| format!("cannot remove {}", folder.display()))?;
            _ = std::fs::remove_dir(context.connections());
        }
        if let (true, Removal::ByHand(step)) = (self.remove, connecting.remove_server) {
            note!("{} has no command that removes an MCP server: {step}.", about.title);
            return Ok(Outcome::NeedsAttention);
        }
        if self.remove {
            say!(
                "{} {}.",
                about.title,
                if was_connected { "is no longer connected" } else { "was not connected" }
            )?;
            return Ok(Outcome::Done);
        }

        let own = own_command(context)?;
        let own: Vec<&str> = own.iter().map(String::as_str).collect();
        client.add_server(connecting, &[&own[..], &["mcp"]].concat())?;
        say!("{} can now read the archive, through the MCP server xscriptd.", about.title)?;
        if let Some(plugins) = connecting.plugins {
            plugin::write(&folder, &[&own[..], &["connect", about.name, "--note"]].concat())?;
            let added = client.run(plugins.add_source, &[&folder.to_string_lossy()]);
            if let Err(error) = added.and_then(|()| client.run(plugins.install, &[PLUGIN])) {
                note!(
                    "There will be no note at the start of a session: {}",
                    text::line(&format!("{error:#}"))
                );
                return Ok(Outcome::NeedsAttention);
            }
            say!(
                "Each new session starts with a short note on its project. See it:  xscriptd connect {agent} --note"
            )?;
            plugins.consent.iter().try_for_each(|consent| say!("{consent}"))?;
        }
        say!("What it reads goes to its model's provider. Undo this:  xscriptd connect {agent} --remove")?;
        Ok(Outcome::Done)
    }
}
