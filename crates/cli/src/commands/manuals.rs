use std::path::PathBuf;

use anyhow::{Context, Result};

use crate::Outcome;

#[derive(Debug, clap::Args)]
pub struct Manuals {
    /// The folder, such as ~/.local/share/man/man1
    folder: PathBuf,
}

impl Manuals {
    pub fn run(self) -> Result<Outcome> {
        std::fs::create_dir_all(&self.folder)
            .and_then(|()| clap_mangen::generate_to(super::help::command(), &self.folder))
            .with_context(|| format!("cannot write the man pages in {}", self.folder.display()))?;
        Ok(Outcome::Done)
    }
}
