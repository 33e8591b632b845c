//! Text for people and for models: untrusted text made harmless, and numbers in words.

pub mod printable;
pub mod units;
pub mod untrusted;
