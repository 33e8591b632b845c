//! The images behind the `[image]` of a text.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use regex::bytes::Regex;

use crate::{Conversation, Error};

/// The `data` of a block or a data URL, in base64 that starts as a PNG, JPEG, GIF or WebP does. No other kind is
/// given out, because an SVG can hold a script.
static ENCODED: LazyLock<Option<Regex>> =
    LazyLock::new(|| Regex::new(r#"(?-u)(?:"data": ?"|;base64,)(iVBOR|/9j/|R0lGOD|UklGR)"#).ok());

/// An image in a transcript. Secrets in it are not masked.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Image {
    /// Such as `image/png`.
    pub media_type: &'static str,
    /// The file.
    pub bytes: Vec<u8>,
}

impl Conversation<'_> {
    /// The image at `index`, from 0, among those in a line of the file that was opened.
    pub fn image(&self, line: u64, index: usize) -> Result<Option<Image>, Error> {
        // Codex tells of a prompt just after the record that holds its images.
        let before =
            line.checked_sub(1).filter(|_| self.session().agent.description().has_images_before_prompt);
        match (self.image_in(line, index)?, before) {
            (None, Some(before)) => self.image_in(before, index),
            (image, _) => Ok(image),
        }
    }

    fn image_in(&self, line: u64, index: usize) -> Result<Option<Image>, Error> {
        let line = self.raw_line(line)?;
        let start = ENCODED
            .iter()
            .flat_map(|regex| regex.captures_iter(&line))
            .nth(index)
            .and_then(|found| found.get(1));
        Ok(start.and_then(|start| {
            let media_type = match start.as_bytes() {
                b"iVBOR" => "image/png",
                b"/9j/" => "image/jpeg",
                b"R0lGOD" => "image/gif",
                _ => "image/webp",
            };
            let encoded = line[start.start()..].split(|byte| matches!(byte, b'"' | b'\\')).next()?;
            Some(Image { media_type, bytes: STANDARD.decode(encoded).ok()? })
        }))
    }
}
