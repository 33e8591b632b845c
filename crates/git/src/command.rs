//! The one place where `git` is run in a repository, so that its answers do not depend on how it is set up.

use std::time::Duration;

use xscript_process::{Exec, Finished};

use crate::error::Cause;
use crate::{Error, Repository, program};

const PATIENCE: Duration = Duration::from_secs(30);
const SETTINGS: [&str; 9] = [
    // These would run a program: a monitor, gpg, and the drivers of a merge that is made again.
    "core.fsmonitor=false",
    "log.showSignature=false",
    "log.diffMerges=first-parent",
    // These would change what is printed.
    "core.quotePath=false",
    "color.ui=false",
    "color.diff=false",
    "diff.algorithm=myers",
    "diff.orderFile=/dev/null",
    "i18n.logOutputEncoding=UTF-8",
];

/// Those that say where git and the person's settings are. Others, such as a hook's, would point it at another
/// repository or change what it prints.
fn is_passed_on(variable: &str) -> bool {
    !variable.starts_with("GIT_") || variable.starts_with("GIT_CONFIG_") || variable == "GIT_EXEC_PATH"
}

/// The line that says why, which warnings may come before and advice after.
fn complaint(stderr: &str) -> Option<&str> {
    stderr.lines().find_map(|line| line.strip_prefix("fatal: ").or(line.strip_prefix("error: ")))
}

impl Repository {
    pub(crate) fn error(&self, cause: Cause) -> Error {
        Error { top: self.top().to_owned(), cause }
    }

    /// No command may read the working tree's files, because git would put them through the repository's filters.
    fn run(&self, arguments: &[&str]) -> Result<Finished, Error> {
        let git = program::find().map_err(|cause| self.error(cause))?;
        let variables = std::env::vars_os().filter(|(name, _)| is_passed_on(&name.to_string_lossy()));
        let command = Exec::cmd(git)
            .cwd(self.top())
            .args(["--no-pager", "--no-optional-locks"])
            .args(SETTINGS.into_iter().flat_map(|setting| ["-c", setting]))
            .args(arguments)
            .env_clear()
            .env_extend(variables)
            // If its own `.git` is broken, git would answer for a repository above it.
            .env("GIT_CEILING_DIRECTORIES", self.top().parent().unwrap_or(self.top()))
            // A partial clone would fetch what it lacks, with the commands that its configuration names.
            .env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_ALLOW_PROTOCOL", "none")
            .env("LC_ALL", "C");
        xscript_process::capture(command, PATIENCE)
            .map_err(|cause| self.error(Cause::Failed(cause.to_string())))
    }

    /// Versions of git word a missing object differently, so the settings tell whether one is to be expected.
    fn is_partial(&self) -> bool {
        let promisors = r"^(remote\..*\.promisor|extensions\.partialclone)$";
        self.run(&["config", "--get-regexp", promisors]).is_ok_and(|found| found.status.success())
    }

    fn checked(&self, finished: Finished) -> Result<Finished, Error> {
        if finished.status.success() || finished.is_cut {
            return Ok(finished);
        }
        let Finished { status, stderr, .. } = finished;
        let said = complaint(&stderr).or(stderr.lines().next()).map_or(status.to_string(), str::to_owned);
        let cause = if stderr.contains("safe.directory") {
            Cause::AnotherOwner
        } else if let Some(version) = program::find().ok().and_then(program::outdated_version) {
            Cause::TooOld(version)
        } else if self.is_partial() {
            Cause::Partial(said)
        } else {
            Cause::Failed(said)
        };
        Err(self.error(cause))
    }

    fn whole(&self, output: Finished) -> Result<String, Error> {
        if output.is_cut { Err(self.error(Cause::TooLarge)) } else { Ok(output.stdout) }
    }

    /// What a command prints, or the start of that.
    pub(crate) fn start_of(&self, arguments: &[&str]) -> Result<Finished, Error> {
        self.checked(self.run(arguments)?)
    }

    pub(crate) fn git(&self, arguments: &[&str]) -> Result<String, Error> {
        self.whole(self.start_of(arguments)?)
    }

    /// For a command that exits with 1, and no complaint, to say that there is no such thing.
    pub(crate) fn look_up(&self, arguments: &[&str]) -> Result<Option<String>, Error> {
        let finished = self.run(arguments)?;
        if finished.status.code() == Some(1) && complaint(&finished.stderr).is_none() {
            return Ok(None);
        }
        self.whole(self.checked(finished)?).map(Some)
    }
}
