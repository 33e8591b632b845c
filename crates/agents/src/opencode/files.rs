//! Where OpenCode keeps its files. Only long tool output is read as a file.

use std::path::{Path, PathBuf};

use super::paths::{OUTMODED, OUTPUTS, SHELL_OUTPUTS, is_id, stream_path};
use super::{capture, inventory, tables};
use crate::layout::{Descent, words};
use crate::{Database, Identity, Layout, Recognised, Role, STREAMS, Summary};

const TRANSCRIPT: &str = "transcript";

pub(crate) struct Files;

impl Layout for Files {
    fn home_folder(&self) -> &'static str {
        ".local/share/opencode"
    }

    fn root_variable(&self) -> &'static str {
        "XDG_DATA_HOME"
    }

    fn below_variable(&self) -> Option<&'static str> {
        Some("opencode")
    }

    fn is_always_shown(&self) -> bool {
        false
    }

    fn database(&self) -> Option<&'static dyn Database> {
        Some(&capture::Rows)
    }

    fn session_folder_variable(&self) -> Option<&'static str> {
        Some("OPENCODE_DB")
    }

    fn tops(&self) -> &'static [&'static str] {
        &[OUTPUTS, SHELL_OUTPUTS]
    }

    fn descent(&self, parts: &[&str], _path: &Path) -> Descent {
        match parts {
            [OUTPUTS] | [SHELL_OUTPUTS] | [SHELL_OUTPUTS, _] => Descent::UnlessLinked,
            _ => Descent::Never,
        }
    }

    fn identify(&self, parts: &[&str]) -> Option<Identity> {
        match parts {
            [STREAMS, .., file] => {
                Some(Identity::new(file.strip_suffix(".jsonl").filter(|id| is_id(id))?, TRANSCRIPT))
            }
            [OUTPUTS, file] if file.starts_with("tool_") => Some(Identity::new("", parts.join("/"))),
            [SHELL_OUTPUTS, _, file] if file.starts_with("sh_") => Some(Identity::new("", parts.join("/"))),
            _ => None,
        }
    }

    /// Version 2 leaves such a file for every command, and names it only where the row has less.
    fn is_kept_only_in_use(&self, name: &str) -> bool {
        name.starts_with(SHELL_OUTPUTS)
    }

    fn proper_place(&self, parts: &[&str]) -> Option<Vec<String>> {
        let [STREAMS, OUTMODED, .., file] = parts else { return None };
        Some(words([STREAMS, file]))
    }

    fn role(&self, name: &str) -> Role {
        if name == TRANSCRIPT { Role::Transcript } else { Role::Other }
    }

    fn adopt(&self, file: &Path, head: &Summary) -> Option<PathBuf> {
        let id = file.file_name()?.to_str()?.strip_suffix(".jsonl").filter(|id| is_id(id))?;
        head.cwd.is_some().then(|| stream_path(id, None, false))
    }

    fn recognise(&self, line: &[u8]) -> Option<Recognised> {
        let (head, _) = inventory::split(line.starts_with(b"{\"table\":").then_some(line)?)?;
        let is_session = tables::named(&head.table)?.holds == tables::Holds::Session && is_id(&head.key);
        is_session.then(|| Recognised { path: stream_path(&head.key, None, false), is_first: !head.again })
    }

    fn prompt_flag(&self) -> Option<&'static str> {
        Some("--prompt")
    }

    fn resume(&self, session: &str, _root: &Path, _path: &Path) -> Vec<Vec<String>> {
        vec![words(["opencode", "--session", session])]
    }
}
