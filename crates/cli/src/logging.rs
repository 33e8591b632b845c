//! Where log messages go. They hold paths and counts, never transcript text.

use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::PathBuf;
use std::sync::Mutex;

use tracing::Level;

const LARGEST_LOG: u64 = 2 << 20;

/// A log file that keeps one older file beside it. launchd rotates nothing.
struct CappedFile(PathBuf);

impl Write for CappedFile {
    fn write(&mut self, message: &[u8]) -> io::Result<usize> {
        if self.0.metadata().is_ok_and(|metadata| metadata.len() > LARGEST_LOG) {
            fs::rename(&self.0, self.0.with_added_extension("old"))?;
        }
        File::options().append(true).create(true).mode(0o600).open(&self.0)?.write(message)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Warnings only, and bare, for a command that a person is watching.
pub fn for_command() {
    let format = tracing_subscriber::fmt()
        .without_time()
        .with_target(false)
        .with_level(false)
        .log_internal_errors(false);
    _ = format.with_max_level(Level::WARN).with_writer(io::stderr).try_init();
}

/// Timed messages, to stderr or a file. `XSCRIPTD_LOG=debug` adds each capture.
pub fn for_daemon(file: Option<PathBuf>) {
    let level =
        std::env::var("XSCRIPTD_LOG").ok().and_then(|level| level.parse().ok()).unwrap_or(Level::INFO);
    let format =
        tracing_subscriber::fmt().with_target(false).with_max_level(level).log_internal_errors(false);
    _ = match file {
        Some(path) => format.with_writer(Mutex::new(CappedFile(path))).try_init(),
        None => format.with_writer(io::stderr).try_init(),
    };
}
