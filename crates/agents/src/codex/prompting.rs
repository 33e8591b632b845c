//! Has Codex answer one prompt.

use std::io;
use std::path::Path;

use jiff::civil::DateTime;
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use serde_json::Value;
use toml::Table;
use xscript_process::Exec;

use crate::prompting::{Answer, Caller, Failure, PromptLimit, Prompting, Spent, read_settings};

pub(super) const PROMPTING: Prompting = Prompting {
    command,
    usual_model,
    routing_variables: &["OPENAI_BASE_URL", "CODEX_OSS_*"],
    limit: PromptLimit::Characters(1 << 20),
    reply,
};

/// The person's configuration names the provider, so it is loaded, and what it would run is turned off.
const OVERRIDES: [&str; 13] = [
    "notify=[]",
    "agents.enabled=false",
    "features.apps=false",
    "features.hooks=false",
    "features.image_generation=false",
    "features.memories=false",
    "features.plugins=false",
    "features.shell_tool=false",
    "features.unbounded_connection_retries=false",
    "features.view_image=false",
    // A project above the temporary folder could bring servers of its own.
    "project_root_markers=[]",
    "skills.include_instructions=false",
    "web_search=\"disabled\"",
];
// Its errors have no code.
const NEVER_ANSWERED: [&str; 3] = ["context window", "exceeds the maximum length", "has been flagged"];
const LIMITED: [&str; 6] =
    ["usage limit", "rate limit", "too many requests", "quota exceeded", "out of credits", "spend cap"];

/// The person's, and then the system's.
fn configurations(caller: &Caller) -> io::Result<[Table; 2]> {
    let read =
        |path: &Path| read_settings(path, |text| text.parse::<Table>().map_err(|it| it.message().into()));
    Ok([read(&caller.root.join("config.toml"))?, read(Path::new("/etc/codex/config.toml"))?])
}

fn usual_model(caller: &Caller) -> Option<String> {
    configurations(caller).ok()?.iter().find_map(|it| Some(it.get("model")?.as_str()?.to_owned()))
}

fn command(client: Exec, caller: &Caller, _system_prompt: &str, folder: &Path) -> io::Result<Exec> {
    // Tables are merged, so an empty one would remove no server.
    let mut servers = Table::new();
    for configuration in configurations(caller)? {
        let names =
            configuration.get("mcp_servers").and_then(|it| it.as_table()).into_iter().flat_map(Table::keys);
        servers.extend(names.map(|name| (name.clone(), toml::toml! { enabled = false }.into())));
    }
    Ok(client
        .args(["exec", "--json", "--ephemeral", "--skip-git-repo-check", "-s", "read-only", "-C"])
        .arg(folder)
        .args(OVERRIDES.into_iter().flat_map(|setting| ["-c", setting]))
        .args(["-c", &format!("mcp_servers={}", toml::Value::Table(servers))])
        .args(caller.model.iter().map(|model| format!("--model={model}")))
        .arg("-"))
}

fn reply(stdout: &str) -> Option<Result<Answer, Failure>> {
    let events: Vec<Value> = stdout.lines().filter_map(|line| serde_json::from_str(line).ok()).collect();
    let end =
        events.iter().rfind(|event| event["type"] == "turn.completed" || event["type"] == "turn.failed")?;
    if let Some(reason) = end["error"]["message"].as_str() {
        let words = reason.to_lowercase();
        return Some(Err(if NEVER_ANSWERED.iter().any(|sign| words.contains(sign)) {
            Failure::TooLong(reason.into())
        } else if LIMITED.iter().any(|sign| words.contains(sign)) {
            Failure::RateLimited { reason: reason.into(), until: end_of_limit(reason) }
        } else {
            Failure::NoAnswer(reason.into())
        }));
    }
    let message = events.iter().map(|event| &event["item"]).rfind(|item| item["type"] == "agent_message");
    let text = message.and_then(|message| message["text"].as_str()).unwrap_or_default().to_owned();
    // Cached and reasoning tokens are part of these.
    let counts = ["input_tokens", "output_tokens"].iter().filter_map(|kind| end["usage"][kind].as_u64());
    Some(Ok(Answer { text, spent: Spent { tokens: counts.reduce(u64::saturating_add), dollars: None } }))
}

/// From "try again at 7:06 PM." or "at Jan 4th, 2027 7:06 PM.", which is local time without its seconds.
fn end_of_limit(reason: &str) -> Option<Timestamp> {
    let when = reason.rsplit_once("again at ")?.1.trim_end_matches('.');
    let now = ZonedDateTime::now();
    let local = match when.split_once(", ") {
        Some((day, rest)) => {
            let day = day.trim_end_matches(char::is_alphabetic);
            DateTime::strptime("%b %d %Y %I:%M %p", format!("{day} {rest}")).ok()?
        }
        None => DateTime::strptime("%F %I:%M %p", format!("{} {when}", now.date())).ok()?,
    };
    now.time_zone().to_timestamp(local).ok()?.checked_add(SignedDuration::from_mins(1)).ok()
}
