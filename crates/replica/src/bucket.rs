//! Blocking access to a folder or a bucket.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use futures_util::TryStreamExt;
use object_store::aws::AmazonS3Builder;
use object_store::local::LocalFileSystem;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{ClientOptions, ObjectStore, ObjectStoreExt, RetryConfig};
use tokio::runtime::Runtime;

use crate::{Access, Credentials, Error, Location};

/// Twice the largest pack. Anything larger is not ours, and is not read.
const LARGEST_OBJECT: u64 = 32 << 20;
const PATIENCE: Duration = Duration::from_secs(60);
/// A transfer slower than this has stalled.
const SLOWEST_BYTES_PER_SECOND: u64 = 10_000;
const DEEPEST_FOLDER: usize = 3;
const LONGEST_CAUSE: usize = 400;

type Cause = Box<dyn std::error::Error>;

pub(crate) struct Bucket {
    location: Location,
    credentials: Option<Credentials>,
    store: Box<dyn ObjectStore>,
    runtime: Runtime,
}

fn connect(location: &Location, credentials: Option<&Credentials>) -> Result<Box<dyn ObjectStore>, Cause> {
    match (location, credentials) {
        (Location::Folder { folder }, _) => {
            Ok(Box::new(LocalFileSystem::new_with_prefix(folder)?.with_fsync(true)))
        }
        (Location::S3 { .. }, None) => Err("there are no credentials".into()),
        (Location::S3 { bucket, prefix, endpoint, region }, Some(Credentials { id, secret, token })) => {
            #[expect(
                deprecated,
                reason = "it lacks only post-quantum key exchange, and what is sent is encrypted"
            )]
            let _ = rustls::crypto::ring::default_provider().install_default();
            // The library panics on an address that it cannot parse.
            reqwest::Url::parse(
                endpoint.as_deref().unwrap_or(&format!("https://s3.{region}.amazonaws.com")),
            )?;
            let is_plain = endpoint.as_ref().is_some_and(|endpoint| endpoint.starts_with("http://"));
            let options = ClientOptions::new().with_allow_http(is_plain).with_timeout_disabled();
            let mut builder = AmazonS3Builder::new()
                .with_bucket_name(bucket)
                .with_region(region)
                .with_access_key_id(id)
                .with_secret_access_key(secret)
                .with_client_options(options.with_no_system_certificates(is_plain))
                .with_retry(RetryConfig { max_retries: 3, retry_timeout: PATIENCE, ..RetryConfig::default() })
                .with_disable_bulk_delete(true);
            builder = token.iter().fold(builder, AmazonS3Builder::with_token);
            builder = endpoint.iter().fold(builder, AmazonS3Builder::with_endpoint);
            Ok(Box::new(PrefixStore::new(builder.build()?, prefix.as_str())))
        }
    }
}

fn failure(
    location: &Location,
    credentials: Option<&Credentials>,
    operation: &'static str,
    name: &str,
    cause: &Cause,
) -> Error {
    let root = std::iter::successors(Some(cause.as_ref()), |error| error.source()).last();
    let cause =
        root.map(ToString::to_string).unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ");
    let mut cause = credentials.iter().fold(cause, |cause, credentials| credentials.hide_in(cause));
    cause.truncate(cause.floor_char_boundary(LONGEST_CAUSE));
    let advice = match location {
        Location::Folder { .. } => "check that its disk is mounted, writable and not full",
        Location::S3 { .. } => "check the network, the endpoint, the bucket and the credentials",
    };
    Error::Transfer { operation, place: format!("{location}/{name}"), cause, advice }
}

/// The library's listing of a folder fails as a whole on one odd name, such as the `Icon\r` of macOS.
fn walk(root: &std::path::Path, below: &std::path::Path) -> io::Result<Vec<(String, u64)>> {
    let is_gone = |error: &io::Error| error.kind() == io::ErrorKind::NotFound;
    let entries = match std::fs::read_dir(root.join(below)) {
        Err(error) if is_gone(&error) => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut files = Vec::new();
    for entry in entries {
        let entry = entry?;
        let path = below.join(entry.file_name());
        match entry.metadata() {
            Err(error) if is_gone(&error) => {}
            Ok(folder) if folder.is_dir() && path.iter().count() <= DEEPEST_FOLDER => {
                files.extend(walk(root, &path)?)
            }
            file => files.push((path.to_string_lossy().into_owned(), file?.len())),
        }
    }
    Ok(files)
}

impl Bucket {
    pub(crate) fn open(location: &Location, access: &Access) -> Result<Bucket, Error> {
        let credentials = match location {
            Location::Folder { folder } if matches!(folder.try_exists(), Ok(false)) => {
                return Err(Error::Absent(location.to_string()));
            }
            Location::Folder { .. } => None,
            Location::S3 { .. } => Some(access.credentials(location)?),
        };
        let open = || {
            Ok((
                connect(location, credentials.as_ref())?,
                tokio::runtime::Builder::new_current_thread().enable_all().build()?,
            ))
        };
        let (store, runtime) =
            open().map_err(|cause| failure(location, credentials.as_ref(), "open", "", &cause))?;
        Ok(Bucket { location: location.clone(), credentials, store, runtime })
    }

    /// Runs one request that moves about `bytes`.
    fn request<T>(
        &self,
        operation: &'static str,
        name: &str,
        bytes: u64,
        request: impl Future<Output = object_store::Result<T>>,
    ) -> Result<T, Error> {
        let patience = PATIENCE + Duration::from_secs(bytes / SLOWEST_BYTES_PER_SECOND);
        let answer = self.runtime.block_on(async {
            Ok(tokio::time::timeout(patience, request).await.map_err(|_| "it does not answer")??)
        });
        answer.map_err(|cause| failure(&self.location, self.credentials.as_ref(), operation, name, &cause))
    }

    /// The name and size of everything below `folder`.
    pub(crate) fn list(&self, folder: &str) -> Result<Vec<(String, u64)>, Error> {
        if let Location::Folder { folder: root } = &self.location {
            return walk(root, folder.as_ref())
                .map_err(|cause| failure(&self.location, None, "list", folder, &cause.into()));
        }
        let mut stream = {
            let _within = self.runtime.enter();
            self.store.list(Some(&Path::from(folder)))
        };
        let mut objects = Vec::new();
        while let Some(object) = self.request("list", folder, 0, stream.try_next())? {
            objects.push((object.location.to_string(), object.size));
        }
        Ok(objects)
    }

    /// `None` if it is not there, or far too large.
    pub(crate) fn get(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        let found = self.request("read", name, 0, async {
            match self.store.get(&Path::from(name)).await {
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                found => found.map(|found| Some(found).filter(|found| found.meta.size <= LARGEST_OBJECT)),
            }
        })?;
        found.map(|found| Ok(self.request("read", name, found.meta.size, found.bytes())?.into())).transpose()
    }

    /// The object appears whole or not at all, and is durable on return.
    pub(crate) fn put(&self, name: &str, bytes: Vec<u8>) -> Result<(), Error> {
        xscript_store::durable::step();
        self.request("write", name, bytes.len() as u64, self.store.put(&Path::from(name), bytes.into()))
            .map(drop)
    }

    pub(crate) fn delete(&self, name: &str) -> Result<(), Error> {
        xscript_store::durable::step();
        self.request("remove", name, 0, async {
            match self.store.delete(&Path::from(name)).await {
                Err(object_store::Error::NotFound { .. }) => Ok(()),
                deleted => deleted,
            }
        })
    }

    /// A write to a folder that is killed leaves `NAME#1`, which the library neither lists nor removes.
    pub(crate) fn sweep(&self, below: &str) -> Result<(), Error> {
        let Location::Folder { folder } = &self.location else { return Ok(()) };
        let entries = std::fs::read_dir(folder.join(below)).into_iter().flatten().flatten();
        let leftovers: Vec<PathBuf> = entries
            .filter(|it| it.file_name().to_string_lossy().contains(".age#"))
            .map(|it| it.path())
            .collect();
        Ok(leftovers.iter().try_for_each(|path| xscript_store::durable::remove(path))?)
    }
}
