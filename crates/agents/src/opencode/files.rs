//! Where OpenCode keeps its files. Only long tool output is read as a file.

use std::path::{Path, PathBuf};

use super::paths::{OUTMODED, OUTPUTS, SHELL_OUTPUTS, is_id, stream_path};
use super::{inventory, tables};
use crate::layout::{Descent, TRANSCRIPT, words};
use crate::{Identity, Layout, Recognised, STREAMS, Summary};

pub(crate) struct Files;

impl Layout for Files {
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

    fn adopt(&self, file: &Path, head: &Summary) -> Option<PathBuf> {
        let id = file.file_name()?.to_str()?.strip_suffix(".jsonl").filter(|id| is_id(id))?;
        head.cwd.is_some().then(|| stream_path(id, None, false))
    }

    fn recognise(&self, line: &[u8]) -> Option<Recognised> {
        let (head, _) = inventory::split(line.starts_with(b"{\"table\":").then_some(line)?)?;
        let is_session = tables::named(&head.table)?.holds == tables::Holds::Session && is_id(&head.key);
        is_session.then(|| Recognised { path: stream_path(&head.key, None, false), is_first: !head.again })
    }

    fn resume(&self, session: &str, _root: &Path, _path: &Path) -> Vec<Vec<String>> {
        vec![words(["opencode", "--session", session])]
    }
}
