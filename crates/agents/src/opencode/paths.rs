//! The paths that OpenCode's files and streams have within a root.

use std::path::{Path, PathBuf};

use crate::STREAMS;

pub(super) const OUTPUTS: &str = "tool-output";
pub(super) const SHELL_OUTPUTS: &str = "shell";
/// For a session that is left only in a form that the client no longer reads.
pub(super) const OUTMODED: &str = "outmoded";

/// An id is part of a path, and an argument of the client.
pub(super) fn is_id(text: &str) -> bool {
    let is_in_id = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-');
    (1..=200).contains(&text.len()) && !text.starts_with('-') && text.bytes().all(is_in_id)
}

/// `channel` is the name of a database other than the usual one.
pub(super) fn stream_path(id: &str, channel: Option<&str>, is_outmoded: bool) -> PathBuf {
    let mut path = PathBuf::from(STREAMS);
    path.extend(is_outmoded.then_some(OUTMODED));
    path.extend(channel);
    path.join(format!("{id}.jsonl"))
}

pub(super) fn is_outmoded(stream: &Path) -> bool {
    stream.starts_with(Path::new(STREAMS).join(OUTMODED))
}
