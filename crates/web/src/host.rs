//! What the pages need from the program that knows the machine.

use anyhow::Result;
use xscript_health::summary::Summary;
use xscript_query::{Archive, File, Session};

pub trait Host: Send + Sync + 'static {
    /// Runs `work`, perhaps twice. Returns false if there is no archive.
    fn read(&self, work: &mut dyn FnMut(&Archive) -> Result<()>) -> Result<bool>;

    /// Compares the archive with the agents' folders.
    fn health(&self) -> Result<Summary>;

    fn commands(&self, session: &Session, transcript: &File) -> Result<Commands>;
}

/// Shell lines. One that cannot be written safely is missing.
pub struct Commands {
    pub restore: Option<String>,
    pub resume: Option<String>,
    pub handoff: Option<String>,
}
