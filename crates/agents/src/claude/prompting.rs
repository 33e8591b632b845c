//! Has Claude Code answer one prompt.

use std::path::Path;
use std::{fs, io};

use jiff::Timestamp;
use serde_json::{Map, Value};
use xscript_process::Exec;

use super::cleanup::MANAGED_SETTINGS;
use crate::prompting::{Answer, Caller, Failure, PromptLimit, Prompting, Spent, read_settings};

pub(super) const PROMPTING: Prompting = Prompting {
    command,
    usual_model,
    routing_variables: ROUTING,
    limit: PromptLimit::Bytes(10 << 20),
    reply,
};

const ROUTING: &[&str] = &[
    "ANTHROPIC_*_URL",
    "ANTHROPIC_*MODEL",
    "ANTHROPIC_CONFIG_DIR",
    "ANTHROPIC_FOUNDRY_RESOURCE",
    "ANTHROPIC_PROFILE",
    "ANTHROPIC_UNIX_SOCKET",
    "ANTHROPIC_VERTEX_PROJECT_ID",
    "AWS_PROFILE",
    "AWS_REGION",
    "CLAUDE_CODE_USE_*",
    "CLOUD_ML_REGION",
];
const VARIABLES: [(&str, &str); 3] = [
    // Without this, an `@/path` in the prompt makes the client read that file and send it.
    ("CLAUDE_CODE_DISABLE_ATTACHMENTS", "1"),
    ("CLAUDE_CODE_MAX_RETRIES", "3"),
    // Writing to the cache costs more, and no prompt is sent twice.
    ("DISABLE_PROMPT_CACHING", "1"),
];
/// The first would have the client delete old sessions, and the others make the call dearer.
const SETTINGS_LEFT_OUT: [&str; 4] = ["cleanupPeriodDays", "advisorModel", "effortLevel", "fastMode"];

fn settings_at(path: &Path) -> io::Result<Map<String, Value>> {
    read_settings(path, |text| serde_json::from_str(text).map_err(|error| error.to_string()))
}

/// In the client's own order, but for the last: its default costs twice as much.
fn usual_model(caller: &Caller) -> Option<String> {
    let files = [MANAGED_SETTINGS.into(), caller.root.join("settings.json")];
    let settings = files.map(|path| Value::Object(settings_at(&path).unwrap_or_default()));
    let setting =
        |pointer: &str| settings.iter().find_map(|it| Some(it.pointer(pointer)?.as_str()?.to_owned()));
    let variable = |name: &str| {
        let configured = caller.env.get(name).cloned();
        configured.or_else(|| setting(&format!("/env/{name}"))).or_else(|| std::env::var(name).ok())
    };
    let named = [variable("ANTHROPIC_MODEL"), setting("/model"), variable("ANTHROPIC_DEFAULT_MODEL")];
    named.into_iter().flatten().find(|name| !name.is_empty()).or(Some("sonnet".into()))
}

fn command(client: Exec, caller: &Caller, system_prompt: &str, folder: &Path) -> io::Result<Exec> {
    // A client that loads the person's settings itself also runs its cleanup, so it is given a copy.
    let mut settings = settings_at(&caller.root.join("settings.json"))?;
    settings.retain(|name, _| !SETTINGS_LEFT_OUT.contains(&name.as_str()));
    if let Some(Value::Object(env)) = settings.get_mut("env") {
        env.retain(|name, _| {
            !caller.env.contains_key(name) && VARIABLES.iter().all(|(ours, _)| ours != name)
        });
    }
    let copy = folder.join("settings.json");
    fs::write(&copy, Value::Object(settings).to_string())?;
    Ok(client
        .env_extend(VARIABLES.into_iter().filter(|(name, _)| !caller.env.contains_key(*name)))
        // Only the stream says when a limit ends, and no setting changes its form.
        .args(["-p", "--output-format", "stream-json", "--verbose"])
        .args(["--tools", "", "--system-prompt", system_prompt])
        // No transcript, no hooks or CLAUDE.md, and no cleanup of old sessions, in this order.
        .args(["--no-session-persistence", "--safe-mode", "--setting-sources", ""])
        .args(["--strict-mcp-config", "--disable-slash-commands", "--settings"])
        .arg(copy)
        .args(caller.model.iter().map(|model| format!("--model={model}"))))
}

fn reply(stdout: &str) -> Option<Result<Answer, Failure>> {
    let events: Vec<Value> = stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let end = events.iter().rfind(|event| event["type"] == "result")?;
    let text = end["result"].as_str().or(end["errors"][0].as_str()).unwrap_or_default().to_owned();
    // Its `subtype` is "success" even on errors.
    if end["is_error"] != true {
        let kinds =
            ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens"];
        let tokens = kinds.iter().filter_map(|kind| end["usage"][kind].as_u64()).reduce(u64::saturating_add);
        return Some(Ok(Answer { text, spent: Spent { tokens, dollars: end["total_cost_usd"].as_f64() } }));
    }
    let status = &end["api_error_status"];
    let failure =
        if end["terminal_reason"] == "prompt_too_long" || status == 413 || end["stop_reason"] == "refusal" {
            Failure::TooLong(text)
        } else if status == 429 {
            let limit =
                events.iter().map(|event| &event["rate_limit_info"]).rfind(|it| it["status"] == "rejected");
            let until = limit.and_then(|limit| Timestamp::from_second(limit["resetsAt"].as_i64()?).ok());
            Failure::RateLimited { reason: text, until }
        } else {
            Failure::NoAnswer(text)
        };
    Some(Err(failure))
}
