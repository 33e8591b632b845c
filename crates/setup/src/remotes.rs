//! `remotes.toml`, in which `remote add` records the remotes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use xscript_replica::{Access, Credentials, Location, Network, Proxy, Remote};
use xscript_text::printable;

use crate::Setup;
use crate::config::{self, RecordedPath};

#[derive(Clone, Deserialize, Serialize)]
pub struct Recorded {
    #[serde(flatten)]
    pub location: Location,
    pub identity: RecordedPath,
    pub credentials: Option<RecordedPath>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub virtual_hosted: bool,
    /// Whether the service takes in what other machines have pushed.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub pull: bool,
    /// `SSL_CERT_FILE`, which the service lacks as it does the proxy's variables.
    pub certificates: Option<RecordedPath>,
    pub proxy: Option<Proxy>,
}

impl From<Recorded> for Remote {
    fn from(recorded: Recorded) -> Remote {
        let given = || Access::Given(Credentials::from_variables(|name| std::env::var(name).ok()));
        Remote {
            location: recorded.location,
            identity: recorded.identity.0,
            access: recorded.credentials.map_or_else(given, |path| Access::File(path.0)),
            network: Network {
                virtual_hosted: recorded.virtual_hosted,
                certificates: recorded.certificates.map(|path| path.0),
                proxy: recorded.proxy,
            },
        }
    }
}

/// It lies beside `config.toml`, whose path the service is given.
pub fn path(config_path: &Path) -> PathBuf {
    config_path.with_file_name("remotes.toml")
}

pub fn recorded(config_path: &Path) -> Result<BTreeMap<String, Recorded>> {
    Ok(config::read(&path(config_path))?.unwrap_or_default())
}

pub fn all(setup: &Setup) -> Result<BTreeMap<String, Remote>> {
    Ok(recorded(&setup.config_path)?
        .into_iter()
        .map(|(name, it)| (printable::line(&name), it.into()))
        .collect())
}
