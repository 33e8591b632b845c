//! Reads a patch.

use crate::quoting::unquoted;

/// What a commit does to one file.
#[derive(Clone, Debug, Default)]
pub struct FileDiff {
    /// Its path, and the one that it had before if that differs.
    pub paths: Vec<String>,
    /// Without their sign.
    pub added: Vec<String>,
    pub removed: Vec<String>,
    /// Whether git only said that it differs.
    pub is_hidden: bool,
}

fn path_in(line: &str) -> Option<String> {
    if let Some(path) = line.strip_prefix("rename to ").or(line.strip_prefix("rename from ")) {
        return Some(unquoted(path));
    }
    let path = line.strip_prefix("+++ ").or(line.strip_prefix("--- "))?;
    let path = unquoted(path.trim_end_matches('\t'));
    path.strip_prefix("b/").or(path.strip_prefix("a/")).map(str::to_owned)
}

/// Reads `a/PATH b/PATH`, which only their being equal makes plain.
fn unmoved_path(both: &str) -> Option<String> {
    let (before, after) = both.split_at_checked(both.len() / 2)?;
    let (before, after) = (unquoted(before), unquoted(after.strip_prefix(' ')?));
    let path = before.strip_prefix("a/")?;
    (after.strip_prefix("b/") == Some(path)).then(|| path.to_owned())
}

fn file_diff(text: &str) -> FileDiff {
    let (header, hunks) = text.split_once("\n@@").unwrap_or((text, ""));
    let mut diff = FileDiff::default();
    for path in header.lines().rev().filter_map(path_in) {
        if !diff.paths.contains(&path) {
            diff.paths.push(path);
        }
    }
    if header.contains("\nBinary files ") {
        diff.is_hidden = true;
        diff.paths.extend(header.lines().next().and_then(unmoved_path));
    }
    // Like git, this takes a file with a NUL for binary.
    if hunks.contains('\0') {
        return diff;
    }
    for line in hunks.lines() {
        diff.added.extend(line.strip_prefix('+').map(str::to_owned));
        diff.removed.extend(line.strip_prefix('-').map(str::to_owned));
    }
    diff
}

pub(crate) fn files_in(patch: &str) -> Vec<FileDiff> {
    patch.split("\ndiff --git ").skip(1).map(file_diff).collect()
}
