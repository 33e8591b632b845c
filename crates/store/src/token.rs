//! `store/machine`, the random token that tells a store from any other, and the spare from which it is mended.

use std::fs;
use std::io::Write;
use std::path::PathBuf;

use crate::{Context, Error, Hash, Store, VersionId, disk, durable};

struct Copies {
    file: Option<Vec<u8>>,
    spare: Option<Vec<u8>>,
}

fn is_token(line: &[u8]) -> bool {
    line.strip_suffix(b"\n")
        .is_some_and(|digits| digits.len() == 16 && digits.iter().all(u8::is_ascii_hexdigit))
}

/// The hash shows which of two copies that differ is right.
fn spare_for(token: &[u8]) -> Vec<u8> {
    [token, format!("{}\n", Hash::of(token)).as_bytes()].concat()
}

fn new_token() -> Vec<u8> {
    format!("{}\n", VersionId::random()).into_bytes()
}

impl Copies {
    fn token(&self) -> Option<Vec<u8>> {
        let proven = self.spare.as_ref().and_then(|spare| {
            let line = spare.split_inclusive(|&byte| byte == b'\n').next()?;
            (spare_for(line) == *spare).then_some(line)
        });
        proven.or(self.file.as_deref().filter(|file| is_token(file))).map(<[u8]>::to_vec)
    }

    /// Releases up to 0.2.0 wrote no spare, so its absence is no damage.
    fn is_damaged(&self) -> bool {
        let token = self.token();
        self.file != token || (self.spare.is_some() && self.spare != token.as_deref().map(spare_for))
    }
}

impl Store {
    /// The token's file, whose inode also goes into the name of this store's folder on a remote.
    pub fn token_path(&self) -> PathBuf {
        self.path().join("machine")
    }

    fn spare_path(&self) -> PathBuf {
        self.path().join("machine.spare")
    }

    fn token_copies(&self) -> Result<Copies, Error> {
        let read = |path: PathBuf| disk::if_present(&path, fs::read(&path));
        // The reverse of the order in which they are written.
        let spare = read(self.spare_path())?;
        Ok(Copies { file: read(self.token_path())?, spare })
    }

    pub fn token(&self) -> Result<Option<Vec<u8>>, Error> {
        Ok(self.token_copies()?.token())
    }

    pub fn is_token_damaged(&self) -> Result<bool, Error> {
        Ok(self.token_copies()?.is_damaged())
    }

    /// The token, which is made if there has never been one. It fails where going on would mean another folder on
    /// the remotes.
    pub fn make_token(&self) -> Result<Vec<u8>, Error> {
        let _lock = self.lock_commits()?;
        let copies = self.token_copies()?;
        let token = match copies.token() {
            Some(token) if copies.file.is_some() => token,
            _ if copies.is_damaged() => return Err(Error::DamagedToken(self.token_path())),
            _ => {
                let token = new_token();
                self.put(&self.token_path(), &token)?;
                token
            }
        };
        if copies.spare.is_none() {
            self.put(&self.spare_path(), &spare_for(&token))?;
        }
        Ok(token)
    }

    /// Writes both copies again. Returns whether the store keeps its folder on the remotes.
    pub fn mend_token(&self) -> Result<bool, Error> {
        let _lock = self.lock_commits()?;
        let (copies, path) = (self.token_copies()?, self.token_path());
        let keeps_folder = copies.file.is_some() && copies.token().is_some();
        let token = copies.token().unwrap_or_else(new_token);
        // The spare comes first, since the other is written in place to keep its inode.
        self.put(&self.spare_path(), &spare_for(&token))?;
        if copies.file.is_none() {
            self.put(&path, &token)?;
        } else if copies.file.as_ref() != Some(&token) {
            let mut file =
                fs::File::options().write(true).truncate(true).open(&path).cannot("write", &path)?;
            file.write_all(&token).cannot("write", &path)?;
            durable::sync(&file, &path)?;
        }
        Ok(keeps_folder)
    }
}
