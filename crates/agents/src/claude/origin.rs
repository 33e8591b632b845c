//! Which app or extension a session of Claude Code came from.

use std::path::{Path, PathBuf};

use memchr::memmem;

use super::cowork;
use crate::Reopening;
use crate::open::{first_bytes, last_bytes};

/// How much the client reads at each end of a transcript.
const END: u64 = 64 << 10;
const ENTRYPOINT: &[u8] = br#""entrypoint":""#;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    CodeTab,
    Cowork,
    Extension,
}

fn origin_at(text: &[u8], key: usize) -> Option<Origin> {
    match text[key + ENTRYPOINT.len()..].split(|&byte| byte == b'"').next()? {
        b"claude-desktop" | b"claude-desktop-3p" => Some(Origin::CodeTab),
        b"local-agent" => Some(Origin::Cowork),
        b"claude-vscode" => Some(Origin::Extension),
        _ => None,
    }
}

/// Where the session was last written and where it was begun, leaving out terminals.
pub(super) fn origins(transcript: &Path) -> Vec<Origin> {
    // What cannot be read has no origin, and capture reports it.
    let head = first_bytes(transcript, END).unwrap_or_default();
    let tail = last_bytes(transcript, END).unwrap_or_default();
    let last = memmem::rfind(&tail, ENTRYPOINT).and_then(|key| origin_at(&tail, key));
    let first = memmem::find(&head, ENTRYPOINT).and_then(|key| origin_at(&head, key));
    last.into_iter().chain(first).collect()
}

/// Claude Desktop writes this when the person deletes or archives the session there.
pub(super) fn release_marker(transcript: &Path) -> PathBuf {
    transcript.with_extension("desktop-released.json")
}

pub(super) fn reopening(session: &str, root: &Path, path: &Path) -> Reopening {
    let transcript = root.join(path);
    let is_in_cowork = root.iter().any(|folder| folder == cowork::TOP);
    let origin = if is_in_cowork { Some(Origin::Cowork) } else { origins(&transcript).first().copied() };
    let step = origin.map(|origin| match origin {
        Origin::CodeTab => format!(
            "If it is missing or broken in the sidebar of Claude Desktop, run `claude --desktop --resume {session}`."
        ),
        Origin::Cowork => "Cowork lists its tasks at launch: quit Claude Desktop and open it again.".to_owned(),
        Origin::Extension => format!(
            "In VS Code, open the project and then vscode://anthropic.claude-code/open?session={session}, or look \
             under Archived sessions."
        ),
    });
    Reopening { step, release_marker: Some(release_marker(&transcript)).filter(|marker| marker.exists()) }
}
