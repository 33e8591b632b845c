//! Fields that the transcript and the stream write in different ways.

use crate::transcript::json::Json;

pub(super) fn is_by_subagent(record: Json) -> bool {
    record.get("isSidechain").is_true() || record.get("parent_tool_use_id").exists()
}

pub(super) fn content(record: Json) -> Json {
    let message = record.get("message");
    if message.is_object() { message.get("content") } else { message }
}
