//! Reads a transcript of any agent as one stream of events.
//!
//! Bytes pass through `lines`, `salvage` and `json` to become records. Each agent's `records` module says
//! what a record means, and reports it to a `recorder`, which keeps the summary and emits the events.

pub(crate) mod action;
mod background;
mod branches;
pub(crate) mod content;
pub(crate) mod digest;
mod event;
pub(crate) mod format;
pub mod handoff;
mod heredoc;
pub(crate) mod history;
pub(crate) mod indented;
pub(crate) mod json;
pub(crate) mod lines;
pub(crate) mod markup;
mod parser;
mod patch;
mod question;
pub(crate) mod recorder;
mod repository;
mod salvage;
mod standing;
mod summary;
mod template;
pub(crate) mod text;
pub(crate) mod title;
pub(crate) mod todo;

pub use action::Action;
pub use branches::Branches;
pub use event::{Body, Event, Outcome, Relay, Tokens, ToolCall, ToolResult, Usage, Via};
pub use lines::LONGEST_LINE;
pub use parser::{PARSER_VERSION, Parser};
pub use patch::FileChange;
pub use question::{Answer, Question};
pub use recorder::Detail;
pub use repository::repository_name;
pub use standing::{Saved, Standing};
pub use summary::{Base, Parent, Relation, Summary};
pub use text::{CLIPPED, LONGEST_TEXT};
pub use title::{gist, is_slight, start_on_one_line, unwrapped};
pub use todo::{Progress, Todo};
