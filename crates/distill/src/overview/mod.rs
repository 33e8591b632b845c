//! The notes of many sessions together: a project's, or a week's.

mod commits;
mod data;
mod folder;
mod marks;
mod reach;
mod recent;
mod sections;
mod shipped;
mod start_note;
mod survey;
mod uncommitted;
mod wiki;

pub use self::commits::{Landed, commits_made, commits_on_main, commits_since};
pub use self::data::Overview;
pub use self::folder::{ExportError, Exported, export};
pub use self::sections::DEFAULT_OVERVIEW_BYTES;
pub(crate) use self::sections::standing;
pub use self::start_note::start_note;
pub use self::survey::{Survey, has_substance, is_short};
