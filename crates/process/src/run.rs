//! Runs a command to its end while a person waits.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::Duration;

use signal_hook::consts::{SIGHUP, SIGINT, SIGKILL, SIGTERM};
use signal_hook::flag;
use subprocess::{Exec, Redirection};

use crate::child::Child;

const MOST_CAPTURED: usize = 32 << 20;
const POLL: Duration = Duration::from_millis(20);
const MOST_STDOUT: u64 = 1 << 20;
/// Room for an input that is echoed.
const MOST_STDERR: u64 = 64 << 20;

pub struct Finished {
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
    /// Whether [`capture`] killed it for printing too much.
    pub is_cut: bool,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use a temporary file; check TMPDIR: {0}")]
    Files(#[from] io::Error),
    #[error("{0}")]
    Start(io::Error),
    #[error("it gave no answer in {} s", .0.as_secs())]
    TimedOut(Duration),
    #[error("it printed far more than an answer")]
    Flooded,
    #[error("interrupted")]
    Interrupted,
}

/// In a group of its own a child misses the terminal's signals, so they are caught while one runs.
struct Signals {
    are_fatal: Arc<AtomicBool>,
    has_come: Arc<AtomicBool>,
    running: Mutex<usize>,
}

impl Signals {
    fn count_children(&self, change: fn(usize) -> usize) {
        let mut running = self.running.lock().unwrap_or_else(PoisonError::into_inner);
        *running = change(*running);
        self.are_fatal.store(*running == 0, Ordering::SeqCst);
    }
}

static SIGNALS: LazyLock<Signals> = LazyLock::new(|| {
    let signals = Signals { are_fatal: Arc::default(), has_come: Arc::default(), running: Mutex::default() };
    for signal in [SIGINT, SIGTERM, SIGHUP] {
        // These fail only for a signal that cannot be caught.
        _ = flag::register_conditional_default(signal, signals.are_fatal.clone());
        _ = flag::register(signal, signals.has_come.clone());
    }
    signals
});

fn end_of(mut file: &File) -> io::Result<String> {
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(MOST_STDOUT)))?;
    file.take(MOST_STDOUT).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// Runs `command` on `input`, and kills its group after `limit` or on an interrupt.
///
/// Afterwards an interrupt ends this process, so one that handles signals itself, as the daemon does, uses [`Child`].
pub fn run(command: Exec, input: &str, limit: Duration) -> Result<Finished, Error> {
    SIGNALS.count_children(|running| running + 1);
    let finished = supervise(command, input, limit);
    SIGNALS.count_children(|running| running - 1);
    if SIGNALS.has_come.load(Ordering::SeqCst) { Err(Error::Interrupted) } else { finished }
}

/// For a program that starts no others. It needs no temporary folder, which may be what is wrong.
///
/// One that prints more than 32 MiB is killed, and what it printed until then is kept.
pub fn capture(command: Exec, limit: Duration) -> io::Result<Finished> {
    let command = command.stdin(Redirection::Null).stdout(Redirection::Pipe).stderr(Redirection::Pipe);
    let mut child = Child::start_in_our_group(command, limit)?;
    let (stdout, stderr) = child.read_output(MOST_CAPTURED)?;
    let is_cut = stdout.len() + stderr.len() >= MOST_CAPTURED;
    let status = if is_cut {
        ExitStatus::from_raw(SIGKILL)
    } else {
        child.wait(limit)?.ok_or(io::ErrorKind::TimedOut)?
    };
    Ok(Finished { status, stdout, stderr, is_cut })
}

fn supervise(command: Exec, input: &str, limit: Duration) -> Result<Finished, Error> {
    // Nameless files, unlike pipes, cannot fill up or be held open by what the command leaves behind.
    let mut stdin = tempfile::tempfile()?;
    let stdout = tempfile::tempfile()?;
    let stderr = tempfile::tempfile()?;
    stdin.write_all(input.as_bytes())?;
    stdin.rewind()?;
    let command = command.stdin(stdin).stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let mut child = Child::start(command, limit).map_err(Error::Start)?;
    while !SIGNALS.has_come.load(Ordering::SeqCst) {
        let status = child.wait(POLL).map_err(Error::Start)?;
        if stdout.metadata()?.len() > MOST_STDOUT || stderr.metadata()?.len() > MOST_STDERR {
            return Err(Error::Flooded);
        }
        if child.has_timed_out {
            return Err(Error::TimedOut(limit));
        }
        if let Some(status) = status {
            return Ok(Finished {
                status,
                stdout: end_of(&stdout)?,
                stderr: end_of(&stderr)?,
                is_cut: false,
            });
        }
    }
    Err(Error::Interrupted)
}
