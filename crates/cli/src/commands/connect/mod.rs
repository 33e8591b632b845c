//! `xscriptd connect`

mod client;
mod plugin;
mod start_note;

use std::path::Path;

use anyhow::{Context as _, Result, bail};
use xscript_agents::{Agent, Removal};

use self::client::Client;
use super::restore::resume::on_path;
use crate::Outcome;
use crate::context::{Context, Global, absolute};
use crate::output::{note, say, text};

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
    /// Print it in the form that the client's hook must have
    #[arg(long, hide = true, requires = "note")]
    hook: bool,
}

fn connectable() -> String {
    let agents = Agent::descriptions().filter(|agent| agent.connecting.is_some());
    agents.map(|agent| agent.name).collect::<Vec<_>>().join(", ")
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
    /// This must not fail, or a client would show an error at the start of every session.
    pub fn print_note(&self, global: &Global) -> Outcome {
        let within = match self.agent.description().connecting.and_then(|it| it.plugins) {
            Some(plugins) if self.hook => plugins.note_within,
            _ => &[],
        };
        start_note::print(global, within);
        Outcome::Done
    }

    pub fn run(self, context: &Context) -> Result<Outcome> {
        let about = self.agent.description();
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
        let folder = context.connections().join(about.name);
        let was_connected = folder.exists();
        std::fs::create_dir_all(&folder).with_context(|| format!("cannot make {}", folder.display()))?;
        let client =
            Client { program: absolute(&program)?, folder, config_home: context.config_home(), connecting };
        let outcome = if self.remove {
            self.disconnect(&client, was_connected)
        } else {
            self.connect(context, &client)
        };
        // The folder is how other commands know that an agent is connected.
        let is_connected = if outcome.is_ok() { !self.remove } else { was_connected };
        if !is_connected {
            std::fs::remove_dir_all(&client.folder)
                .with_context(|| format!("cannot remove {}", client.folder.display()))?;
            _ = std::fs::remove_dir(context.connections());
        }
        outcome
    }

    fn disconnect(&self, client: &Client, was_connected: bool) -> Result<Outcome> {
        let title = self.agent.description().title;
        if let Removal::ByHand(step) = client.connecting.remove_server {
            note!("{title} has no command that removes an MCP server: {step}.");
            return Ok(Outcome::NeedsAttention);
        }
        client.uninstall_plugin();
        let had_server = client.server().is_some();
        let removed = client.remove_server();
        if had_server {
            removed?;
        }
        let state = if had_server || was_connected { "is no longer connected" } else { "was not connected" };
        say!("{title} {state}.")?;
        Ok(Outcome::Done)
    }

    fn connect(&self, context: &Context, client: &Client) -> Result<Outcome> {
        let (agent, title) = (self.agent, self.agent.description().title);
        let own = own_command(context)?;
        let own: Vec<&str> = own.iter().map(String::as_str).collect();
        let server = [&own[..], &["mcp"]].concat();
        // To add it again would lose what the person has added to its entry.
        let shown = client.server();
        if !shown.as_ref().is_some_and(|it| it.contains(server[0]) && it.contains(&server[1..].join(" "))) {
            _ = client.remove_server();
            client.add_server(&server)?;
            if shown.is_some() {
                note!("The entry that {title} had for xscriptd was replaced, with what you added to it.");
            }
        }
        say!("{title} can now read the archive and keep its notes, through the MCP server xscriptd.")?;
        if let Some(plugins) = client.connecting.plugins {
            let mut hook = [&own[..], &["connect", agent.name(), "--note"]].concat();
            // Codex asks again for trust in a hook whose command has changed.
            if !plugins.note_within.is_empty() {
                hook.push("--hook");
            }
            // A client refuses to install what it has.
            client.uninstall_plugin();
            plugin::write(&client.folder, plugins, &hook)?;
            if let Err(error) = client.install_plugin(plugins) {
                let cause = text::line(&format!("{error:#}"));
                note!("There will be no note at the start of a session: {cause}");
                plugins.remedy.iter().for_each(|remedy| note!("{remedy}"));
                return Ok(Outcome::NeedsAttention);
            }
            say!(
                "Each new session starts with a short note on its project. See it:  xscriptd connect {agent} --note"
            )?;
            plugins.caveat.iter().try_for_each(|caveat| say!("{caveat}"))?;
        }
        say!("What it reads goes to its model's provider. Undo this:  xscriptd connect {agent} --remove")?;
        Ok(Outcome::Done)
    }
}
