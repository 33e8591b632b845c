//! The `xscriptd` command. Flags in, text out: this is the only crate that sees the terminal.

mod access;
mod commands;
mod context;
mod conversations;
mod filters;
mod logging;
mod outcome;
mod output;
mod reader;
mod remotes;

use std::io;
use std::process::ExitCode;

use crate::outcome::Outcome;
use crate::output::{note, text};

/// glibc keeps what a large job has freed, tens of megabytes for each thread, and the daemon would idle with that for
/// weeks. jemalloc gives it back, and serves SQLite and zstd too. `.cargo/config.toml` tunes it.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

fn main() -> ExitCode {
    match commands::help::parse().run() {
        Ok(Outcome::Done) => ExitCode::SUCCESS,
        Ok(Outcome::Failed) => ExitCode::FAILURE,
        Ok(Outcome::NeedsAttention) => ExitCode::from(3),
        Err(error)
            if error
                .downcast_ref::<io::Error>()
                .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe) =>
        {
            ExitCode::SUCCESS
        }
        Err(error) => {
            let label = console::style("error:").red().bold().for_stderr();
            note!("{label} {}", text::block(&format!("{error:#}")));
            if let Some(error) = error.downcast_ref() {
                output::sessions::print_candidates(error);
            }
            ExitCode::FAILURE
        }
    }
}
