//! Setting up a remote, and opening it.

use std::path::{Path, PathBuf};

use xscript_archive::Settings;
use xscript_store::{Duty, FORMAT, Hash, Lock, Store, VersionId, durable};

use crate::bucket::Bucket;
use crate::connection::{Connection, FORMAT_PREFIX};
use crate::folder::Folder;
use crate::key::Key;
use crate::layout::{FORMAT_FILE, Listing, MACHINES};
use crate::s3::S3;
use crate::{Access, Error, Location, Network};

/// How many pieces may vouch for an identity when the format file cannot.
const WITNESSES: usize = 8;

#[derive(Clone)]
pub struct Remote {
    pub location: Location,
    pub identity: PathBuf,
    pub access: Access,
    pub network: Network,
}

#[derive(Debug)]
pub struct Prepared {
    pub made_identity: bool,
    pub machines: usize,
}

impl Remote {
    /// With `may_be_new`, an empty place will do, and the identity is made if there is none.
    pub(crate) fn connect(&self, may_be_new: bool) -> Result<Connection, Error> {
        let bucket: Box<dyn Bucket> = match &self.location {
            Location::Folder { folder } => Box::new(Folder::open(folder)?),
            location => Box::new(S3::open(location, &self.access, &self.network)?),
        };
        let (format, listing) = (bucket.get(FORMAT_FILE)?, Listing::of(bucket.list(MACHINES)?));
        let is_new = format.is_none() && listing.folders.is_empty();
        match (is_new, may_be_new, self.identity.exists()) {
            (true, false, _) => return Err(Error::Absent(self.location.to_string())),
            (true, true, false) => Key::create(&self.identity)?,
            (false, true, false) => {
                let cause = "there is no such file, and the remote exists already; give the identity that it was made with, with --identity";
                return Err(Error::SecretFile { path: self.identity.clone(), cause: cause.into() });
            }
            _ => {}
        }
        let key = Key::read(&self.identity)?;
        let format = format.and_then(|sealed| String::from_utf8(key.decrypt(&sealed)?).ok());
        let format = format.and_then(|text| text.strip_prefix(FORMAT_PREFIX)?.trim().parse::<u32>().ok());
        if format > Some(FORMAT) {
            return Err(Error::NewerFormat(self.location.to_string()));
        }
        let connection = Connection { bucket, key, listing, has_format: format.is_some() };
        let folders = connection.listing.folders.iter();
        let mut witnesses =
            folders.flat_map(|(folder, it)| it.pieces.keys().map(|id| id.path(folder))).take(WITNESSES);
        let opens = witnesses.try_fold(is_new || connection.has_format, |opens, path| {
            Ok::<_, Error>(opens || connection.fetch(&path)?.is_some())
        })?;
        if !opens {
            return Err(Error::WrongIdentity {
                identity: self.identity.clone(),
                place: self.location.to_string(),
            });
        }
        Ok(connection)
    }

    /// Makes the remote if there is none, and checks that it can be written to and that the identity opens it.
    pub fn prepare(&self) -> Result<Prepared, Error> {
        if let Location::Folder { folder } = &self.location {
            durable::create_folder(folder)?;
        }
        let made_identity = !self.identity.exists();
        let connection = self.connect(true)?;
        let probe = format!("probe-{}.age", VersionId::random());
        connection.bucket.put(&probe, connection.key.encrypt(&[])?)?;
        connection.bucket.delete(&probe)?;
        if !connection.has_format {
            connection.write_format()?;
        }
        Ok(Prepared { made_identity, machines: connection.listing.folders.len() })
    }

    /// Where the archive keeps what it knows of this remote. All of that can be learned again.
    pub fn cache_folder(&self, archive: &Path) -> PathBuf {
        archive
            .join("remotes")
            .join(format!("{:.16}", Hash::of(&serde_json::to_vec(&self.location).unwrap_or_default())))
    }

    /// The cache is a store with no objects, for the sake of its locks and its scratch space.
    pub(crate) fn claim_cache(&self, settings: &Settings) -> Result<(Store, Lock), Error> {
        let cache = Store::create(&self.cache_folder(&settings.archive))?.with_reserve(settings.reserve);
        let lock = cache.lock(Duty::Upkeep)?;
        cache.sweep_temporaries(&cache.lock_commits()?)?;
        Ok((cache, lock))
    }
}
