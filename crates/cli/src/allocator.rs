//! Makes glibc give large buffers back.
//!
//! By default it raises its thresholds after the first large `free`, and then keeps tens of megabytes for each
//! thread for good. The thresholds can be fixed only through unsafe code or at the start of a process.

use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

const TUNING: [(&str, &str); 3] =
    [("MALLOC_MMAP_THRESHOLD_", "1500000"), ("MALLOC_TRIM_THRESHOLD_", "1500000"), ("MALLOC_ARENA_MAX", "2")];

/// Starts this process again with the thresholds fixed. Returns if they are already, or if that fails.
pub fn restart_frugal() {
    if !cfg!(target_env = "gnu") || std::env::var_os(TUNING[0].0).is_some() {
        return;
    }
    if let Ok(program) = std::env::current_exe() {
        _ = again(&program).exec();
    }
}

/// The command that this process was started with.
pub fn again(program: &Path) -> Command {
    let (mut command, mut arguments) = (Command::new(program), std::env::args_os());
    command.arg0(arguments.next().unwrap_or_default()).args(arguments).envs(TUNING);
    command
}
