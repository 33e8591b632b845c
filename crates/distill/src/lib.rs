//! Placeholder.
#![allow(missing_docs)]
use xscript_query::{Conversation, Error, Session};
pub const DEFAULT_BRIEF_BYTES: usize = 8000;
#[derive(serde::Serialize)]
pub struct Distillate { session: Session, #[serde(skip)] lines: Vec<String> }
#[derive(serde::Serialize)]
pub struct Brief { text: String }
impl Distillate {
    pub fn of(conversation: &Conversation<'_>) -> Result<Distillate, Error> {
        let mut lines = Vec::new();
        for entry in conversation.entries() { let entry = entry?; if matches!(entry.event.body.role(), Some("human" | "assistant")) { lines.push(format!("[L{}] {}\n", entry.event.line, entry.text())); } }
        Ok(Distillate { session: conversation.session().clone(), lines })
    }
    pub fn markdown(&self) -> String { self.lines.concat() }
    pub fn brief(&self, max_bytes: usize) -> Brief { let text = self.markdown(); Brief { text: text[..text.floor_char_boundary(max_bytes)].into() } }
}
impl Brief { pub fn markdown(&self) -> String { self.text.clone() } }
