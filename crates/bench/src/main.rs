//! Measures xscriptd. `docs/performance.md` has the figures.

mod baseline;
mod key;
mod score;

use std::path::PathBuf;

use clap::Parser;

#[derive(Parser)]
#[command(about = "Measures xscriptd")]
enum Command {
    /// Score the distillate, the brief and search against answer keys, beside trivial baselines
    Score {
        /// A home folder with the transcripts. It is only read
        home: PathBuf,
        /// A folder with one JSON key for each transcript
        keys: PathBuf,
    },
}

fn main() -> anyhow::Result<()> {
    let Command::Score { home, keys } = Command::parse();
    score::run(&std::path::absolute(home)?, &key::read_all(&keys)?)
}
