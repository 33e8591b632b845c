//! Sends long output through the person's pager.

use std::io::{self, BufWriter, IsTerminal, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

/// Runs `print`, into a pager if one is `wanted`, stdout is a terminal, and there is one.
pub fn page<T>(wanted: bool, print: impl FnOnce(&mut dyn Write) -> anyhow::Result<T>) -> anyhow::Result<T> {
    let mut command = Command::new("less");
    if let Some(pager) = std::env::var_os("PAGER") {
        command = Command::new("/bin/sh");
        command.arg("-c").arg(if pager.is_empty() { "cat".into() } else { pager });
    }
    // Keep the colours, and do not page what fits on one screen.
    command.env(
        "LESS",
        std::env::var_os("LESS").map_or("FRX".into(), |mut options| {
            options.push(" -R");
            options
        }),
    );
    let mut pager =
        (wanted && io::stdout().is_terminal()).then(|| command.stdin(Stdio::piped()).spawn().ok()).flatten();
    if pager.is_some() {
        // Ctrl-C is for the pager, which would otherwise be left behind on the terminal.
        signal_hook::flag::register(signal_hook::consts::SIGINT, Arc::new(AtomicBool::new(false)))?;
    }
    let output: Box<dyn Write> = match pager.as_mut().and_then(|pager| pager.stdin.take()) {
        Some(input) => Box::new(input),
        None => Box::new(io::stdout().lock()),
    };
    let mut output = BufWriter::new(output);
    let printed = print(&mut output).and_then(|value| Ok(output.flush().map(|()| value)?));
    drop(output);
    let ended = pager.map(|mut pager| pager.wait()).transpose()?;
    // These are the shell's statuses for a command that it cannot run.
    let has_started = !matches!(ended.and_then(|status| status.code()), Some(126 | 127));
    anyhow::ensure!(has_started, "cannot run the pager; correct PAGER, or pass --no-pager");
    printed
}
