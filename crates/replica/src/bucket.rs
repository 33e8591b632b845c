//! Blocking access to a folder or a bucket.

use xscript_store::durable;

use crate::folder::Folder;
use crate::s3::S3;
use crate::{Access, Error, Location, Network};

/// Twice the largest pack. Anything larger is not ours, and is not read.
const LARGEST_OBJECT: u64 = 32 << 20;

pub(crate) enum Bucket {
    Folder(Folder),
    S3(Box<S3>),
}

impl Bucket {
    pub(crate) fn open(location: &Location, access: &Access, network: &Network) -> Result<Bucket, Error> {
        match location {
            Location::Folder { folder } => Ok(Bucket::Folder(Folder::open(folder)?)),
            Location::S3 { .. } => Ok(Bucket::S3(Box::new(S3::open(location, access, network)?))),
        }
    }

    /// The name and size of everything below `folder`.
    pub(crate) fn list(&self, folder: &str) -> Result<Vec<(String, u64)>, Error> {
        match self {
            Bucket::Folder(root) => root.list(folder),
            Bucket::S3(s3) => s3.list(folder),
        }
    }

    /// `None` if it is not there, or far too large.
    pub(crate) fn get(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        match self {
            Bucket::Folder(root) => root.get(name, LARGEST_OBJECT),
            Bucket::S3(s3) => s3.get(name, LARGEST_OBJECT),
        }
    }

    /// The object appears whole or not at all, and is durable on return.
    pub(crate) fn put(&self, name: &str, bytes: Vec<u8>) -> Result<(), Error> {
        durable::step();
        match self {
            Bucket::Folder(root) => root.put(name, &bytes),
            Bucket::S3(s3) => s3.put(name, bytes),
        }
    }

    /// It may be gone already.
    pub(crate) fn delete(&self, name: &str) -> Result<(), Error> {
        durable::step();
        match self {
            Bucket::Folder(root) => root.delete(name),
            Bucket::S3(s3) => s3.delete(name),
        }
    }

    pub(crate) fn sweep(&self, folder: &str) -> Result<(), Error> {
        match self {
            Bucket::Folder(root) => root.sweep(folder),
            Bucket::S3(_) => Ok(()),
        }
    }
}
