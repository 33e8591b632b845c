//! Holds items back until enough of what follows them is known, so that rules can look ahead in bounded memory.

use crate::item::{Content, Deed, Item};

/// Some thousands of items. Few sessions are longer, and the rules look a few hundred ahead.
const MOST_BYTES: usize = 2 << 20;

#[derive(Default)]
pub(crate) struct Window {
    items: Vec<Item>,
    bytes: usize,
}

fn bytes_of(item: &Item) -> usize {
    let held = match &item.content {
        Content::Human { text, .. }
        | Content::Assistant { text }
        | Content::Relayed { text, .. }
        | Content::Plan { text, .. }
        | Content::Question { text, .. } => text.len(),
        Content::Actions { actions, .. } => {
            actions.iter().map(|deed| size_of::<Deed>() + deed.target.len()).sum()
        }
        Content::Grind(grind) => grind.turns.iter().map(bytes_of).sum(),
        _ => 0,
    };
    size_of::<Item>() + held
}

impl Window {
    pub(crate) fn items(&self) -> &[Item] {
        &self.items
    }

    /// Adds an item. Returns how many of the oldest must now be dealt with and removed.
    pub(crate) fn push(&mut self, item: Item) -> usize {
        self.bytes += bytes_of(&item);
        self.items.push(item);
        if self.bytes > MOST_BYTES { self.items.len() / 2 } else { 0 }
    }

    pub(crate) fn remove(&mut self, count: usize) {
        self.bytes -= self.items.drain(..count).map(|item| bytes_of(&item)).sum::<usize>();
    }
}
