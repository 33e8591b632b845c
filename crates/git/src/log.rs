//! Commits, with the lines that they change.

use xscript_process::MOST_CAPTURED;

use crate::{Error, Repository};

/// No line of a diff starts with this mark. The fields are apart by NULs.
const FORMAT: &str = "--format=%x01%H%x00%at%x00%ct%x00%B%x00";
const PLAIN_DIFFS: [&str; 9] = [
    "--patch",
    "--unified=0",
    "--find-renames",
    "--no-ext-diff",
    "--no-textconv",
    "--submodule=short",
    "--no-relative",
    "--src-prefix=a/",
    "--dst-prefix=b/",
];

/// What a commit does to one file.
#[derive(Clone, Debug, Default)]
pub struct FileDiff {
    /// Its path, and the one that it had before if that differs.
    pub paths: Vec<String>,
    /// Without their sign.
    pub added: Vec<String>,
    /// Likewise.
    pub removed: Vec<String>,
}

/// One commit.
#[derive(Clone, Debug)]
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
}

/// The commits of some time, newest first.
pub struct History {
    /// Those of every branch.
    pub commits: Vec<Commit>,
    /// False if older ones were left out for their size, or the clone lacks them.
    pub is_whole: bool,
}

impl Commit {
    /// The first line of its message.
    pub fn subject(&self) -> &str {
        self.message.lines().next().unwrap_or_default()
    }

    fn parse(text: &str) -> Option<Commit> {
        let mut fields = text.splitn(5, '\0');
        Some(Commit {
            hash: fields.next()?.to_owned(),
            authored: fields.next()?.parse().ok()?,
            committed: fields.next()?.parse().ok()?,
            message: fields.next()?.to_owned(),
            files: fields.next()?.split("\ndiff --git ").skip(1).map(file_diff).collect(),
        })
    }
}

fn file_diff(text: &str) -> FileDiff {
    let (header, hunks) = text.split_once("\n@@").unwrap_or((text, ""));
    let mut diff = FileDiff::default();
    for line in header.lines().rev() {
        let line = line.trim_end_matches('\t').replace('"', "");
        let path = ["+++ b/", "--- a/", "rename to ", "rename from "]
            .iter()
            .find_map(|lead| line.strip_prefix(lead));
        if let Some(path) = path.filter(|path| !diff.paths.iter().any(|known| known == path)) {
            diff.paths.push(path.to_owned());
        }
    }
    for line in hunks.lines() {
        diff.added.extend(line.strip_prefix('+').map(str::to_owned));
        diff.removed.extend(line.strip_prefix('-').map(str::to_owned));
    }
    diff
}

fn commits_in(log: &str) -> Vec<Commit> {
    log.trim_start_matches('\x01').split("\n\x01").filter_map(Commit::parse).collect()
}

impl Repository {
    /// The commit with this whole hash. A merge has the changes that it brings in.
    pub fn commit(&self, hash: &str) -> Result<Option<Commit>, Error> {
        let arguments =
            [&["log", "-1", "-m", "--first-parent", "--root", FORMAT], &PLAIN_DIFFS[..], &[hash, "--"]];
        Ok(commits_in(&self.git(&arguments.concat())?).into_iter().next())
    }

    /// The commits with these whole hashes, without their changes.
    pub fn messages(&self, hashes: &[&str]) -> Result<Vec<Commit>, Error> {
        if hashes.is_empty() {
            return Ok(Vec::new());
        }
        Ok(commits_in(&self.git(&[&["log", "--no-walk", FORMAT], hashes, &["--"]].concat())?))
    }

    /// The commits since a time, in seconds since 1970.
    pub fn history(&self, since: i64) -> Result<History, Error> {
        let since = format!("--max-age={}", since.max(0));
        // A stash is no commit of the person's, and neither is a checkpoint that a tool keeps under refs/.
        let branches = ["log", "--branches", "--remotes", "--tags", "HEAD", "--root", &since, FORMAT];
        let log = self.git(&[&branches[..], &PLAIN_DIFFS, &["--"]].concat())?;
        let is_shallow = self.git(&["rev-parse", "--is-shallow-repository"])?.trim() == "true";
        Ok(History {
            commits: commits_in(&log),
            is_whole: log.len() < MOST_CAPTURED - (1 << 20) && !is_shallow,
        })
    }

    /// The paths that a file has had.
    pub fn former_paths(&self, path: &str) -> Vec<String> {
        let literal = format!(":(literal){path}");
        let arguments =
            ["log", "--follow", "--diff-filter=R", "--name-status", "--format=", "-z", "--", &literal];
        let renames = self.git(&arguments).unwrap_or_default();
        let fields: Vec<&str> = renames.split('\0').collect();
        fields.chunks_exact(3).map(|rename| rename[1].to_owned()).collect()
    }
}
