//! A fixture for each client. `formats.rs` lists them.

mod claude;
mod codex;
mod copilot;
pub mod disk;
mod gemini;
mod opencode;
mod pi;

pub use claude::Claude;
pub use codex::Codex;
pub use copilot::Copilot;
pub use gemini::Gemini;
pub use opencode::OpenCode;
pub use pi::Pi;
