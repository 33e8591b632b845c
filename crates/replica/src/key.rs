//! The age identity that a remote is encrypted for.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use age::secrecy::ExposeSecret;
use age::{Decryptor, Encryptor, IdentityFile};
use xscript_store::{Context, durable};

use crate::Error;

pub(crate) struct Key {
    path: PathBuf,
    identities: Vec<Box<dyn age::Identity + Send + Sync>>,
    recipients: Vec<Box<dyn age::Recipient + Send>>,
}

impl Key {
    pub(crate) fn read(path: &Path) -> Result<Key, Error> {
        let read = || -> io::Result<Key> {
            let text = std::fs::read_to_string(path)?;
            let lines: Vec<_> = text.trim_start_matches('\u{feff}').lines().map(str::trim).collect();
            let file = IdentityFile::from_buffer(lines.join("\n").as_bytes())?;
            let recipients = file.to_recipients().map_err(io::Error::other)?;
            if recipients.is_empty() {
                return Err(io::Error::other("it holds no AGE-SECRET-KEY line"));
            }
            Ok(Key {
                path: path.to_owned(),
                recipients,
                identities: file.into_identities().map_err(io::Error::other)?,
            })
        };
        read().map_err(|cause| {
            let advice = crate::advice::for_errno(&cause).unwrap_or("put your copy of the identity there");
            Error::SecretFile { path: path.to_owned(), cause: format!("{cause}; {advice}") }
        })
    }

    #[expect(
        deprecated,
        reason = "the age that distributions ship cannot read a post-quantum identity, and recovery needs it"
    )]
    pub(crate) fn create(path: &Path) -> Result<(), Error> {
        let folder = path.parent().unwrap_or(Path::new("/"));
        durable::create_folder(folder)?;
        let identity = age::x25519::Identity::generate();
        let mut file = tempfile::NamedTempFile::new_in(folder).cannot("create", path)?;
        writeln!(
            file,
            "# The key to your xscriptd remotes. Keep a copy elsewhere.\n{}",
            identity.to_string().expose_secret()
        )
        .cannot("write", path)?;
        durable::sync(file.as_file(), path)?;
        let _: File = file.persist_noclobber(path).cannot("create", path)?;
        Ok(durable::sync_folder(folder)?)
    }

    pub(crate) fn encrypt(&self, plain: &[u8]) -> Result<Vec<u8>, Error> {
        let encrypt = || {
            let encryptor = Encryptor::with_recipients(self.recipients.iter().map(|it| it.as_ref() as _));
            let mut output = encryptor.map_err(io::Error::other)?.wrap_output(Vec::new())?;
            output.write_all(plain)?;
            output.finish()
        };
        Ok(encrypt().cannot("encrypt for", &self.path)?)
    }

    /// `None` if it is damaged, or for another identity.
    pub(crate) fn decrypt(&self, sealed: &[u8]) -> Option<Vec<u8>> {
        let identities = self.identities.iter().map(|it| it.as_ref() as _);
        let mut plain = Vec::with_capacity(sealed.len());
        Decryptor::new_buffered(sealed).ok()?.decrypt(identities).ok()?.read_to_end(&mut plain).ok()?;
        Some(plain)
    }
}
