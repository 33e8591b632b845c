//! Where Pi keeps its files.

use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::layout::{Descent, has_shape, words};
use crate::{Identity, Layout, Recognised, Role, Summary};

pub(crate) struct Files;

/// The id in `<time>_<id>.jsonl`.
fn id_in(name: &str) -> Option<&str> {
    let (time, id) = name.strip_suffix(".jsonl")?.split_once('_')?;
    (has_shape(time.get(..11)?, "xxxx-xx-xxT") && !id.is_empty()).then_some(id)
}

impl Layout for Files {
    fn name(&self) -> &'static str {
        "pi"
    }

    fn home_folder(&self) -> &'static str {
        ".pi/agent"
    }

    fn root_variable(&self) -> &'static str {
        "PI_CODING_AGENT_DIR"
    }

    fn tops(&self) -> &'static [&'static str] {
        &["sessions"]
    }

    fn descent(&self, parts: &[&str], _path: &Path) -> Descent {
        if parts.len() <= 2 { Descent::Always } else { Descent::UnlessLinked }
    }

    fn identify(&self, parts: &[&str]) -> Option<Identity> {
        let ["sessions", below @ ..] = parts else { return None };
        // Extensions add transcripts with any name, such as `run-1/session.jsonl`; their path is their id.
        let id = match id_in(below.last()?) {
            Some(id) => id.to_owned(),
            None => below.join("/").strip_suffix(".jsonl")?.trim_start_matches('-').to_owned(),
        };
        (!id.is_empty()).then(|| Identity::new(&id, "transcript"))
    }

    fn role(&self, _name: &str) -> Role {
        Role::Transcript
    }

    fn adopt(&self, file: &Path, head: &Summary) -> Option<PathBuf> {
        let name = file.file_name()?.to_str().filter(|name| id_in(name).is_some())?;
        let folder = head.cwd.as_deref()?.trim_start_matches(['/', '\\']).replace(['/', '\\', ':'], "-");
        Some(Path::new("sessions").join(format!("--{folder}--")).join(name))
    }

    fn recognise(&self, line: &[u8]) -> Option<Recognised> {
        #[derive(Deserialize)]
        #[serde(tag = "type", rename_all = "lowercase")]
        enum Record {
            Session { id: String, timestamp: String, cwd: String },
        }
        let Record::Session { id, timestamp, cwd } = serde_json::from_slice(line).ok()?;
        let name = format!("{}_{id}.jsonl", timestamp.replace([':', '.'], "-"));
        let head = Summary { cwd: Some(cwd), ..Summary::default() };
        Some(Recognised { path: self.adopt(Path::new(&name), &head)?, is_first: true })
    }

    fn resume(&self, session: &str, _path: &Path) -> Vec<Vec<String>> {
        vec![words(["pi", "--session", session])]
    }
}
