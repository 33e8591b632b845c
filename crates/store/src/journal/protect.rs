//! Parity for the files of the journal that no longer change.
//!
//! It lies in `parity/` under the same name, so that the files themselves stay plain text: the file's length, and then
//! a frame for each stripe of it.

use std::fs::{self, File};
use std::io::{self, BufReader, Cursor, Read};
use std::path::{Path, PathBuf};

use super::lines::is_sound_and_sealed;
use super::{Damage, Journal};
use crate::parity::{DATA_BLOCKS_PER_PARITY_BLOCK, Shape};
use crate::{Error, Unreadable, disk, durable};

const FOLDER: &str = "parity";
/// Bounds the memory that making parity takes.
const STRIPE: usize = 4 << 20;

pub(super) enum Protection {
    Intact,
    Missing,
    /// The file is sound, and the parity is not.
    BadParity,
    /// The file is damaged, and these are its true bytes.
    Healed(Vec<u8>),
    /// The file is damaged for good.
    Exceeded,
}

fn stripes(length: usize) -> impl Iterator<Item = Shape> {
    (0..length).step_by(STRIPE).map(move |start| Shape::of_payload(STRIPE.min(length - start)))
}

fn parity_of(path: &Path) -> io::Result<Vec<u8>> {
    let file = File::open(path)?;
    let length = file.metadata()?.len();
    let mut input = BufReader::with_capacity(256 << 10, file);
    let mut parity = length.to_le_bytes().to_vec();
    for stripe in stripes(length as usize) {
        parity.extend(stripe.frame(input.by_ref())?);
    }
    Ok(parity)
}

fn healed(mut bytes: Vec<u8>, parity: &[u8]) -> Option<Vec<u8>> {
    let (length, mut frames) = parity.split_first_chunk()?;
    let length = usize::try_from(u64::from_le_bytes(*length)).ok()?;
    // A length that this much parity cannot cover is itself damaged.
    if length / DATA_BLOCKS_PER_PARITY_BLOCK > frames.len() {
        return None;
    }
    bytes.resize(length, 0);
    for (stripe, payload) in stripes(length).zip(bytes.chunks_mut(STRIPE)) {
        let frame = frames.split_off(..stripe.frame_length())?;
        _ = stripe.heal(payload, frame);
    }
    is_sound_and_sealed(Cursor::new(&bytes)).then_some(bytes)
}

impl Journal {
    pub(super) fn parity_path(&self, file: &Path) -> PathBuf {
        self.store.path().join(FOLDER).join(file.file_name().unwrap_or_default())
    }

    /// Makes the parity of `file` from `content`, which is that file or is about to become it.
    pub(super) fn write_parity(&self, file: &Path, content: &Path) -> Result<(), Error> {
        let parity = parity_of(content).map_err(|cause| Unreadable::new(content, cause))?;
        self.store.folder(FOLDER)?;
        self.store.put(&self.parity_path(file), &parity)
    }

    pub(super) fn remove_parity_before(&self, checkpoint: u64) -> Result<(), Error> {
        let own = self.parity_path(&self.checkpoint_path(checkpoint));
        for path in self.store.list(FOLDER)? {
            let number = path.file_stem().and_then(|stem| stem.to_str()?.parse::<u64>().ok());
            if path != own && number.is_some_and(|number| number <= checkpoint) {
                durable::remove(&path)?;
            }
        }
        Ok(())
    }

    pub(super) fn protection(&self, file: &Path) -> Result<Protection, Error> {
        let parity_path = self.parity_path(file);
        let Some(parity) = disk::if_present(&parity_path, fs::read(&parity_path)).transpose() else {
            return Ok(Protection::Missing);
        };
        if parity.as_ref().is_ok_and(|parity| parity_of(file).is_ok_and(|made| made == *parity)) {
            return Ok(Protection::Intact);
        }
        let Some(found) = disk::fetch(file, usize::MAX)? else { return Ok(Protection::Missing) };
        if found.failure.is_none() && is_sound_and_sealed(Cursor::new(&found.bytes)) {
            // Parity that cannot be read is no more use than damaged parity, and making it again costs nothing.
            return Ok(Protection::BadParity);
        }
        match (healed(found.bytes, &parity?), found.failure) {
            (Some(bytes), _) => Ok(Protection::Healed(bytes)),
            (None, Some(failure)) => Err(failure.into()),
            (None, None) => Ok(Protection::Exceeded),
        }
    }

    /// The checkpoint, and every segment but the last.
    fn closed_files(&self) -> Result<Vec<PathBuf>, Error> {
        let mut listing = self.list()?;
        listing.segments.pop();
        let checkpoint = listing.checkpoint.map(|number| self.checkpoint_path(number));
        let segments = listing.segments.into_iter().map(|number| self.segment_path(number));
        Ok(checkpoint.into_iter().chain(segments).collect())
    }

    /// The damage that has cost nothing yet, and that [`Journal::protect`] puts right.
    pub fn wear(&self) -> Result<Vec<Damage>, Error> {
        let mut wear = Vec::new();
        for file in self.closed_files()? {
            let (path, fault) = match self.protection(&file)? {
                Protection::BadParity => (self.parity_path(&file), "cannot be used; nothing is lost"),
                Protection::Healed(_) => (file, "is damaged; its parity makes up for that"),
                Protection::Intact | Protection::Missing | Protection::Exceeded => continue,
            };
            wear.push(Damage { path, fault: fault.into() });
        }
        Ok(wear)
    }

    pub fn lacks_parity(&self) -> Result<bool, Error> {
        for file in self.closed_files()? {
            if disk::look_at(&self.parity_path(&file))?.is_none() {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Rewrites the files that parity can heal, and makes the parity that is missing or damaged. Compaction must
    /// not run meanwhile.
    pub fn protect(&self) -> Result<(), Error> {
        for file in self.closed_files()? {
            match self.protection(&file)? {
                Protection::Healed(bytes) => {
                    self.store.put(&file, &bytes)?;
                    self.write_parity(&file, &file)?;
                }
                Protection::BadParity => self.write_parity(&file, &file)?,
                // Parity made from damaged lines would only preserve the damage.
                Protection::Missing if File::open(&file).is_ok_and(is_sound_and_sealed) => {
                    self.write_parity(&file, &file)?;
                }
                Protection::Intact | Protection::Missing | Protection::Exceeded => {}
            }
        }
        Ok(())
    }
}
