//! Commits, with the lines that they change.

use std::path::Path;

use xscript_process::Finished;

use crate::diff::{FileDiff, files_in};
use crate::error::Cause;
use crate::{Error, Repository};

/// No line of a diff starts with this mark. The fields are apart by NULs.
const FORMAT: &str = "--format=%x01%H%x00%P%x00%at%x00%ct%x00%B%x00";
const PLAIN_DIFFS: [&str; 9] = [
    "--patch",
    "--root",
    "--unified=0",
    "--find-renames",
    "--no-ext-diff",
    "--no-textconv",
    "--submodule=short",
    "--src-prefix=a/",
    "--dst-prefix=b/",
];

#[derive(Clone, Debug, Default)]
pub struct Commit {
    /// In full.
    pub hash: String,
    /// When it was first made, in seconds since 1970. A rebase keeps this.
    pub authored: i64,
    /// When it was last amended or rebased.
    pub committed: i64,
    /// Its subject and its body.
    pub message: String,
    /// Empty where only the message was asked for.
    pub files: Vec<FileDiff>,
    /// Why `files` may lack some or all of what it changes.
    pub gap: Option<Error>,
}

/// The commits of some time, newest first.
pub struct History {
    /// Those of every branch.
    pub commits: Vec<Commit>,
    /// If changes were left out for their size, or the clone lacks them: the time of the last of those.
    pub whole_after: Option<i64>,
}

impl Commit {
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    /// The subjects that its message lists, as a squash by GitHub or by git does.
    pub fn squashed_subjects(&self) -> impl Iterator<Item = &str> {
        let body = self.message.lines().skip(1);
        body.filter_map(|line| line.strip_prefix("* ").or(line.strip_prefix("    "))).map(str::trim)
    }
}

impl Repository {
    /// Whether a commit that shows no parent has one, which a shallow clone lacks.
    fn is_edge(&self, hash: &str) -> Result<bool, Error> {
        let object = self.git(&["cat-file", "commit", hash])?;
        Ok(object.lines().take_while(|line| !line.is_empty()).any(|line| line.starts_with("parent ")))
    }

    fn commits_in(&self, log: &str) -> Result<Vec<Commit>, Error> {
        let mut commits = Vec::new();
        for text in log.trim_start_matches('\x01').split("\n\x01") {
            let fields: Vec<&str> = text.splitn(6, '\0').collect();
            let [hash, parents, authored, committed, message, patch] = fields[..] else { continue };
            let mut commit = Commit {
                hash: hash.to_owned(),
                authored: authored.parse().unwrap_or(0),
                committed: committed.parse().unwrap_or(0),
                message: message.to_owned(),
                ..Commit::default()
            };
            // At the edge, every file seems to be added.
            if parents.is_empty() && self.is_edge(hash)? {
                commit.gap = Some(self.error(Cause::Shallow));
            } else {
                commit.files = files_in(patch);
            }
            commits.push(commit);
        }
        Ok(commits)
    }

    /// An attribute such as `-diff` would hide the lines of a file that is text, so all files are asked for as text,
    /// unless binary ones then crowd out the rest.
    fn patches(&self, selection: &[&str]) -> Result<Finished, Error> {
        let log = [&["log", FORMAT], &PLAIN_DIFFS[..], selection].concat();
        let as_text = self.start_of(&[&log[..], &["--text", "--"]].concat())?;
        if as_text.is_cut { self.start_of(&[&log[..], &["--"]].concat()) } else { Ok(as_text) }
    }

    /// The commit with this whole hash. A merge has the changes that it brings in.
    pub fn commit(&self, hash: &str) -> Result<Option<Commit>, Error> {
        let (mut commits, gap) = match self.patches(&["-1", "-m", "--first-parent", hash]) {
            Ok(log) => (self.commits_in(&log.stdout)?, log.is_cut.then(|| self.error(Cause::TooLarge))),
            Err(error) => (self.messages(&[hash])?, Some(error)),
        };
        let Some(mut commit) = commits.pop() else { return Ok(None) };
        let hides_lines = commit.files.iter().any(|file| file.is_hidden);
        commit.gap = commit.gap.or(gap).or(hides_lines.then(|| self.error(Cause::TooLarge)));
        Ok(Some(commit))
    }

    /// The commits with these whole hashes, without their changes.
    pub fn messages(&self, hashes: &[&str]) -> Result<Vec<Commit>, Error> {
        if hashes.is_empty() {
            return Ok(Vec::new());
        }
        self.commits_in(&self.git(&[&["log", "--no-walk", FORMAT], hashes, &["--"]].concat())?)
    }

    /// The commits since a time, in seconds since 1970.
    pub fn history(&self, since: i64) -> Result<History, Error> {
        let since = format!("--max-age={}", since.max(0));
        let head = self.commit_called("HEAD")?;
        // A stash is no commit of the person's, and neither is a checkpoint that a tool keeps under refs/.
        let mut branches = vec!["--branches", "--remotes", "--tags", &since];
        branches.extend(head.as_deref());
        let log = self.patches(&branches)?;
        let commits = self.commits_in(&log.stdout)?;
        let edges = commits.iter().filter(|commit| commit.gap.is_some());
        let mut whole_after = edges.map(|commit| commit.committed).max();
        if log.is_cut {
            whole_after = whole_after.max(Some(commits.last().map_or(i64::MAX, |commit| commit.committed)));
        }
        Ok(History { commits, whole_after })
    }

    /// The commits of the main branch since a time, newest first and without their changes. Work on another branch
    /// may yet be given up.
    pub fn main_line(&self, since: i64) -> Result<Vec<Commit>, Error> {
        let Some(tip) = self.main_tip()? else { return Ok(Vec::new()) };
        let since = format!("--max-age={}", since.max(0));
        self.commits_in(&self.git(&["log", "--no-merges", FORMAT, &since, &tip, "--"])?)
    }

    /// The latest that changed something below a folder, with their messages alone.
    pub fn commits_below(&self, folder: &Path, most: usize) -> Result<Vec<Commit>, Error> {
        let most = format!("--max-count={most}");
        self.commits_in(&self.git(&["log", "--no-merges", FORMAT, &most, "--", &self.pathspec(folder)])?)
    }

    pub fn main_tip(&self) -> Result<Option<String>, Error> {
        let default =
            self.look_up(&["symbolic-ref", "--quiet", "refs/remotes/origin/HEAD"])?.unwrap_or_default();
        let own = default.trim().replace("refs/remotes/origin/", "refs/heads/");
        let names = [&own, default.trim(), "refs/heads/main", "refs/heads/master", "HEAD"];
        let mut names = names.into_iter().filter(|name| !name.is_empty());
        names.find_map(|name| self.commit_called(name).transpose()).transpose()
    }

    /// The paths that a committed file has had.
    pub fn former_paths(&self, path: &str) -> Result<Vec<String>, Error> {
        let literal = format!(":(literal){path}");
        let arguments =
            ["log", "--follow", "--diff-filter=R", "--name-status", "--format=", "-z", "--", &literal];
        let renames = self.git(&arguments)?;
        let fields: Vec<&str> = renames.split('\0').collect();
        Ok(fields.chunks_exact(3).map(|rename| rename[1].to_owned()).collect())
    }
}
