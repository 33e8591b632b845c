//! What a note is called.

use std::fmt;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

/// Without the letters that are mistaken for digits.
const DIGITS: &[u8; 32] = b"0123456789abcdefghjkmnpqrstvwxyz";
const LENGTH: usize = 7;

/// It is made from what the note says, so every machine gives it the same. No commit's hash begins with its `n`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct NoteId(String);

impl NoteId {
    pub fn of(fields: &[&str]) -> NoteId {
        let hash = Sha256::digest(fields.join("\0"));
        let digits = hash.iter().take(LENGTH).map(|byte| char::from(DIGITS[usize::from(byte % 32)]));
        NoteId(['n'].into_iter().chain(digits).collect())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for NoteId {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}
