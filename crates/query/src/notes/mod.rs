//! The one way to notes, for every page and every search.

mod evidence;
mod gather;
mod kept;
mod note;

pub use self::gather::Origins;
pub use self::kept::KeptBrief;
pub use self::note::{ClosedBy, ModelReading, Note, Notes, Quoted, RECORDED};
