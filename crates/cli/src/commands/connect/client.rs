//! An agent's program, which alone writes its settings.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result, bail};
use xscript_agents::{Connecting, Plugins, Removal, Showing};
use xscript_process::Exec;

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Client {
    pub program: PathBuf,
    /// The plugin's. Commands run there, since a client reads the settings of the folder that it is run in, and
    /// Gemini CLI goes on to trust the one in which it is given an extension.
    pub folder: PathBuf,
    pub config_home: PathBuf,
    pub connecting: Connecting,
}

impl Client {
    /// Returns all that it printed.
    fn run(&self, arguments: &[&str], more: &[&str]) -> Result<String> {
        let line = || format!("`{} {}` failed", self.program.display(), arguments.join(" "));
        let command =
            Exec::cmd(&self.program).args(arguments).args(more).cwd(&self.folder).env("PWD", &self.folder);
        let finished = xscript_process::run(command, "", PATIENCE).with_context(line)?;
        let said = format!("{}\n{}", finished.stderr, finished.stdout);
        if !finished.status.success() {
            // Warnings can come before the cause, and advice after it.
            let words = xscript_agents::start_on_one_line(&said, 600, "…");
            bail!("{}: {words}; mend that, and run this again", line());
        }
        Ok(said)
    }

    /// What it says of the server, if it has that.
    pub fn server(&self) -> Option<String> {
        let said = match self.connecting.show_server {
            Showing::Command(arguments) => self.run(arguments, &[]).ok()?,
            Showing::Files(files) => {
                let read = |file: &&str| std::fs::read_to_string(self.config_home.join(file)).ok();
                let texts: String = files.iter().filter_map(read).collect();
                texts.replace(['"', ','], " ").split_whitespace().collect::<Vec<_>>().join(" ")
            }
        };
        said.contains("xscriptd").then_some(said)
    }

    pub fn add_server(&self, command: &[&str]) -> Result<()> {
        let mut result = Ok(());
        for arguments in self.connecting.add_server {
            result = self.run(arguments, command).map(drop);
            if result.is_ok() {
                break;
            }
        }
        result
    }

    pub fn remove_server(&self) -> Result<()> {
        if let Removal::Command(arguments) = self.connecting.remove_server {
            self.run(arguments, &[])?;
        }
        Ok(())
    }

    pub fn install_plugin(&self, plugins: Plugins) -> Result<()> {
        self.run(plugins.add_source, &[&self.folder.to_string_lossy()])?;
        plugins.install.iter().try_for_each(|install| self.run(install, &[]).map(drop))
    }

    /// A step may fail because there is nothing to remove.
    pub fn uninstall_plugin(&self) {
        for arguments in self.connecting.plugins.iter().flat_map(|plugins| plugins.uninstall) {
            _ = self.run(arguments, &[]);
        }
    }
}
