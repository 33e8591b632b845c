//! The prompt of `xscriptd handoff`, as it turns up again in the next session's transcript.

/// How it begins, in every release.
pub const OPENING: &str = "You are taking over from earlier sessions with coding agents.";
/// The line before its list of sessions.
pub const INDEX: &str = "=== Index ===";
/// How it ends, in every release.
pub const CLOSING: &str = "That is the end of the logs. Unless I ask for something else, check them as above, tell me \
    where the work stands, and ask what to do next.";

const CONTINUING: &str = "Continuing: ";

/// A turn that holds the prompt.
pub(super) struct HandedOver<'a> {
    pub prompt: &'a str,
    /// What the person wrote around it.
    pub words: String,
}

impl HandedOver<'_> {
    pub fn in_turn(text: &str) -> Option<HandedOver<'_>> {
        let start = text.find(OPENING)?;
        let end = start + text[start..].rfind(CLOSING)? + CLOSING.len();
        let words = format!("{}\n{}", text[..start].trim(), text[end..].trim());
        Some(HandedOver { prompt: &text[start..end], words })
    }

    /// After the first session that it lists.
    pub fn title(&self) -> Option<String> {
        let (_, index) = self.prompt.split_once(INDEX)?;
        let title = index.trim_start().lines().next()?.splitn(4, " | ").nth(3)?;
        Some(format!("{CONTINUING}{}", title.trim_start_matches(CONTINUING)))
    }
}
