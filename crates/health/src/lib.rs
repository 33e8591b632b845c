//! Whether everything is safe, and if not, what to do.
//!
//! A [`report`] looks deep, and a [`summary`] puts it into words. A [`lapse`] is what can be seen in milliseconds,
//! and [`alerts`] tell of each once.

pub mod alerts;
pub mod briefing;
pub mod expected;
pub mod heartbeat;
pub mod lapse;
pub mod problem;
pub mod report;
pub mod summary;
