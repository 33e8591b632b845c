//! What the person typed while the agent worked, in releases that record it only in their queue.
//!
//! `enqueue` has the text. `remove` says that the agent took it mid-turn, `dequeue` that an ordinary record
//! follows, and `popAll` that it went back to the editor. `remove` and `dequeue` name no message.

use serde::{Deserialize, Serialize};

use super::fields::content;
use super::prompts;
use crate::transcript::content::{head_of, join, text_of};
use crate::transcript::digest::Digest;
use crate::transcript::json::Json;
use crate::transcript::recorder::Recorder;

/// From this release on, a `queued_command` attachment has the message.
const FIRST_WITH_ATTACHMENT: [u64; 3] = [2, 1, 98];
const MOST_WAITING: usize = 16;
const LONGEST_MESSAGE: usize = 64 << 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Message {
    digest: u64,
    text: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Queue {
    /// Only what was typed. The agent takes all of that before any notification.
    waiting: Vec<Message>,
    /// How many have been dequeued, and not yet seen in a record.
    dequeued: usize,
    /// The digests of those that the agent has just taken.
    taken: Vec<u64>,
}

fn digest_of(content: Json) -> u64 {
    Digest::of_prompt(&text_of(content)).finish()
}

fn has_attachments(version: &str) -> bool {
    let numbers = version.split('.').map_while(|number| number.parse::<u64>().ok());
    numbers.ge(FIRST_WITH_ATTACHMENT)
}

/// These wait for the end of the turn. A path has a second slash.
fn is_slash_command(text: &str) -> bool {
    let first_word = text.split_whitespace().next().unwrap_or_default();
    first_word.strip_prefix('/').is_some_and(|name| !name.contains('/'))
}

impl Queue {
    pub fn operation(&mut self, record: Json, recorder: &mut Recorder) {
        if recorder.summary().client_version.as_deref().is_some_and(has_attachments) {
            *self = Queue::default();
            return;
        }
        let content = record.get("content");
        match record.get("operation").word() {
            "enqueue" if content.exists() && !prompts::is_notification(&head_of(content)) => {
                self.waiting.drain(..self.waiting.len().saturating_sub(MOST_WAITING - 1));
                let text = join(content.items(), LONGEST_MESSAGE).finish();
                self.waiting.push(Message { digest: digest_of(content), text });
            }
            "dequeue" => self.dequeued += 1,
            "popAll" => self.waiting.clear(),
            "remove" => self.remove(content, recorder),
            _ => {}
        }
    }

    fn remove(&mut self, content: Json, recorder: &mut Recorder) {
        self.drop_dequeued();
        let named = content.exists().then(|| digest_of(content));
        let is_meant =
            |it: &Message| !is_slash_command(&it.text) && named.is_none_or(|named| named == it.digest);
        let Some(position) = self.waiting.iter().position(is_meant) else { return };
        let message = self.waiting.remove(position);
        self.taken.truncate(MOST_WAITING);
        self.taken.push(message.digest);
        prompts::read_queued(&message.text, recorder);
    }

    /// Takes note of a `user` record.
    pub fn user(&mut self, record: Json) {
        let content = content(record);
        let is_idle = self.waiting.is_empty() && self.dequeued == 0;
        if is_idle || content.items().any(|block| block.kind() == "tool_result") {
            return;
        }
        let head = head_of(content);
        if self.stop_waiting_for(digest_of(content)) || prompts::is_notification(&head) {
            self.dequeued = self.dequeued.saturating_sub(1);
        } else if self.dequeued == 0 && !head.starts_with('<') && prompts::is_prompt(record, content) {
            // A prompt that did not have to wait shows that the queue was lost, as when the client is closed.
            self.waiting.clear();
        }
    }

    /// Takes note of a reply.
    pub fn assistant(&mut self) {
        self.drop_dequeued();
        self.taken.clear();
    }

    /// Takes note of a `queued_command` attachment, and says whether its message has been told already.
    pub fn has_told(&mut self, prompt: Json) -> bool {
        let digest = digest_of(prompt);
        if self.taken.contains(&digest) {
            return true;
        }
        self.stop_waiting_for(digest);
        false
    }

    fn stop_waiting_for(&mut self, digest: u64) -> bool {
        let position = self.waiting.iter().position(|message| message.digest == digest);
        position.map(|position| self.waiting.remove(position)).is_some()
    }

    /// Commands leave a record with other text, or none.
    fn drop_dequeued(&mut self) {
        let dequeued = std::mem::take(&mut self.dequeued);
        self.waiting.drain(..dequeued.min(self.waiting.len()));
    }
}
