//! Text of bounded length, decoded from JSON strings that may be damaged.

use memchr::memchr2;

/// A longer text or tool input is cut here and ends in [`CLIPPED`].
pub const LONGEST_TEXT: usize = 4 << 20;

/// Ends a text that was cut at [`LONGEST_TEXT`].
pub const CLIPPED: &str = " [clipped]";

/// How far a cut moves back to reach white space, so that half a credential does not escape masking.
const LONGEST_WORD: usize = 4096;

pub(crate) struct Text {
    kept: String,
    limit: usize,
    clipped: bool,
}

impl Text {
    pub fn new() -> Text {
        Text::up_to(LONGEST_TEXT)
    }

    pub fn up_to(limit: usize) -> Text {
        Text { kept: String::new(), limit, clipped: false }
    }

    pub fn is_clipped(&self) -> bool {
        self.clipped
    }

    pub fn push(&mut self, text: &str) {
        if !self.clipped {
            let end = text.floor_char_boundary(self.room());
            self.kept.push_str(&text[..end]);
            self.clipped = end < text.len();
        }
    }

    /// Starts a new line, unless this is the beginning of one.
    pub fn break_line(&mut self) {
        if !self.kept.is_empty() && !self.kept.ends_with('\n') {
            self.push("\n");
        }
    }

    pub fn push_line(&mut self, text: &str) {
        self.break_line();
        self.push(text);
    }

    /// Adds bytes, with U+FFFD for those that are not UTF-8.
    pub fn push_lossy(&mut self, bytes: &[u8]) {
        let bytes = self.within_reach(bytes);
        if let Ok(text) = str::from_utf8(bytes) {
            return self.push(text);
        }
        for chunk in bytes.utf8_chunks() {
            self.push(chunk.valid());
            if !chunk.invalid().is_empty() {
                self.push("\u{fffd}");
            }
        }
    }

    /// Adds the inside of a JSON string. Lone surrogates become U+FFFD, and raw NUL bytes are dropped.
    pub fn push_escaped(&mut self, mut rest: &[u8]) {
        self.kept.reserve(rest.len().min(self.room()));
        while !self.clipped {
            let Some(at) = memchr2(b'\\', 0, self.within_reach(rest)) else {
                return self.push_lossy(rest);
            };
            self.push_lossy(&rest[..at]);
            rest = &rest[at..];
            if rest[0] == 0 {
                rest = &rest[1..];
                continue;
            }
            let (character, length) = unescape(rest);
            self.push(character.encode_utf8(&mut [0; 4]));
            rest = &rest[length..];
        }
    }

    /// What was collected, with no mark if it was cut.
    pub fn into_prefix(self) -> String {
        self.kept
    }

    pub fn finish(mut self) -> String {
        if self.clipped {
            let tail = self.kept.floor_char_boundary(self.kept.len().saturating_sub(LONGEST_WORD));
            if let Some(space) = self.kept[tail..].rfind(char::is_whitespace) {
                self.kept.truncate(tail + space);
            }
            self.kept.reserve_exact(CLIPPED.len());
            self.kept.push_str(CLIPPED);
        }
        self.kept
    }

    fn room(&self) -> usize {
        self.limit - self.kept.len()
    }

    /// As much of `bytes` as could fit, and enough beyond to see that the rest does not.
    fn within_reach<'a>(&self, bytes: &'a [u8]) -> &'a [u8] {
        &bytes[..bytes.len().min(self.room() + 4)]
    }
}

/// The character that the escape at the start of `bytes` stands for, and the length of the escape.
fn unescape(bytes: &[u8]) -> (char, usize) {
    match bytes.get(1) {
        Some(b'n') => ('\n', 2),
        Some(b't') => ('\t', 2),
        Some(b'r') => ('\r', 2),
        Some(b'b') => ('\u{8}', 2),
        Some(b'f') => ('\u{c}', 2),
        Some(&literal @ (b'"' | b'\\' | b'/')) => (char::from(literal), 2),
        _ => {
            let Some(first) = code_unit(bytes) else { return ('\\', 1) };
            match char::decode_utf16([first].into_iter().chain(code_unit(&bytes[6..]))).next() {
                Some(Ok(character)) => (character, 6 * character.len_utf16()),
                _ => (char::REPLACEMENT_CHARACTER, 6),
            }
        }
    }
}

fn code_unit(bytes: &[u8]) -> Option<u16> {
    let digits = bytes.strip_prefix(b"\\u")?.get(..4)?;
    digits.iter().try_fold(0, |unit, digit| Some(unit << 4 | char::from(*digit).to_digit(16)? as u16))
}
