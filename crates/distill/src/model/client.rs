//! The models that can be named, and one call of one.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde::Deserialize;
use xscript_agents::{Agent, BRIEF_FOLDER, BRIEF_FOLDER_RANDOM, PromptLimit, Prompting, Reply};
use xscript_process::{Exec, Finished};
use xscript_query::Secrets;

use super::prompt::SYSTEM;

const LONGEST_REASON: usize = 300;

/// A command that takes a prompt on stdin and answers on stdout, as `config.toml` gives it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ModelCommand {
    command: Vec<String>,
    /// The longest prompt that it reads whole.
    max_input_bytes: Option<usize>,
    /// Variables for it, which a service would not have.
    #[serde(default)]
    env: BTreeMap<String, String>,
}

/// An agent's client or a configured command.
pub struct Model {
    /// What it was asked for by.
    pub name: String,
    program: PathBuf,
    arguments: Vec<String>,
    env: BTreeMap<String, String>,
    prompting: Prompting,
}

/// A name that is no model's, or that of an empty command.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct UnusableModel(String);

/// Why a model gave no brief, in words that hold no secret.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Failure {
    /// The person stopped it.
    #[error("interrupted")]
    Interrupted,
    /// The session does not fit in one call.
    #[error("{0}")]
    TooLong(String),
    /// Its provider wants no more calls for now.
    #[error("{0}")]
    RateLimited(String),
    #[error("{0}")]
    NoAnswer(String),
}

impl Failure {
    /// Whether the next session is likely to fare no better.
    pub fn is_the_models(&self) -> bool {
        matches!(self, Failure::RateLimited(_) | Failure::NoAnswer(_))
    }
}

/// Looks at the end of what a command said in failing, less its echo of the prompt.
fn is_rate_limited(finished: &Finished, prompt: &str) -> bool {
    const SIGNS: [&str; 7] =
        ["rate limit", "rate_limit", "rate-limit", "usage limit", "too many requests", "quota", "429"];
    let ends = finished.stderr.lines().rev().take(5).chain(finished.stdout.lines().rev().take(5));
    let mut own = ends.filter(|line| !prompt.contains(line.trim())).map(str::to_lowercase);
    own.any(|line| {
        SIGNS
            .iter()
            .any(|sign| line.match_indices(sign).any(|(at, _)| !line[..at].ends_with(char::is_alphanumeric)))
    })
}

impl Model {
    /// The names that need no configuration.
    pub fn built_in() -> Vec<&'static str> {
        Agent::descriptions().filter(|agent| agent.prompting.is_some()).map(|agent| agent.name).collect()
    }

    /// Looks among those `configured` in the file `config`, and then among the agents.
    pub fn named(
        name: &str,
        configured: &BTreeMap<String, ModelCommand>,
        config: &Path,
        home: &Path,
    ) -> Result<Model, UnusableModel> {
        let config = config.display();
        if let Some(ModelCommand { command, max_input_bytes, env }) = configured.get(name) {
            let Some((program, arguments)) = command.split_first() else {
                return Err(UnusableModel(format!(
                    "cannot use the model {name:?}: its command in {config} is empty; name a program"
                )));
            };
            let program = program.strip_prefix("~/").map_or(program.into(), |rest| home.join(rest));
            let limit = PromptLimit::Bytes(max_input_bytes.unwrap_or(usize::MAX));
            let prompting = Prompting {
                command: |client, _, _| client,
                limit,
                reply: Reply::Answer,
                echoes_prompt: false,
            };
            return Ok(Model {
                name: name.into(),
                program,
                arguments: arguments.to_vec(),
                env: env.clone(),
                prompting,
            });
        }
        if let Some(agent) = Agent::descriptions().find(|agent| agent.name == name)
            && let Some(prompting) = agent.prompting
        {
            return Ok(Model {
                name: name.into(),
                program: agent.program.into(),
                arguments: Vec::new(),
                env: BTreeMap::new(),
                prompting,
            });
        }
        let mut known = Model::built_in();
        known.extend(configured.keys().map(String::as_str));
        let known = known.join(", ");
        Err(UnusableModel(format!(
            "there is no model {name:?}; use one of {known}, or add these lines to {config}:\n\n\
             [models.{name:?}]\n\
             command = [\"ollama\", \"run\", \"MODEL\"]    # any program that reads a prompt on stdin and answers on stdout"
        )))
    }

    /// Makes one call. A prompt is never cut or split, because either makes a model invent more.
    pub(crate) fn ask(&self, prompt: &str, timeout: Duration) -> Result<String, Failure> {
        let (length, most, unit) = match self.prompting.limit {
            PromptLimit::Bytes(most) => (prompt.len(), most, "bytes"),
            PromptLimit::Characters(most) => (prompt.chars().count(), most, "characters"),
        };
        if length > most {
            return Err(Failure::TooLong(format!(
                "the session does not fit in one call ({length} {unit}, and it takes {most}); choose a model that takes more"
            )));
        }
        let folder = tempfile::Builder::new()
            .prefix(BRIEF_FOLDER)
            .rand_bytes(BRIEF_FOLDER_RANDOM)
            .tempdir()
            .map_err(|cause| {
                Failure::NoAnswer(format!("cannot make an empty folder to run it in; check TMPDIR: {cause}"))
            })?;
        let client = Exec::cmd(&self.program).args(&self.arguments).env_extend(&self.env).cwd(folder.path());
        let command = (self.prompting.command)(client, SYSTEM, folder.path());
        let answer = match xscript_process::run(command, prompt, timeout) {
            Ok(finished) if is_rate_limited(&finished, prompt) => {
                return self.answer(finished, prompt).map_err(Failure::RateLimited);
            }
            Ok(finished) => self.answer(finished, prompt),
            Err(xscript_process::Error::Interrupted) => return Err(Failure::Interrupted),
            Err(xscript_process::Error::Start(cause)) => {
                Err(format!("cannot run {} (check PATH and config.toml): {cause}", self.program.display()))
            }
            Err(late @ xscript_process::Error::TimedOut(_)) => Err(format!("{late}; --timeout allows more")),
            Err(error) => Err(error.to_string()),
        };
        answer.map_err(|why| Failure::NoAnswer(Secrets::Masked.apply(&why).to_string()))
    }

    fn answer(&self, Finished { status, stdout, stderr }: Finished, prompt: &str) -> Result<String, String> {
        match (self.prompting.reply)(stdout) {
            Reply::Error(reason) => Err(format!("it reported: {}", shortened(&reason))),
            _ if !status.success() => {
                let last = stderr.lines().map(str::trim).rfind(|line| !line.is_empty());
                // A command that wraps a client may echo the prompt too.
                match last.filter(|line| !self.prompting.echoes_prompt && !prompt.contains(line)) {
                    Some(line) => Err(format!("it failed ({status}): {}", shortened(line))),
                    None => {
                        Err(format!("it failed ({status}); check that it runs by itself and is logged in"))
                    }
                }
            }
            Reply::Unreadable => Err(format!(
                "its output is not the JSON expected; check `{} --version`",
                self.program.display()
            )),
            Reply::Answer(answer) if answer.trim().is_empty() => Err("its answer is empty".into()),
            Reply::Answer(answer) => Ok(answer),
        }
    }
}

/// Masks first, since half a credential would not be known for one.
fn shortened(reason: &str) -> String {
    Secrets::Masked.apply(reason.trim()).chars().take(LONGEST_REASON).collect()
}
