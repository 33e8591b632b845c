//! How an S3 service is reached. None of this changes which remote it is.

use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

#[derive(Clone, Default)]
pub struct Network {
    /// Whether the bucket's name goes in the host name, and not in the path.
    pub virtual_hosted: bool,
    /// A PEM file of authorities to trust besides the system's.
    pub certificates: Option<PathBuf>,
    /// In place of any that the environment names.
    pub proxy: Option<Proxy>,
}

/// An HTTP proxy. It has no `Debug`, and is displayed without its user and password.
#[derive(Clone, Serialize, Deserialize)]
pub struct Proxy {
    pub(crate) url: String,
    /// The hosts that are reached directly, as in `NO_PROXY`.
    pub(crate) except: Option<String>,
}

impl Proxy {
    /// The proxy for `scheme` in the usual variables, which `lookup` gives by name.
    pub fn from_variables(scheme: &str, lookup: impl Fn(&str) -> Option<String>) -> Option<Proxy> {
        let in_either_case = |name: &str| lookup(&name.to_uppercase()).or_else(|| lookup(name));
        let url = in_either_case(&format!("{scheme}_proxy")).or_else(|| in_either_case("all_proxy"))?;
        Some(Proxy { url, except: in_either_case("no_proxy") })
    }

    fn without_scheme(&self) -> &str {
        self.url.split_once("://").map_or(&self.url, |(_, rest)| rest)
    }

    /// A library may quote the address in its refusal.
    pub(crate) fn hide_in(&self, text: String) -> String {
        let Some((login, _)) = self.without_scheme().rsplit_once('@') else { return text };
        text.replace(&format!("{login}@"), "[hidden]@")
    }
}

impl fmt::Display for Proxy {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let address = self.without_scheme();
        let host = address.rsplit_once('@').map_or(address, |(_, host)| host);
        formatter.write_str(host.trim_end_matches('/'))
    }
}
