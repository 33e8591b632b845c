//! A progress bar on stderr, shown only on a terminal.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use xscript_archive::{Monitor, Task};

const TEMPLATE: &str =
    "{msg:10} {wide_bar:.cyan/dim} {decimal_bytes:>10} / {decimal_total_bytes}  {eta:>3} left";

pub struct Progress(ProgressBar);

impl Progress {
    /// For work whose length is not known.
    pub fn spinner(message: &'static str) -> Progress {
        let spinner = ProgressBar::new_spinner().with_message(message);
        spinner.enable_steady_tick(Duration::from_millis(200));
        Progress(spinner)
    }

    /// Takes the bar off the screen while `print` runs.
    pub fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        self.0.suspend(print)
    }

    pub fn new() -> Progress {
        let style = ProgressStyle::with_template(TEMPLATE).unwrap_or_else(|_| ProgressStyle::default_bar());
        Progress(
            ProgressBar::with_draw_target(None, ProgressDrawTarget::stderr())
                .with_style(style.progress_chars("━╸─")),
        )
    }
}

impl Monitor for Progress {
    fn begin(&self, task: Task, bytes: u64) {
        self.0.set_length(bytes);
        self.0.reset();
        self.0.set_message(match task {
            Task::Archiving => "Archiving",
            Task::Indexing => "Indexing",
            Task::Verifying => "Verifying",
            Task::Compacting => "Compacting",
            Task::Restoring => "Restoring",
            Task::Pushing => "Pushing",
            Task::Pulling => "Pulling",
        });
        self.0.enable_steady_tick(Duration::from_millis(200));
    }

    fn advance(&self, bytes: u64) {
        self.0.inc(bytes);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.0.finish_and_clear();
    }
}
