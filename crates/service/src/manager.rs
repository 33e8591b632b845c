//! The supported service managers and their names.

use std::fmt;
use std::str::FromStr;

/// A program that starts a user's services and keeps them running.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Manager {
    Systemd,
    Launchd,
}

impl Manager {
    pub const NATIVE: Self = if cfg!(target_os = "macos") { Self::Launchd } else { Self::Systemd };
}

impl fmt::Display for Manager {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(match self {
            Self::Systemd => "systemd",
            Self::Launchd => "launchd",
        })
    }
}

impl FromStr for Manager {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        match name {
            "systemd" => Ok(Self::Systemd),
            "launchd" => Ok(Self::Launchd),
            _ => Err(format!("unknown service manager {name:?}; use systemd or launchd")),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_unknown_name_gets_the_choices() {
        let message = "runit".parse::<Manager>().unwrap_err();
        assert_eq!(message, "unknown service manager \"runit\"; use systemd or launchd");
    }
}
