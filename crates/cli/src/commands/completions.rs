use std::io::Write;

use anyhow::Result;
use clap::CommandFactory;

use crate::Outcome;

#[derive(Debug, clap::Args)]
pub struct Completions {
    /// The shell
    shell: clap_complete::Shell,
}

impl Completions {
    pub fn run(self) -> Result<Outcome> {
        // The generator panics if its output fails, as a closed pipe would make it.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut super::Arguments::command(), "xscriptd", &mut script);
        std::io::stdout().write_all(&script)?;
        Ok(Outcome::Done)
    }
}
