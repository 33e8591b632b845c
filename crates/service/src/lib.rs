//! Installs xscriptd as a systemd user unit or a launchd agent.
//!
//! A [`Service`] writes its definition from the templates in `systemd/` and `launchd/`, and drives the
//! [`Manager`] through `systemctl` or `launchctl`. Both managers compile on every platform, so both can be
//! tested anywhere. The crate reads no environment variable and prints nothing.

mod control;
mod definition;
mod error;
mod launchd;
mod linger;
mod manager;
mod service;
mod systemd;
mod unit_file;

pub use error::Error;
pub use manager::Manager;
pub use service::Service;
