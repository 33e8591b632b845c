//! A remote that is open.

use xscript_store::FORMAT;

use crate::Error;
use crate::bucket::Bucket;
use crate::key::Key;
use crate::layout::{FORMAT_FILE, Listing};

pub(crate) const FORMAT_PREFIX: &str = "xscriptd store format ";

pub(crate) struct Connection {
    pub bucket: Box<dyn Bucket>,
    pub key: Key,
    pub listing: Listing,
    /// False if the format file is lost or damaged.
    pub has_format: bool,
}

impl Connection {
    pub(crate) fn write_format(&self) -> Result<(), Error> {
        self.bucket.put(FORMAT_FILE, self.key.encrypt(format!("{FORMAT_PREFIX}{FORMAT}\n").as_bytes())?)
    }

    /// The plain bytes of an object; `None` if it is gone or damaged.
    pub(crate) fn fetch(&self, path: &str) -> Result<Option<Vec<u8>>, Error> {
        Ok(self.bucket.get(path)?.and_then(|sealed| self.key.decrypt(&sealed)))
    }
}
