//! Runs a command to its end, or else ends it and all that it started.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use rustix::process::{Pid, Signal, kill_process_group};
use tokio::signal::unix::{SignalKind, signal};

const POLL: Duration = Duration::from_millis(20);
const MOST_STDOUT: u64 = 1 << 20;
/// Room for a prompt that is echoed.
const MOST_STDERR: u64 = 64 << 20;

pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

#[derive(Debug)]
pub struct Interrupted;

impl fmt::Display for Interrupted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("interrupted; the model was stopped")
    }
}

impl std::error::Error for Interrupted {}

/// A child that leads a process group.
struct Group(Child);

impl Drop for Group {
    fn drop(&mut self) {
        // Once the child is reaped, its id may be another's.
        if matches!(self.0.try_wait(), Ok(None)) {
            _ = kill_process_group(Pid::from_child(&self.0), Signal::KILL);
            _ = self.0.wait();
        }
    }
}

/// Nameless files, unlike pipes, cannot fill up or be held open by what the command leaves behind.
fn streams(command: &mut Command, input: &str) -> io::Result<(File, File)> {
    let (mut stdin, stdout, stderr) = (tempfile::tempfile()?, tempfile::tempfile()?, tempfile::tempfile()?);
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    Ok((stdout, stderr))
}

fn end_of(mut file: &File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MOST_STDOUT)))?;
    file.take(MOST_STDOUT).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

pub fn run(command: &mut Command, input: &str, timeout: Duration) -> Result<Finished> {
    let (stdout, stderr) = streams(command, input).context("cannot write a temporary file; check TMPDIR")?;
    tokio::runtime::Builder::new_current_thread().enable_all().build()?.block_on(async {
        // In a group of its own, the child no longer gets the terminal's signals.
        let mut interrupt = signal(SignalKind::interrupt())?;
        let (mut terminate, mut hangup) = (signal(SignalKind::terminate())?, signal(SignalKind::hangup())?);
        let spawned = command.process_group(0).spawn();
        let program = command.get_program().display();
        let mut group =
            Group(spawned.with_context(|| format!("cannot run {program} (check PATH and config.toml)"))?);
        let started = Instant::now();
        loop {
            let status = group.0.try_wait()?;
            ensure!(
                stdout.metadata()?.len() <= MOST_STDOUT && stderr.metadata()?.len() <= MOST_STDERR,
                "it printed far more than a brief"
            );
            if let Some(status) = status {
                return Ok(Finished { status, stdout: end_of(&stdout)?, stderr: end_of(&stderr)? });
            }
            ensure!(
                started.elapsed() < timeout,
                "it gave no answer in {} s; --timeout allows more",
                timeout.as_secs()
            );
            tokio::select! {
                () = tokio::time::sleep(POLL) => {}
                _ = interrupt.recv() => bail!(Interrupted),
                _ = terminate.recv() => bail!(Interrupted),
                _ = hangup.recv() => bail!(Interrupted),
            }
        }
    })
}
