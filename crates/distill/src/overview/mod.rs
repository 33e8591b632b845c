//! The notes of many sessions together: a project's, or a week's.

mod folder;
mod gathered;
mod marks;
mod merge;
mod page;
mod search;
mod shipped;
mod start_note;
mod taken_up;
mod uncommitted;
mod wiki;

pub use self::folder::{ExportError, Exported, export};
pub use self::gathered::{DatedNote, Gathered, Worked, has_substance};
pub use self::marks::{Fate, Mark};
pub use self::page::{DEFAULT_OVERVIEW_BYTES, Overview};
pub use self::search::search_notes;
pub use self::start_note::{start_note, take_notes};
