//! Installs and removes the service against a stand-in for each manager's control program.
#![cfg(test)]

mod launchd;
mod machine;
mod systemd;
