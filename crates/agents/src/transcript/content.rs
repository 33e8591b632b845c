//! The content of a message: a string or a list of blocks, much alike in all agents.

use super::json::Json;
use super::text::{LONGEST_TEXT, Text};

pub(crate) const IMAGE: &str = "[image]";

/// The string that a block holds, if it is a textual one.
pub(crate) fn text_in(block: Json) -> Option<Json> {
    [block, block.get("text"), block.get("content")].into_iter().find(|value| value.is_string())
}

/// What stands for a block that is not text.
pub(crate) fn placeholder(block: Json) -> Option<&'static str> {
    match block.kind() {
        "image" | "input_image" | "local_image" => Some(IMAGE),
        "document" | "input_file" => Some("[document]"),
        "audio" | "input_audio" | "local_audio" => Some("[audio]"),
        "encrypted_content" => Some("[encrypted]"),
        "" if block.get("inlineData").get("mimeType").word().starts_with("image/") => Some(IMAGE),
        _ => None,
    }
}

/// Whether any block has something to show, which can be told without decoding it.
pub(crate) fn has_text(content: Json) -> bool {
    content.items().any(|block| {
        placeholder(block).is_some() || text_in(block).is_some_and(|text| !text.escaped().is_empty())
    })
}

/// All blocks, each starting on a line of its own.
pub(crate) fn text_of(content: Json) -> String {
    join(content.items(), LONGEST_TEXT).finish()
}

/// The first bytes of [`text_of`], enough to tell what kind of text it is.
pub(crate) fn head_of(content: Json) -> String {
    join(content.items(), 256).into_prefix()
}

pub(crate) fn join<'a>(blocks: impl Iterator<Item = Json<'a>>, limit: usize) -> Text {
    let mut text = Text::up_to(limit);
    for block in blocks {
        if let Some(placeholder) = placeholder(block) {
            text.push_line(placeholder);
        } else if let Some(string) =
            text_in(block).or_else(|| Some(block.get("tool_name")).filter(|name| name.exists()))
        {
            text.break_line();
            text.push_escaped(string.escaped());
        }
    }
    text
}
