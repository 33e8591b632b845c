//! Measures xscriptd. `docs/performance.md` has the figures.

mod score;
mod speed;

use std::path::PathBuf;

use clap::Parser;

#[derive(Parser)]
#[command(about = "Measures xscriptd")]
enum Command {
    /// Time xscriptd beside restic, tar, ripgrep and find, which must be on the PATH. Needs Linux
    Speed(speed::Speed),
    /// Score the distillate and search against answer keys, beside trivial baselines
    Score {
        /// A home folder with the transcripts. It is only read
        home: PathBuf,
        /// A folder with one JSON key for each transcript
        keys: PathBuf,
    },
    /// Score `why` on commits whose sessions are known
    Why {
        /// A home folder with the transcripts. It is only read
        home: PathBuf,
        /// A clone with the commits
        repository: PathBuf,
        /// A table with a heading, and on each line a hash, a tab and the ids of its sessions
        key: PathBuf,
    },
}

fn main() -> anyhow::Result<()> {
    match Command::parse() {
        Command::Speed(speed) => speed.run(),
        Command::Score { home, keys } => score::run(&home, &keys),
        Command::Why { home, repository, key } => score::history::run(&home, &repository, &key),
    }
}
