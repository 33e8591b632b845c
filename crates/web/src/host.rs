//! What the pages need from the program that knows the machine.

use anyhow::Result;
use serde::Deserialize;
use xscript_health::summary::Summary;
use xscript_ledger::{Kind, NoteId};
use xscript_query::{Archive, File, Session};

pub trait Host: Send + Sync + 'static {
    /// Runs `work`, perhaps twice. Returns false if there is no archive.
    fn read(&self, work: &mut dyn FnMut(&Archive) -> Result<()>) -> Result<bool>;

    /// Compares the archive with the agents' folders.
    fn health(&self) -> Result<Summary>;

    fn commands(&self, session: &Session, transcript: &File) -> Result<Commands>;

    fn is_writable(&self) -> Result<bool>;

    /// Does as `xscriptd note` does. A new note goes to the project of this name.
    fn note(&self, project: &str, noting: &Noting) -> Result<NoteId>;
}

/// What the person says in a form.
#[derive(Deserialize)]
#[serde(rename_all = "lowercase", tag = "change")]
pub enum Noting {
    Done { id: String },
    Drop { id: String },
    Undo { id: String },
    Reopen { id: String },
    Add { kind: Kind, text: String },
}

/// Shell lines. One that cannot be written safely is missing.
pub struct Commands {
    pub restore: Option<String>,
    pub resume: Option<String>,
    pub handoff: Option<String>,
}
