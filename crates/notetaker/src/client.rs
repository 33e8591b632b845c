//! The models that can be named, and one call of one.

use std::collections::BTreeMap;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::bail;
pub use xscript_agents::prompting::Failure;
use xscript_agents::prompting::{Answer, Caller, PromptLimit, Prompting, Spent};
use xscript_agents::{Agent, BRIEF_FOLDER, BRIEF_FOLDER_RANDOM, Description};
use xscript_process::{Exec, Finished};
use xscript_query::Secrets;
use xscript_setup::Setup;
use xscript_setup::config::ModelCommand;

use crate::prompts::SYSTEM;

const LONGEST_REASON: usize = 300;

/// An agent's client or a configured command.
pub struct Model {
    /// What it was asked for by.
    pub name: String,
    program: PathBuf,
    arguments: Vec<String>,
    caller: Caller,
    max_input_bytes: Option<usize>,
    /// A configured command has none.
    client: Option<Prompting>,
}

/// Looks at the end of what a command said in failing, less its echo of the prompt.
fn is_rate_limited(finished: &Finished, prompt: &str) -> bool {
    const SIGNS: [&str; 7] =
        ["rate limit", "rate_limit", "rate-limit", "usage limit", "too many requests", "quota", "429"];
    let ends = finished.stderr.lines().rev().take(5).chain(finished.stdout.lines().rev().take(5));
    let starts_a_word = |line: &str, sign| {
        line.match_indices(sign).any(|(at, _)| !line[..at].ends_with(char::is_alphanumeric))
    };
    let mut own = ends.filter(|line| !prompt.contains(line.trim())).map(str::to_lowercase);
    own.any(|line| SIGNS.into_iter().any(|sign| starts_a_word(&line, sign)))
}

/// The root that the client will use. A relative one is made absolute in `env`, since the call runs elsewhere.
fn settle_root(about: &Description, env: &mut BTreeMap<String, String>, home: &Path) -> PathBuf {
    let name = about.root_variable;
    let moved = env.get(name).map(Into::into).or_else(|| std::env::var_os(name));
    let Some(root) = moved.as_ref().and_then(|moved| std::path::absolute(moved).ok()) else {
        return env.get("HOME").map_or(home, Path::new).join(about.home_folder);
    };
    if moved.is_some_and(|moved| Path::new(&moved).is_relative()) {
        env.insert(name.into(), root.to_string_lossy().into());
    }
    root
}

impl Model {
    /// The names that need no configuration.
    pub fn built_in() -> Vec<&'static str> {
        Agent::descriptions().filter(|agent| agent.prompting.is_some()).map(|agent| agent.name).collect()
    }

    /// Looks among the `[models]`, and then among the agents, as `AGENT` or `AGENT:MODEL`.
    pub fn named(name: &str, setup: &Setup) -> anyhow::Result<Model> {
        let Setup { models: configured, home, .. } = setup;
        let config = setup.config_path.display();
        if let Some(ModelCommand { command: Some(command), max_input_bytes, env }) = configured.get(name) {
            let Some((program, arguments)) = command.split_first() else {
                bail!("cannot use the model {name:?}: its command in {config} is empty; name a program");
            };
            return Ok(Model {
                name: name.into(),
                program: program.strip_prefix("~/").map_or(program.into(), |rest| home.join(rest)),
                arguments: arguments.to_vec(),
                caller: Caller { env: env.clone(), ..Caller::default() },
                max_input_bytes: *max_input_bytes,
                client: None,
            });
        }
        let (client, model) =
            name.split_once(':').map_or((name, None), |(client, model)| (client, Some(model)));
        if let Some(agent) = Agent::descriptions().find(|agent| agent.name == client)
            && let Some(prompting) = agent.prompting
            && model != Some("")
        {
            let entries = [client, name].into_iter().filter_map(|name| configured.get(name));
            let mut env = entries.clone().flat_map(|entry| entry.env.clone()).collect();
            let mut caller = Caller { root: settle_root(agent, &mut env, home), model: None, env };
            caller.model = model.map(String::from).or_else(|| (prompting.usual_model)(&caller));
            return Ok(Model {
                name: name.into(),
                program: agent.program.into(),
                arguments: Vec::new(),
                caller,
                max_input_bytes: entries.rev().find_map(|entry| entry.max_input_bytes),
                client: Some(prompting),
            });
        }
        let mut known = Model::built_in();
        known.extend(configured.iter().filter(|(_, it)| it.command.is_some()).map(|(name, _)| name.as_str()));
        let known = known.join(", ");
        bail!(
            "there is no model {name:?}; use one of {known}, or add these lines to {config}:\n\n\
             [models.{name:?}]\n\
             command = [\"ollama\", \"run\", \"MODEL\"]    # any program that reads a prompt on stdin and answers on stdout"
        )
    }

    /// What the person is told will be used.
    pub fn title(&self) -> String {
        if !self.is_a_client() {
            return self.name.clone();
        }
        let model = self.caller.model.as_deref().unwrap_or("its default model");
        format!("{} ({model})", self.program.display())
    }

    /// Whether a call may use up a subscription's limits.
    pub fn is_a_client(&self) -> bool {
        self.client.is_some()
    }

    /// In bytes, of which a character has one at least.
    pub(crate) fn longest_prompt(&self) -> usize {
        let own = self.client.map(|client| match client.limit {
            PromptLimit::Bytes(most) | PromptLimit::Characters(most) => most,
        });
        own.into_iter().chain(self.max_input_bytes).min().unwrap_or(usize::MAX)
    }

    /// A prompt is never cut or split, because either makes a model invent more.
    pub(crate) fn check_length(&self, prompt: &str) -> Result<(), Failure> {
        let limits = [self.max_input_bytes.map(PromptLimit::Bytes), self.client.map(|client| client.limit)];
        for limit in limits.into_iter().flatten() {
            let (length, most, unit) = match limit {
                PromptLimit::Bytes(most) => (prompt.len(), most, "bytes"),
                PromptLimit::Characters(most) => (prompt.chars().count(), most, "characters"),
            };
            if length > most {
                return Err(Failure::TooLong(format!(
                    "the session does not fit in one call ({length} {unit}, and it takes {most}); choose a model that takes more"
                )));
            }
        }
        Ok(())
    }

    /// Makes one call, whose failure holds no secret.
    pub(crate) fn ask(&self, prompt: &str, timeout: Duration) -> Result<Answer, Failure> {
        let no_answer = |why: String| Failure::NoAnswer(Secrets::Masked.apply(&why).to_string());
        let folder = tempfile::Builder::new()
            .prefix(BRIEF_FOLDER)
            .rand_bytes(BRIEF_FOLDER_RANDOM)
            .permissions(Permissions::from_mode(0o700))
            .tempdir()
            .map_err(|cause| {
                no_answer(format!("cannot make an empty folder to run it in; check TMPDIR: {cause}"))
            })?;
        let mut command =
            Exec::cmd(&self.program).args(&self.arguments).env_extend(&self.caller.env).cwd(folder.path());
        if let Some(client) = self.client {
            command = (client.command)(command, &self.caller, SYSTEM, folder.path())
                .map_err(|cause| no_answer(format!("it was not called: {cause}")))?;
        }
        let finished = xscript_process::run(command, prompt, timeout).map_err(|error| match error {
            xscript_process::Error::Interrupted => Failure::Interrupted,
            xscript_process::Error::Start(cause) => no_answer(format!(
                "cannot run {} (check PATH and config.toml): {cause}",
                self.program.display()
            )),
            late @ xscript_process::Error::TimedOut(_) => no_answer(format!("{late}; --timeout allows more")),
            error => no_answer(error.to_string()),
        })?;
        let reply = match self.client {
            Some(client) => (client.reply)(&finished.stdout),
            None => Some(Ok(Answer { text: finished.stdout.clone(), spent: Spent::default() })),
        };
        let reason = match reply {
            Some(Err(failure)) => return Err(reported(failure)),
            _ if !finished.status.success() => self.complaint(&finished, prompt),
            None => {
                format!("its output is not the JSON expected; check `{} --version`", self.program.display())
            }
            Some(Ok(answer)) if answer.text.trim().is_empty() => "its answer is empty".into(),
            Some(Ok(answer)) => return Ok(answer),
        };
        if !self.is_a_client() && is_rate_limited(&finished, prompt) {
            return Err(Failure::RateLimited { reason, until: None });
        }
        Err(Failure::NoAnswer(reason))
    }

    /// What it said in failing, but never a line of the prompt, which it may have echoed.
    fn complaint(&self, Finished { status, stderr, .. }: &Finished, prompt: &str) -> String {
        let mut lines = stderr.lines().map(str::trim).filter(|line| !line.is_empty());
        let line = match self.client {
            Some(_) if stderr.contains(prompt.trim()) => None,
            // A client's error comes before its advice on usage.
            Some(_) => {
                lines.clone().find(|line| line.to_lowercase().starts_with("error")).or(lines.next_back())
            }
            None => lines.next_back(),
        };
        match line.filter(|line| !prompt.contains(line)) {
            Some(line) => format!("it failed ({status}): {}", shortened(line)),
            None => format!("it failed ({status}); check that it runs by itself and is logged in"),
        }
    }
}

fn reported(mut failure: Failure) -> Failure {
    if let Failure::TooLong(reason) | Failure::RateLimited { reason, .. } | Failure::NoAnswer(reason) =
        &mut failure
    {
        *reason = format!("it reported: {}", shortened(reason));
    }
    failure
}

/// Masks first, since half a credential would not be known for one.
fn shortened(reason: &str) -> String {
    let masked = Secrets::Masked.apply(reason);
    masked.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(LONGEST_REASON).collect()
}
