//! Finds the records that bury a conversation.
//!
//! When an editor loads a session again, the client can append a list of messages that holds only its opening context.
//! That list replaces the conversation, and the next cleanup then deletes the file as empty.

use serde::{Deserialize, Serialize};

use super::message::{is_context, is_summary};
use crate::transcript::json::Json;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Burial {
    /// The digest of the id of the message that the conversation now begins with.
    first: Option<u64>,
    /// A first prompt that failed is removed with such a list too.
    is_answered: bool,
    pub has_happened: bool,
}

fn key(id: Json) -> Option<u64> {
    id.is_string().then(|| id.digest())
}

fn is_prompt(message: Json) -> bool {
    message.kind() == "user" && !is_context(message)
}

impl Burial {
    /// Whether the conversation is whole only without this record. To be asked once of every record, in order.
    pub(super) fn buries(&mut self, record: Json) -> bool {
        if record.get("id").is_string() {
            self.note(record);
            return false;
        }
        let mut removed = record.get("$patch").get("removeIds").items().chain([record.get("$rewindTo")]);
        if self.first.is_some() && removed.any(|id| key(id) == self.first) {
            *self = Burial { has_happened: self.has_happened, ..Burial::default() };
        }
        let list = record.get("$set").get("messages");
        if !list.exists() {
            return false;
        }
        // Every later list is made from what the client has left.
        self.has_happened |= self.is_answered && !list.items().any(is_prompt);
        if !self.has_happened {
            *self = Burial::default();
            list.items().for_each(|message| self.note(message));
        }
        self.has_happened
    }

    fn note(&mut self, message: Json) {
        if (self.first.is_none() && is_prompt(message)) || is_summary(message) {
            self.first = key(message.get("id"));
        }
        self.is_answered |= self.first.is_some() && message.kind() == "gemini";
    }
}
