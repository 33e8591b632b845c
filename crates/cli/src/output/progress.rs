//! A progress bar on stderr, shown only on a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use xscript_archive::{Monitor, Task};

const TEMPLATE: &str =
    "{msg:10} {wide_bar:.cyan/dim} {decimal_bytes:>10} / {decimal_total_bytes}  {eta:>3} left";

pub struct Progress {
    bar: ProgressBar,
    is_reassuring: bool,
}

impl Progress {
    /// For work whose length is not known.
    pub fn spinner(message: &'static str) -> Progress {
        let spinner = ProgressBar::new_spinner().with_message(message);
        spinner.enable_steady_tick(Duration::from_millis(200));
        Progress { bar: spinner, is_reassuring: false }
    }

    /// For a first import, whose indexing nobody need wait for.
    pub fn reassuring(mut self) -> Progress {
        self.is_reassuring = true;
        self
    }

    pub fn new() -> Progress {
        let style = ProgressStyle::with_template(TEMPLATE).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr());
        Progress { bar: bar.with_style(style.progress_chars("━╸─")), is_reassuring: false }
    }
}

impl Monitor for Progress {
    fn begin(&self, task: Task, bytes: u64) {
        self.bar.set_length(bytes);
        self.bar.reset();
        self.bar.set_message(match task {
            Task::Archiving => "Archiving",
            Task::Indexing => "Indexing",
            Task::Verifying => "Verifying",
            Task::Compacting => "Compacting",
            Task::Restoring => "Restoring",
            Task::Pushing => "Pushing",
            Task::Pulling => "Pulling",
        });
        self.bar.enable_steady_tick(Duration::from_millis(200));
    }

    fn advance(&self, bytes: u64) {
        self.bar.inc(bytes);
    }

    fn all_durable(&self) {
        if self.is_reassuring {
            _ = self.bar.suspend(|| super::say!("Every transcript that was found is now safe on disk."));
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
