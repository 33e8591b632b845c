//! What the person typed while the agent worked, where only the queue records it: in old releases, or if it was never taken.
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
    is_told_as_untaken: bool,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Queue {
    /// Only what was typed. The agent takes all of that before any notification.
    waiting: Vec<Message>,
    /// What seems to have been lost from the queue. Some of it still turns up in a record.
    lost: Vec<Message>,
    /// How many notifications wait, at most.
    notifications: usize,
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

/// Commands wait for the end of the turn. Most paths have a second slash.
fn may_be_slash_command(text: &str) -> bool {
    let first_word = text.split_whitespace().next().unwrap_or_default();
    first_word.strip_prefix('/').is_some_and(|name| !name.contains('/'))
}

impl Queue {
    pub fn operation(&mut self, record: Json, recorder: &mut Recorder) {
        let has_attachments = recorder.summary().client_version.as_deref().is_some_and(has_attachments);
        let content = record.get("content");
        match record.get("operation").word() {
            "enqueue" if content.exists() && !prompts::is_notification(&head_of(content)) => {
                self.waiting.drain(..self.waiting.len().saturating_sub(MOST_WAITING - 1));
                let text = join(content.items(), LONGEST_MESSAGE).finish();
                self.waiting.push(Message { digest: digest_of(content), text, is_told_as_untaken: false });
            }
            "enqueue" if content.exists() => self.notifications += 1,
            "dequeue" => self.dequeued += 1,
            "popAll" => self.waiting.clear(),
            "remove" if has_attachments => self.dequeued += 1,
            "remove" => self.remove(content, recorder),
            _ => {}
        }
    }

    fn remove(&mut self, content: Json, recorder: &mut Recorder) {
        self.drop_dequeued();
        let position = if content.exists() {
            let named = digest_of(content);
            self.waiting.iter().position(|message| message.digest == named)
        } else {
            // With nothing else to take, what looked like a command was none.
            let has_only_those = self.notifications == 0 && !self.waiting.is_empty();
            let plain = self.waiting.iter().position(|message| !may_be_slash_command(&message.text));
            plain.or(has_only_those.then_some(0))
        };
        let Some(position) = position else {
            self.notifications = self.notifications.saturating_sub(1);
            return;
        };
        let message = self.waiting.remove(position);
        self.taken.truncate(MOST_WAITING);
        self.taken.push(message.digest);
        prompts::read_queued(&message.text, recorder);
    }

    pub fn user(&mut self, record: Json) {
        let content = content(record);
        let is_idle =
            self.waiting.is_empty() && self.lost.is_empty() && self.dequeued == 0 && self.notifications == 0;
        if is_idle || content.items().any(|block| block.kind() == "tool_result") {
            return;
        }
        let head = head_of(content);
        let is_notification = prompts::is_notification(&head);
        self.notifications = self.notifications.saturating_sub(usize::from(is_notification));
        if self.stop_waiting_for(digest_of(content)) || is_notification {
            self.dequeued = self.dequeued.saturating_sub(1);
        } else if self.dequeued == 0 && !head.starts_with('<') && prompts::is_prompt(record, content) {
            // A prompt that did not have to wait shows that the queue was lost, as when the client is closed.
            self.lost.extend(self.waiting.drain(..).filter(|message| !may_be_slash_command(&message.text)));
            self.lost.drain(..self.lost.len().saturating_sub(MOST_WAITING));
            self.notifications = 0;
        }
    }

    /// Tells of each message that has not been taken so far, once.
    pub fn tell_untaken(&mut self, recorder: &mut Recorder) {
        for message in self.lost.iter_mut().chain(self.waiting.iter_mut().skip(self.dequeued)) {
            if !message.is_told_as_untaken {
                message.is_told_as_untaken = true;
                recorder.untaken(&message.text);
            }
        }
    }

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
        if self.stop_waiting_for(digest) || prompts::is_notification(&head_of(prompt)) {
            self.dequeued = self.dequeued.saturating_sub(1);
        }
        false
    }

    fn stop_waiting_for(&mut self, digest: u64) -> bool {
        [&mut self.waiting, &mut self.lost].into_iter().any(|messages| {
            let position = messages.iter().position(|message| message.digest == digest);
            position.map(|position| messages.remove(position)).is_some()
        })
    }

    /// Commands leave a record with other text, or none.
    fn drop_dequeued(&mut self) {
        let dequeued = std::mem::take(&mut self.dequeued);
        self.waiting.drain(..dequeued.min(self.waiting.len()));
    }
}
