//! Finding a repository, and running `git` in it.

use std::path::{Path, PathBuf};
use std::time::Duration;

use xscript_process::{Exec, Finished, MOST_CAPTURED};

const PATIENCE: Duration = Duration::from_secs(30);

/// `git` could not be run, or failed.
#[derive(Debug, thiserror::Error)]
#[error("cannot read the repository at {}: {cause}", top.display())]
pub struct Error {
    top: PathBuf,
    cause: String,
}

/// A working tree.
#[derive(Clone, Debug)]
pub struct Repository {
    top: PathBuf,
}

impl Repository {
    /// The one that an absolute path is in. A repository of dotfiles does not make the whole home one project.
    pub fn around(path: &Path) -> Option<Repository> {
        let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
        let mut folders = path.ancestors().take_while(|folder| Some(*folder) != home.as_deref());
        folders.find_map(Repository::at)
    }

    /// The one whose top is this very folder.
    pub fn at(folder: &Path) -> Option<Repository> {
        folder.join(".git").exists().then(|| Repository { top: folder.to_owned() })
    }

    /// Its top folder.
    pub fn top(&self) -> &Path {
        &self.top
    }

    /// What a command prints, which is cut at [`MOST_CAPTURED`]. No command here may read the working tree's files,
    /// because git would put them through the repository's filters.
    pub(crate) fn git(&self, arguments: &[&str]) -> Result<String, Error> {
        let settings =
            ["core.fsmonitor=false", "core.quotePath=false", "log.showSignature=false", "color.ui=false"];
        let command = Exec::cmd("git")
            .cwd(&self.top)
            .args(["--no-pager", "--no-optional-locks"])
            .args(settings.into_iter().flat_map(|setting| ["-c", setting]))
            .args(arguments)
            // A partial clone would fetch what it lacks, with the commands that its configuration names.
            .env("GIT_NO_LAZY_FETCH", "1")
            .env("GIT_ALLOW_PROTOCOL", "none")
            .env("LC_ALL", "C")
            // A hook's variables would make git answer for the hook's repository.
            .env_remove("GIT_DIR")
            .env_remove("GIT_COMMON_DIR")
            .env_remove("GIT_WORK_TREE");
        let failed = |cause| Error { top: self.top.clone(), cause };
        let Finished { status, stdout, stderr } = xscript_process::capture(command, PATIENCE)
            .map_err(|cause| failed(format!("{cause}; check that git is installed")))?;
        match status.success() || stdout.len() + stderr.len() >= MOST_CAPTURED {
            true => Ok(stdout),
            false => Err(failed(stderr.lines().next().unwrap_or("git failed").to_owned())),
        }
    }

    /// Its own top folder, and those of the other worktrees.
    pub fn worktrees(&self) -> Vec<String> {
        let mut worktrees = self.listed_worktrees().unwrap_or_default();
        worktrees.push(self.top.to_string_lossy().into_owned());
        worktrees
    }

    /// The worktrees as git lists them, the main one first.
    pub fn listed_worktrees(&self) -> Result<Vec<String>, Error> {
        let listing = self.git(&["worktree", "list", "--porcelain"])?;
        Ok(listing.lines().filter_map(|line| line.strip_prefix("worktree ")).map(str::to_owned).collect())
    }

    /// The addresses of its remotes, with any credentials still in them.
    pub fn remotes(&self) -> Vec<String> {
        self.remote_settings().into_iter().map(|(_, url)| url).collect()
    }

    /// Those that stand for this project, and not for one that it was forked from: `origin`, or else all but `upstream`.
    pub fn own_remotes(&self) -> Vec<String> {
        let mut remotes = self.remote_settings();
        if remotes.iter().any(|(setting, _)| setting == "remote.origin.url") {
            remotes.retain(|(setting, _)| setting == "remote.origin.url");
        }
        remotes
            .into_iter()
            .filter(|(setting, _)| setting != "remote.upstream.url")
            .map(|(_, url)| url)
            .collect()
    }

    fn remote_settings(&self) -> Vec<(String, String)> {
        let settings = self.git(&["config", "--get-regexp", r"^remote\..*\.url$"]).unwrap_or_default();
        let pairs = settings.lines().filter_map(|line| line.split_once(' '));
        pairs.map(|(setting, url)| (setting.to_owned(), url.to_owned())).collect()
    }

    /// The whole hash of the commit that `name` means; `None` if there is none.
    pub fn commit_called(&self, name: &str) -> Option<String> {
        let wanted = format!("{name}^{{commit}}");
        let hash = self.git(&["rev-parse", "--verify", "--quiet", "--end-of-options", &wanted]).ok()?;
        Some(hash.trim().to_owned())
    }

    /// The text of a file in the last commit.
    pub fn committed_text(&self, path: &str) -> Option<String> {
        self.git(&["cat-file", "blob", &format!("HEAD:{path}")]).ok()
    }

    /// Whether git is told to ignore this path.
    pub fn ignores(&self, path: &str) -> bool {
        self.git(&["check-ignore", "--quiet", "--no-index", "--", path]).is_ok()
    }
}
