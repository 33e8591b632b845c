//! Finding a repository, and what it says of itself.

use std::path::{Component, Path, PathBuf};

use crate::Error;
use crate::error::Cause;

#[derive(Clone, Debug)]
pub struct Repository {
    top: PathBuf,
}

/// The addresses of a repository's remotes, with any credentials still in them.
#[derive(Debug, Default)]
pub struct Remotes {
    /// Those that stand for this project, and not for one that it was forked from: `origin`, or else all but `upstream`.
    pub own: Vec<String>,
    pub all: Vec<String>,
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

    /// The bare repository, or the `.git` folder, that a path is in. It can be asked only about commits.
    pub fn bare_around(path: &Path) -> Option<Repository> {
        let is_bare =
            |it: &&Path| it.join("HEAD").is_file() && it.join("objects").is_dir() && it.join("refs").is_dir();
        let mut folders = path.ancestors().take_while(|folder| Repository::at(folder).is_none());
        folders.find(is_bare).map(|top| Repository { top: top.to_owned() })
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    /// Whether it is neither a submodule nor a linked worktree, which have only a file for `.git`.
    pub fn is_main(&self) -> bool {
        self.top.join(".git").is_dir()
    }

    /// Whether `git worktree add` made it.
    pub fn is_linked_worktree(&self) -> bool {
        self.link().trim_end().rsplit('/').nth(1) == Some("worktrees")
    }

    /// The top of its main worktree, where that is known without running git.
    pub fn main_top(&self) -> Option<PathBuf> {
        if self.is_main() {
            return Some(self.top.clone());
        }
        let link = self.link();
        let (main, _) = link.strip_prefix("gitdir: ")?.rsplit_once("/.git/worktrees/")?;
        self.top.join(main).canonicalize().ok()
    }

    /// What `.git` says, if that is a file.
    fn link(&self) -> String {
        let link = self.top.join(".git");
        if link.is_file() { std::fs::read_to_string(link).unwrap_or_default() } else { String::new() }
    }

    /// The worktrees as git lists them, the main one first.
    pub fn listed_worktrees(&self) -> Result<Vec<String>, Error> {
        let listing = self.git(&["worktree", "list", "--porcelain"])?;
        Ok(listing.lines().filter_map(|line| line.strip_prefix("worktree ")).map(str::to_owned).collect())
    }

    /// None if git cannot be asked.
    pub fn remotes(&self) -> Remotes {
        let settings = self.git(&["config", "--get-regexp", r"^remote\..*\.url$"]).unwrap_or_default();
        let has_origin = settings.lines().any(|line| line.starts_with("remote.origin.url "));
        let mut remotes = Remotes::default();
        for (setting, url) in settings.lines().filter_map(|line| line.split_once(' ')) {
            let is_own =
                if has_origin { setting == "remote.origin.url" } else { setting != "remote.upstream.url" };
            if is_own {
                remotes.own.push(url.to_owned());
            }
            remotes.all.push(url.to_owned());
        }
        remotes
    }

    /// The folders of its submodules, checked out or not.
    pub fn submodules(&self) -> Result<Vec<PathBuf>, Error> {
        if !self.top.join(".gitmodules").is_file() {
            return Ok(Vec::new());
        }
        let arguments = ["config", "--file", ".gitmodules", "-z", "--get-regexp", r"^submodule\..*\.path$"];
        let settings = self.look_up(&arguments)?.unwrap_or_default();
        let paths = settings.split('\0').filter_map(|setting| Some(Path::new(setting.split_once('\n')?.1)));
        let is_within = |path: &&Path| path.components().all(|part| matches!(part, Component::Normal(_)));
        let folders = paths.filter(is_within).map(|path| self.top.join(path));
        Ok(folders.filter(|folder| *folder != self.top).collect())
    }

    /// The one whose commits would have a file below its top: itself, a submodule, or a clone that was put there.
    pub fn holder_of(&self, file: &Path) -> Result<Repository, Error> {
        let mut folders = file.ancestors().take_while(|folder| *folder != self.top);
        let holder = folders.find_map(Repository::at).unwrap_or_else(|| self.clone());
        match holder.submodules()?.into_iter().find(|folder| file.starts_with(folder)) {
            Some(top) => Err(Error { top, cause: Cause::NotCheckedOut }),
            None => Ok(holder),
        }
    }

    /// Fails for a shallow clone, in which it says little that a commit is not found.
    pub fn check_depth(&self) -> Result<(), Error> {
        let is_shallow = self.git(&["rev-parse", "--is-shallow-repository"])?.trim() == "true";
        if is_shallow { Err(self.error(Cause::Shallow)) } else { Ok(()) }
    }

    fn object_called(&self, name: &str) -> Result<Option<String>, Error> {
        // It would be taken for an option.
        if name.starts_with('-') {
            return Ok(None);
        }
        let hash = self.look_up(&["rev-parse", "--verify", "--quiet", name])?;
        Ok(hash.map(|hash| hash.trim().to_owned()))
    }

    /// The whole hash of the commit that `name` means; `None` if there is none.
    pub fn commit_called(&self, name: &str) -> Result<Option<String>, Error> {
        self.object_called(&format!("{name}^{{commit}}"))
    }

    /// The whole hash and the subject of each of these commits that it has. A hash may be abbreviated.
    pub fn subjects_of(&self, hashes: &[&str]) -> Result<Vec<(String, String)>, Error> {
        let arguments =
            [&["rev-list", "--no-walk", "--ignore-missing", "--format=%H %s"], hashes, &["--"]].concat();
        let listing = self.git(&arguments)?;
        let commits =
            listing.lines().filter_map(|line| line.split_once(' ')).filter(|(hash, _)| *hash != "commit");
        Ok(commits.map(|(hash, subject)| (hash.to_owned(), subject.to_owned())).collect())
    }

    pub(crate) fn committed_object(&self, path: &str) -> Result<Option<String>, Error> {
        // Unlike `rev-parse`, this fails where an object is missing, and does not say that there is no such file.
        match self.git(&["ls-tree", "HEAD", "--", &format!(":(literal){path}")]) {
            Ok(entry) => Ok(entry.split_whitespace().nth(2).map(str::to_owned)),
            // Nothing has been committed yet.
            Err(_) if self.object_called("HEAD")?.is_none() => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The whole hashes of the commits that `tip` has and `base` lacks, oldest first. A merge brings no work of its own.
    pub fn commits_between(&self, base: &str, tip: &str) -> Result<Vec<String>, Error> {
        let listing = self.git(&["rev-list", "--no-merges", "--reverse", &format!("{base}..{tip}"), "--"])?;
        Ok(listing.lines().map(str::to_owned).collect())
    }

    /// The paths of the files that it tracks below a folder.
    pub fn files_below(&self, folder: &Path) -> Result<Vec<String>, Error> {
        let listing = self.git(&["ls-files", "-z", "--", &self.pathspec(folder)])?;
        Ok(listing.split_terminator('\0').map(str::to_owned).collect())
    }

    pub(crate) fn pathspec(&self, folder: &Path) -> String {
        format!(":(literal,top){}", folder.strip_prefix(self.top()).unwrap_or(folder).to_string_lossy())
    }

    /// The text of a file in the last commit; `None` if that has no such file.
    pub fn committed_text(&self, path: &str) -> Result<Option<String>, Error> {
        let Some(hash) = self.committed_object(path)? else { return Ok(None) };
        self.git(&["cat-file", "blob", &hash]).map(Some)
    }

    pub fn ignores(&self, path: &str) -> Result<bool, Error> {
        // A colon at the start would have a meaning.
        let path = format!("./{path}");
        Ok(self.look_up(&["check-ignore", "--quiet", "--no-index", "--", &path])?.is_some())
    }
}
