//! S3 credentials. They are always given: the library's own search would end at an instance metadata address.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::{Error, Location};

/// An S3 key. It has no `Debug`, so that it cannot end up in a log.
#[derive(Clone)]
pub struct Credentials {
    pub(crate) id: String,
    pub(crate) secret: String,
    pub(crate) token: Option<String>,
}

#[derive(Clone)]
pub enum Access {
    File(PathBuf),
    Given(Option<Credentials>),
}

impl Credentials {
    /// From the usual variables, which `lookup` gives by name.
    pub fn from_variables(lookup: impl Fn(&str) -> Option<String>) -> Option<Credentials> {
        // Anything else cannot go in an HTTP header.
        let is_usable =
            |value: &String| !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_graphic());
        let value = |name| lookup(name).map(|value| value.trim().to_owned()).filter(is_usable);
        Some(Credentials {
            id: value("AWS_ACCESS_KEY_ID")?,
            secret: value("AWS_SECRET_ACCESS_KEY")?,
            token: value("AWS_SESSION_TOKEN"),
        })
    }

    /// Lines of `NAME=value`, which suits both a file of variables and one profile of the AWS CLI.
    fn read(path: &Path) -> Result<Credentials, Error> {
        let failed = |cause: &str| Error::SecretFile { path: path.to_owned(), cause: cause.to_owned() };
        let read = || Ok((path.metadata()?.permissions().mode(), std::fs::read_to_string(path)?));
        let (mode, text) = read().map_err(|cause: std::io::Error| failed(&cause.to_string()))?;
        if mode & 0o077 != 0 {
            return Err(failed("it holds credentials, and other users can read it; run chmod 600 on it"));
        }
        let lines = text.trim_start_matches('\u{feff}').lines();
        let pairs: Vec<_> =
            lines.filter_map(|line| line.trim().trim_start_matches("export ").split_once('=')).collect();
        let values = |name: &str| -> Vec<String> {
            let named = pairs.iter().filter(|(key, _)| key.trim().eq_ignore_ascii_case(name));
            named.map(|(_, value)| value.trim().trim_matches(['"', '\'']).to_owned()).collect()
        };
        if values("AWS_ACCESS_KEY_ID").len() > 1 {
            return Err(failed("it holds several keys; put the one for this remote in a file of its own"));
        }
        Credentials::from_variables(|name| values(name).pop())
            .ok_or_else(|| failed("it needs the lines AWS_ACCESS_KEY_ID=... and AWS_SECRET_ACCESS_KEY=..."))
    }

    /// A server may quote the key in its refusal.
    pub(crate) fn hide_in(&self, text: String) -> String {
        [&self.secret, &self.id]
            .into_iter()
            .chain(&self.token)
            .fold(text, |text, word| text.replace(word, "[hidden]"))
    }
}

impl Access {
    pub(crate) fn credentials(&self, location: &Location) -> Result<Credentials, Error> {
        match self {
            Access::File(path) => Credentials::read(path),
            Access::Given(given) => given.clone().ok_or_else(|| Error::NoCredentials(location.to_string())),
        }
    }
}
