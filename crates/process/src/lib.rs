//! Child processes that outlast neither their deadline nor whoever waits for them.

mod child;
mod run;
mod supervisor;

pub use child::Child;
pub use run::{Error, Finished, capture, run};
pub use subprocess::{Exec, Redirection};
pub use supervisor::{Failure, Supervisor};
