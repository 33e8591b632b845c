//! Codex's prompts and replies, each of which is written both as a response item and as an event.

use serde::{Deserialize, Serialize};

use super::ancestry::is_subagent;
use super::imported;
use super::prompts::{self, Part};
use crate::transcript::content::{self, IMAGE, head_of, placeholder, text_in, text_of};
use crate::transcript::digest::Digest;
use crate::transcript::json::Json;
use crate::transcript::markup::{inside, opening_tag};
use crate::transcript::recorder::{LONGEST_FOLDER, Recorder};
use crate::transcript::text::{LONGEST_TEXT, Text};
use crate::transcript::title::Source;
use crate::{Relay, Via};

/// The two copies of a message lie close together.
const MOST_UNPAIRED: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Written {
    AsItem,
    AsEvent,
}

/// Whether prompts are also written as events. Only an event proves that the person typed the text.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
enum PromptEvents {
    #[default]
    Absent,
    /// The header is that of a client that writes them.
    Expected,
    /// A prompt has come, and its event not yet.
    Due,
    Seen,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Messages {
    is_subagent: bool,
    prompt_events: PromptEvents,
    /// Digests of the messages whose second copy has not come.
    unpaired: Vec<(u64, Written)>,
    /// The digest of the goal, which the client repeats in every turn.
    goal: u64,
    imported: imported::Calls,
}

impl Messages {
    pub fn start(&mut self, header: Json) {
        self.is_subagent = is_subagent(header);
        if header.get("cli_version").exists() {
            self.prompt_events = PromptEvents::Expected;
        }
    }

    pub fn item(&mut self, item: Json, recorder: &mut Recorder) {
        match item.get("role").word() {
            "assistant" => {
                if self.prompt_events == PromptEvents::Due {
                    self.prompt_events = PromptEvents::Absent;
                }
                self.reply(item.get("content"), Written::AsItem, recorder);
            }
            "user" => self.user_item(item, recorder),
            _ => recorder.injected_content("developer", item.get("content")),
        }
    }

    /// A `user_message` event or a `UserMessage` item.
    pub fn prompt_event(&mut self, event: Json, recorder: &mut Recorder) {
        let content = event.get("message").or(event.get("content"));
        // The response item has given these already.
        if prompts::injected_kind(&head_of(content)).is_some() {
            return;
        }
        let mut text = words_then_images(|| content.items());
        for _ in event.get("images").items().chain(event.get("local_images").items()) {
            text.push_line(IMAGE);
        }
        self.prompt_events = PromptEvents::Seen;
        self.prompt(&text.finish(), Written::AsEvent, recorder);
    }

    pub fn goal(&mut self, objective: &str, recorder: &mut Recorder) {
        let digest = Digest::of("goal").and_prose(objective).finish();
        if !objective.trim().is_empty() && digest != self.goal {
            self.goal = digest;
            recorder.human(objective, Via::Goal);
        }
    }

    pub fn between_agents(&self, message: Json, recorder: &mut Recorder) {
        let content = message.get("content");
        match head_of(content).starts_with("Message Type: NEW_TASK") {
            true => {
                // The text starts with routing headers, and the task itself is encrypted.
                recorder.offer_title(&message.get("recipient").text(), Source::Prompt);
                recorder.task(&text_of(content));
            }
            false => recorder.injected_content("agent-message", content),
        }
    }

    fn user_item(&mut self, item: Json, recorder: &mut Recorder) {
        let mut typed = Vec::new();
        for (block, part) in prompts::parts(item) {
            match part {
                Part::Typed => typed.push(block),
                Part::Frame => {}
                Part::Injected("compaction") => recorder.compaction(block),
                Part::Injected(kind) => {
                    if matches!(kind, "codex_internal_context" | "goal_context") && self.goal == 0 {
                        self.goal(inside(&text_of(block), "objective").unwrap_or_default(), recorder);
                    }
                    injected(kind, block, recorder);
                }
            }
        }
        if typed.is_empty() {
            return;
        }
        match self.prompt_events {
            // A subagent copies its parent's items without their events.
            _ if recorder.inherited => {}
            PromptEvents::Absent => {}
            PromptEvents::Expected => return self.prompt_events = PromptEvents::Due,
            PromptEvents::Due | PromptEvents::Seen => return,
        }
        self.prompt(&words_then_images(|| typed.iter().copied()).finish(), Written::AsItem, recorder);
    }

    fn prompt(&mut self, text: &str, written: Written, recorder: &mut Recorder) {
        if !self.is_first_copy(Digest::of("prompt").and_prose(text), written) {
            return;
        }
        // No copy of an earlier turn can follow, and this turn may well say the same again.
        self.unpaired.drain(..self.unpaired.len().saturating_sub(1));
        if let Some(plan) = prompts::plan(text) {
            return recorder.relayed(Relay::Plan, plan);
        }
        if let Some(answers) = prompts::answers(text) {
            return recorder.answers(answers);
        }
        let (context, request) = prompts::split_request(text);
        recorder.injected("editor", context);
        match self.is_subagent && !recorder.inherited {
            true => recorder.task(request),
            false => recorder.human(request, Via::Prompt),
        }
    }

    pub fn reply(&mut self, content: Json, written: Written, recorder: &mut Recorder) {
        for block in content.items().filter_map(text_in) {
            // Events leave out these two elements, so the rest is compared without them.
            let mut text = block.text();
            cut_element(&mut text, "oai-mem-citation");
            let plan = cut_element(&mut text, "proposed_plan");
            for piece in [Some(text), plan].into_iter().flatten().filter(|piece| !piece.trim().is_empty()) {
                if self.is_first_copy(Digest::of("reply").and_prose(&piece), written)
                    && !self.imported.read(&piece, recorder)
                {
                    recorder.assistant(&piece);
                }
            }
        }
    }

    fn is_first_copy(&mut self, digest: Digest, written: Written) -> bool {
        let digest = digest.finish();
        if let Some(other) = self.unpaired.iter().position(|(known, how)| *known == digest && *how != written)
        {
            self.unpaired.remove(other);
            return false;
        }
        if self.unpaired.len() >= MOST_UNPAIRED {
            self.unpaired.remove(0);
        }
        self.unpaired.push((digest, written));
        true
    }
}

fn injected(kind: &str, block: Json, recorder: &mut Recorder) {
    if kind == prompts::SHELL {
        let text = text_of(block);
        recorder.human(inside(&text, "command").unwrap_or_default(), Via::Shell);
        return recorder.injected("shell-output", inside(&text, "result").unwrap_or_default());
    }
    if kind == "heartbeat"
        && recorder.summary().human_turns + recorder.summary().assistant_turns == 0
        && let Some(instructions) = inside(&text_of(block), "instructions")
    {
        return recorder.relayed(Relay::Scheduled, instructions);
    }
    if opening_tag(head_of(block).trim_start()) == Some("environment_context")
        && let Some(folder) = prompts::folder(&text_of(block)).filter(|it| it.len() <= LONGEST_FOLDER)
    {
        // Some releases write this, and the prompt, before the turn's context.
        match recorder.summary().cwd {
            Some(_) => recorder.visit(folder),
            None => recorder.settle_in(folder),
        }
    }
    recorder.injected_content(kind, block);
}

/// The formats disagree on where the images of a prompt go.
fn words_then_images<'a, Blocks: Iterator<Item = Json<'a>>>(blocks: impl Fn() -> Blocks) -> Text {
    let (words, images) =
        (blocks().filter_map(text_in), blocks().filter(|block| placeholder(*block).is_some()));
    content::join(words.chain(images), LONGEST_TEXT)
}

/// Removes an element that starts a line, and returns what it held.
fn cut_element(text: &mut String, name: &str) -> Option<String> {
    let (opening, closing) = (format!("<{name}>"), format!("</{name}>"));
    let (start, _) = text.match_indices(&opening).find(|(at, _)| *at == 0 || text[..*at].ends_with('\n'))?;
    let end = start + text[start..].find(&closing)?;
    let held = text.get(start + opening.len()..end)?.trim().to_owned();
    text.replace_range(start..end + closing.len(), "");
    Some(held)
}
