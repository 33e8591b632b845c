//! Turns a value back into JSON text that a strict parser accepts.

use memchr::memchr;
use serde::de::IgnoredAny;

use super::Json;
use super::scan::string_end;
use crate::transcript::text::{LONGEST_TEXT, Text};

/// `text` as a JSON string.
pub(crate) fn quoted(text: &str) -> String {
    // An escape takes up to six bytes, so the limit applies to the result.
    let mut length = 0;
    let overflow = text.bytes().position(|byte| {
        length += match byte {
            b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 2,
            ..b' ' => 6,
            _ => 1,
        };
        length > LONGEST_TEXT
    });
    let encoded = match overflow {
        None => serde_json::to_string(text),
        Some(limit) => {
            let mut clipped = Text::up_to(limit);
            clipped.push(text);
            serde_json::to_string(&clipped.finish())
        }
    };
    encoded.unwrap_or_default()
}

/// Appends JSON text without its white space, and so on one line.
pub(crate) fn compact(mut json: &[u8], output: &mut Vec<u8>) {
    while !json.is_empty() {
        let start = memchr(b'"', json).unwrap_or(json.len());
        output.extend(json[..start].iter().filter(|byte| !byte.is_ascii_whitespace()));
        let end = if start < json.len() { string_end(json, start).unwrap_or(json.len()) } else { start };
        let string = &json[start..end];
        match memchr(b'\n', string) {
            None => output.extend_from_slice(string),
            Some(_) => {
                output.extend(string.split(|byte| *byte == b'\n').collect::<Vec<_>>().join(&b"\\n"[..]))
            }
        }
        json = &json[end..];
    }
}

impl Json<'_> {
    /// The value as valid JSON. One that is too long or beyond repair becomes a string of its text.
    pub fn export(self) -> String {
        let raw = self.raw();
        if raw.is_empty() {
            return "null".to_owned();
        }
        let mut text = Text::new();
        match str::from_utf8(raw) {
            _ if raw.len() > LONGEST_TEXT => text.push_lossy(raw),
            Ok(json) if !json.contains("\\ud") && !json.contains("\\uD") && is_valid(json) => {
                return json.to_owned();
            }
            _ => rewrite_strings(raw, &mut text),
        }
        let is_whole = !text.is_clipped();
        let json = text.finish();
        if is_whole && is_valid(&json) { json } else { quoted(&json) }
    }
}

/// True in spite of lone surrogates, which serde_json notices only when it decodes.
fn is_valid(json: &str) -> bool {
    serde_json::from_str::<IgnoredAny>(json).is_ok()
}

fn rewrite_strings(mut rest: &[u8], output: &mut Text) {
    while let Some(start) = memchr(b'"', rest)
        && let Some(end) = string_end(rest, start)
    {
        let mut string = Text::new();
        string.push_escaped(&rest[start + 1..end - 1]);
        output.push_lossy(&rest[..start]);
        output.push(&quoted(&string.finish()));
        rest = &rest[end..];
    }
    output.push_lossy(rest);
}
