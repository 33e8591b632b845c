//! Hashes that stay the same across releases and platforms.

use super::content::IMAGE;
use super::{Action, Body, Event, Tokens};

/// 64-bit FNV-1a over a sequence of fields.
#[derive(Clone, Copy)]
pub(crate) struct Digest(u64);

impl Digest {
    pub fn of(field: impl AsRef<[u8]>) -> Digest {
        Digest(0xcbf2_9ce4_8422_2325).and(field)
    }

    pub fn of_prompt(text: &str) -> Digest {
        Digest::of("human").and_prose(text)
    }

    pub fn of_reply(text: &str) -> Digest {
        Digest::of("assistant").and_prose(text)
    }

    pub fn and(self, field: impl AsRef<[u8]>) -> Digest {
        // No UTF-8 holds 0xff, so it keeps fields apart.
        self.absorb(field.as_ref()).absorb(&[0xff])
    }

    /// Leaves out white space and images, which formats join and order in different ways.
    pub fn and_prose(self, text: &str) -> Digest {
        let words = text.split_ascii_whitespace().filter(|word| *word != IMAGE);
        words.fold(self, |digest, word| digest.absorb(word.as_bytes())).and("")
    }

    pub fn and_tokens(self, Tokens { input, cache_write, cache_read, output }: Tokens) -> Digest {
        let counts = [input, cache_write, cache_read, output];
        counts.iter().fold(self, |digest, count| digest.and(count.to_le_bytes()))
    }

    pub fn finish(self) -> u64 {
        self.0
    }

    fn absorb(self, bytes: &[u8]) -> Digest {
        Digest(
            bytes.iter().fold(self.0, |hash, byte| (hash ^ u64::from(*byte)).wrapping_mul(0x100_0000_01b3)),
        )
    }
}

impl Event {
    /// Identifies a turn of the conversation by its content, in whatever format it is written.
    ///
    /// Human turns, assistant prose and the model's own tool calls have one, at any [`Detail`](crate::Detail).
    pub fn turn_digest(&self) -> Option<u64> {
        let digest = match &self.body {
            Body::Human { text, .. } => Digest::of_prompt(text),
            Body::Assistant { text } => Digest::of_reply(text),
            // Only some formats record the calls that a script made.
            Body::ToolCall(call) if !call.scripted => {
                let content = match &call.action {
                    // Their input is a structure of the client, which a migration writes afresh.
                    Action::WebSearch { query: target } | Action::Fetch { url: target } => target,
                    _ => &call.input,
                };
                Digest::of("tool_call").and(&call.tool).and_prose(content)
            }
            _ => return None,
        };
        Some(digest.finish())
    }
}
