//! Resolves flags, environment and configuration, once, into a [`Setup`]. No other library reads the environment.

pub mod config;
mod editing;
mod fallback;
pub mod kin;
pub mod machine;
mod places;
pub mod program;
mod remembered;
pub mod remotes;
pub mod roots;
mod routing;
mod setup;

pub use places::{Flags, Places, SERVICE_CONFIG, absolute};
pub use remembered::Remembered;
pub use setup::Setup;
