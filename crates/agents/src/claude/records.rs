//! What the records of a Claude Code transcript mean. `--output-format stream-json` prints nearly the same.

use serde::{Deserialize, Serialize};

use super::fields::{content, is_by_subagent};
use super::queue::Queue;
use super::replay::Replay;
use super::usage::Responses;
use super::{prompts, results};
use crate::transcript::format::Format;
use crate::transcript::history::Chain;
use crate::transcript::json::Json;
use crate::transcript::recorder::{LONGEST_FOLDER, Recorder};
use crate::transcript::title::Source;
use crate::{Parent, Relation};

const MOST_PLANS: usize = 8;
const LONGEST_SLUG: usize = 128;

/// Records that say nothing about the conversation, or repeat what others say.
const BOOKKEEPING: &[&str] = &[
    "agent-color",
    "agent-name",
    "agent-setting",
    "api-request",
    "api-request-blob",
    "api-request-route",
    "api-request-shape",
    "atis-latch",
    "attribution-snapshot",
    "bridge-session",
    "call-started",
    "content-replacement",
    "continued-in",
    "cost-state",
    "file-history-delta",
    "file-history-snapshot",
    "last-prompt",
    "mode",
    "permission-mode",
    "progress",
    "rate_limit_event",
    "result",
    "stream_event",
    "tag",
    "tool_progress",
    "tool_use_summary",
    "tools-used",
    "worktree-state",
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Records {
    /// The digest of the last message's uuid.
    leaf: Option<u64>,
    chain: Chain,
    /// Whether a record since the last reply has left the chain. Tool calls do that all the time.
    has_jumped: bool,
    queue: Queue,
    replay: Replay,
    responses: Responses,
}

impl Format for Records {
    fn read(&mut self, record: Json, recorder: &mut Recorder) {
        if self.replay.is_copy(record, recorder.time) {
            return;
        }
        match record.kind() {
            "user" => {
                self.message(record, recorder);
                self.queue.user(record);
                let turns = recorder.summary().human_turns;
                user(record, recorder);
                if recorder.summary().human_turns > turns {
                    self.responses.prompted(recorder.time);
                }
            }
            "assistant" => {
                self.message(record, recorder);
                self.queue.assistant();
                assistant(record, &mut self.responses, recorder);
            }
            "attachment" => {
                surroundings(record, recorder);
                attachment(record, &mut self.queue, recorder);
            }
            "system" => {
                surroundings(record, recorder);
                system(record, recorder);
            }
            "queue-operation" => self.queue.operation(record, recorder),
            "custom-title" => recorder.given_title(record.get("customTitle")),
            "ai-title" => recorder.offer_title(&record.get("aiTitle").text(), Source::Client),
            "summary" => {
                // Old clients also put the summaries of other sessions here.
                if self.leaf == Some(record.get("leafUuid").digest()) {
                    recorder.offer_title(&record.get("summary").text(), Source::Client);
                }
            }
            "relocated" => {
                if let Some(cwd) = record.get("relocatedCwd").bounded(LONGEST_FOLDER) {
                    recorder.settle_in(&cwd);
                }
            }
            "pr-link" => pull_request(&record.get("prUrl").text(), recorder),
            kind if BOOKKEEPING.contains(&kind) => {}
            _ => recorder.unknown(),
        }
    }

    fn may_branch(&mut self, record: Json) -> bool {
        self.has_jumped |= self.chain.jumps(record.get("uuid"), record.get("parentUuid"));
        self.has_jumped &= record.kind() != "assistant";
        self.has_jumped && record.kind() == "user" && prompts::is_prompt(record, content(record))
    }

    fn at_end(&mut self, recorder: &mut Recorder) {
        self.queue.tell_untaken(recorder);
    }
}

impl Records {
    fn message(&mut self, record: Json, recorder: &mut Recorder) {
        surroundings(record, recorder);
        if let Some(parent) = parent(record, self.leaf.is_none(), recorder.summary().parent.as_ref()) {
            recorder.summary().parent = Some(parent);
        }
        let is_subagents_file =
            recorder.summary().parent.as_ref().is_some_and(|it| it.relation == Relation::Subagent);
        recorder.delegated = is_by_subagent(record) && !is_subagents_file;
        recorder.lineage(record.get("uuid"));
        self.leaf = Some(record.get("uuid").digest());
    }
}

/// The parent that this message names. In a fork of a fork, the last one named is the nearest.
fn parent(record: Json, is_first: bool, known: Option<&Parent>) -> Option<Parent> {
    let session = record.get("sessionId");
    if record.get("isSidechain").is_true() {
        // The oldest clients kept sidechains, with no agent id, in the main transcript.
        let has_own_file = is_first && record.get("agentId").exists();
        return Some(Parent { id: session.label().filter(|_| has_own_file)?, relation: Relation::Subagent });
    }
    let origin = record.get("forkedFrom").get("sessionId").or(record.get("requestSessionId"));
    let is_news = origin.raw() != session.raw()
        && known.is_none_or(|known| known.relation == Relation::Fork && known.id != origin.word());
    Some(Parent { id: origin.label().filter(|_| is_news)?, relation: Relation::Fork })
}

/// A session can open one in any repository, so it tells the session's own only if the folder has its name.
fn pull_request(url: &str, recorder: &mut Recorder) {
    let Some((repository, _)) = url.rsplit_once("/pull/") else { return };
    let name = repository.rsplit('/').next().unwrap_or_default();
    let cwd = recorder.summary().cwd.as_deref().unwrap_or_default();
    if cwd.split(['/', '\\']).any(|folder| folder.eq_ignore_ascii_case(name)) {
        recorder.repository(repository);
    }
}

fn surroundings(record: Json, recorder: &mut Recorder) {
    recorder.folder(record.get("cwd"));
    recorder.branch(record.get("gitBranch"));
    recorder.client_version(record.get("version").or(record.get("claude_code_version")));
    if record.get("entrypoint").is_string() {
        let is_headless = record.get("entrypoint").word().starts_with("sdk-");
        recorder.signs().is_headless = is_headless;
        recorder.signs().is_interactive |= !is_headless;
    }

    // The slug becomes a path, so it must be a plain name.
    let slug = record.get("slug").word();
    if (1..=LONGEST_SLUG).contains(&slug.len())
        && slug.chars().all(|character| character.is_alphanumeric() || matches!(character, '-' | '_'))
    {
        recorder.link(format!("plans/{slug}.md"), MOST_PLANS);
    }
}

fn user(record: Json, recorder: &mut Recorder) {
    let content = content(record);
    for block in content.items().filter(|block| block.kind() == "tool_result") {
        results::read(record, block, recorder);
    }
    prompts::read(content, prompts::Author::of(record), prompts::is_vouched_for(record), recorder);
}

fn assistant(record: Json, responses: &mut Responses, recorder: &mut Recorder) {
    let message = record.get("message");
    if record.get("isApiErrorMessage").is_true() {
        return recorder.injected_content("error", content(record));
    }
    if message.get("model").word() == "<synthetic>" {
        return recorder.injected_content("synthetic", content(record));
    }
    recorder.model(message.get("model"));
    for block in content(record).items() {
        match block.kind() {
            "thinking" => recorder.thinking(block.get("thinking")),
            "tool_use" | "server_tool_use" | "mcp_tool_use" => {
                recorder.plain_call(block.get("id"), block.get("name").word(), block.get("input"));
            }
            kind if kind.ends_with("_tool_result") => results::read(Json::default(), block, recorder),
            _ => recorder.assistant(&block.get("text").or(block).text()),
        }
    }
    responses.count(record, recorder);
}

fn attachment(record: Json, queue: &mut Queue, recorder: &mut Recorder) {
    let attachment = record.get("attachment");
    if let Some((_, log)) =
        attachment.get("context").get("gitStatus").text().rsplit_once("\nRecent commits:\n")
    {
        recorder.commit(log.split(' ').next().unwrap_or_default());
    }
    match attachment.kind() {
        "queued_command" if queue.has_told(attachment.get("prompt")) => {}
        "queued_command" => {
            prompts::read(attachment.get("prompt"), prompts::Author::of_queued(record), false, recorder)
        }
        // The system prompt and the tool schemas.
        "prompt_snapshot" => {}
        kind => {
            let content = record.get("rendered").or(attachment.get("content")).or(attachment.get("text"));
            recorder.injected_content(if kind.is_empty() { "attachment" } else { kind }, content);
        }
    }
}

fn system(record: Json, recorder: &mut Recorder) {
    match record.get("subtype").word() {
        "local_command" => {
            prompts::read(record.get("content"), prompts::Author::LocalCommand, false, recorder)
        }
        // The summary that follows stands for it.
        "compact_boundary" => {}
        "" => recorder.injected_content("system", record.get("content")),
        subtype => recorder.injected_content(subtype, record.get("content")),
    }
}
