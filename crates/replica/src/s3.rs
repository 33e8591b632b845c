//! A remote on S3 or a compatible service.

use std::io;
use std::time::Duration;

use futures_util::TryStreamExt;
use object_store::aws::AmazonS3Builder;
use object_store::path::Path;
use object_store::prefix::PrefixStore;
use object_store::{BackoffConfig, Certificate, ClientOptions, ObjectStore, ObjectStoreExt, RetryConfig};
use tokio::runtime::Runtime;
use xscript_store::durable;

use crate::bucket::{Bucket, LARGEST_OBJECT};
use crate::{Access, Credentials, Error, Location, Network, advice};

const PATIENCE: Duration = Duration::from_secs(60);
/// A transfer slower than this has stalled.
const SLOWEST_BYTES_PER_SECOND: u64 = 10_000;
const LONGEST_CAUSE: usize = 400;
/// The pauses add up to between 6 and 39 s, which outlasts a burst of throttling and stays within [`PATIENCE`].
const RETRIES: RetryConfig = RetryConfig {
    backoff: BackoffConfig {
        init_backoff: Duration::from_secs(1),
        max_backoff: Duration::from_secs(12),
        base: 2.,
    },
    max_retries: 6,
    retry_timeout: PATIENCE,
};

type Cause = Box<dyn std::error::Error>;

pub(crate) struct S3 {
    target: Target,
    store: Box<dyn ObjectStore>,
    runtime: Runtime,
}

struct Target {
    location: Location,
    network: Network,
    credentials: Credentials,
}

fn read_certificates(path: &std::path::Path) -> Result<Vec<Certificate>, Cause> {
    let unusable =
        |cause: &dyn std::error::Error| format!("cannot use the certificates in {}: {cause}", path.display());
    let pem = match std::fs::read(path) {
        // The variable often names a copy of the system's own, in a package that has since been upgraded.
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        pem => pem.map_err(|cause| unusable(&cause))?,
    };
    Ok(Certificate::from_pem_bundle(&pem).map_err(|cause| unusable(&cause))?)
}

fn client_options(network: &Network, is_plain: bool) -> Result<ClientOptions, Cause> {
    let mut options = ClientOptions::new()
        .with_allow_http(is_plain)
        .with_no_system_certificates(is_plain)
        .with_timeout_disabled();
    if let Some(path) = &network.certificates {
        options = read_certificates(path)?.into_iter().fold(options, ClientOptions::with_root_certificate);
    }
    if let Some(proxy) = &network.proxy {
        options = options.with_proxy_url(&proxy.url);
        options = proxy.except.iter().fold(options, ClientOptions::with_proxy_excludes);
    }
    Ok(options)
}

impl Target {
    fn connect(&self) -> Result<Box<dyn ObjectStore>, Cause> {
        let Location::S3 { bucket, prefix, endpoint, region } = &self.location else {
            return Err("it is not a bucket".into());
        };
        #[expect(
            deprecated,
            reason = "it lacks only post-quantum key exchange, and what is sent is encrypted"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let mut endpoint = endpoint.clone().unwrap_or_else(|| format!("https://s3.{region}.amazonaws.com"));
        if self.network.virtual_hosted {
            endpoint = endpoint.replacen("://", &format!("://{bucket}."), 1);
        }
        // The library panics on an address that it cannot parse.
        reqwest::Url::parse(&endpoint)?;
        let builder = AmazonS3Builder::new()
            .with_client_options(client_options(&self.network, endpoint.starts_with("http://"))?)
            .with_endpoint(endpoint)
            .with_virtual_hosted_style_request(self.network.virtual_hosted)
            .with_bucket_name(bucket)
            .with_region(region)
            .with_access_key_id(&self.credentials.id)
            .with_secret_access_key(&self.credentials.secret)
            .with_retry(RETRIES)
            .with_disable_bulk_delete(true);
        let builder = self.credentials.token.iter().fold(builder, AmazonS3Builder::with_token);
        Ok(Box::new(PrefixStore::new(builder.build()?, prefix.as_str())))
    }

    fn advice(&self, root: &(dyn std::error::Error + 'static)) -> String {
        let text = root.to_string().to_lowercase();
        let wants_host_name = text.replace('-', " ").contains("virtual host") || text.contains("pathstyle");
        let advice = match root.downcast_ref().and_then(advice::for_errno) {
            Some(advice) => advice,
            None if wants_host_name && !self.network.virtual_hosted => "add the remote with --virtual-hosted",
            None if text.contains("certificate") => {
                "if the server has a private authority, add the remote with SSL_CERT_FILE naming its certificate"
            }
            None => "check the network, the endpoint, the bucket and the credentials",
        };
        match &self.network.proxy {
            Some(proxy) => {
                format!("{advice}; the remote has the proxy {proxy}, which adding it again replaces")
            }
            None => advice.to_owned(),
        }
    }

    fn failure(&self, operation: &'static str, name: &str, cause: &Cause) -> Error {
        let place = format!("{}/{name}", self.location);
        let root = std::iter::successors(Some(cause.as_ref()), |error| error.source()).last();
        let root = root.unwrap_or(cause.as_ref());
        let mut cause = root.to_string().split_whitespace().collect::<Vec<_>>().join(" ");
        if cause.contains("<Code>InvalidObjectState</Code>") {
            return Error::Cold(place);
        }
        cause = self.credentials.hide_in(cause);
        if let Some(proxy) = &self.network.proxy {
            cause = proxy.hide_in(cause);
        }
        cause.truncate(cause.floor_char_boundary(LONGEST_CAUSE));
        Error::Transfer { operation, place, cause, advice: self.advice(root) }
    }
}

impl S3 {
    pub(crate) fn open(location: &Location, access: &Access, network: &Network) -> Result<S3, Error> {
        let credentials = access.credentials(location)?;
        let target = Target { location: location.clone(), network: network.clone(), credentials };
        let store = target.connect().map_err(|cause| target.failure("open", "", &cause))?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|cause| target.failure("open", "", &cause.into()))?;
        Ok(S3 { target, store, runtime })
    }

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
        answer.map_err(|cause| self.target.failure(operation, name, &cause))
    }
}

impl Bucket for S3 {
    fn list(&self, folder: &str) -> Result<Vec<(String, u64)>, Error> {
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

    fn get(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        let found = self.request("read", name, 0, async {
            match self.store.get(&Path::from(name)).await {
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                found => found.map(|found| Some(found).filter(|found| found.meta.size <= LARGEST_OBJECT)),
            }
        })?;
        found.map(|found| Ok(self.request("read", name, found.meta.size, found.bytes())?.into())).transpose()
    }

    fn put(&self, name: &str, bytes: Vec<u8>) -> Result<(), Error> {
        durable::step();
        self.request("write", name, bytes.len() as u64, self.store.put(&Path::from(name), bytes.into()))
            .map(drop)
    }

    fn delete(&self, name: &str) -> Result<(), Error> {
        durable::step();
        self.request("remove", name, 0, async {
            match self.store.delete(&Path::from(name)).await {
                Err(object_store::Error::NotFound { .. }) => Ok(()),
                deleted => deleted,
            }
        })
    }
}
