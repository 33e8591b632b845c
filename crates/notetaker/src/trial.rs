//! A first call on made-up words, to learn whether the service will get answers.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use xscript_distill::DEFAULT_BRIEF_BYTES;
use xscript_process::Exec;
use xscript_setup::{SERVICE_CONFIG, Setup};

use crate::caller::Caller;
use crate::client::Model;
use crate::prompts;

const TIMEOUT: Duration = Duration::from_secs(300);
const RECORD: &str = "# A trial

- [L1] **Human**
  Keep the shopping carts in SQLite. No Redis: it is one more thing to run.
- [L2] Assistant
  The carts are now kept in SQLite.
";

/// Makes the call in this process, and says which model answered and what that took.
pub fn try_model(name: &str, setup: &Setup) -> Result<String> {
    let model = Model::named(name, setup)?;
    let caller = Caller::new(&model, TIMEOUT);
    let answer = caller.ask(&prompts::for_notes(RECORD, "", DEFAULT_BRIEF_BYTES))?;
    let has_json = prompts::objects_in::<serde_json::Value>(&answer).next().is_some();
    ensure!(has_json, "its answer has no line of JSON; choose a model that follows instructions");
    Ok(format!("{} answers: {}.", model.title(), caller.spending()))
}

/// Has this program make the call with no more of an environment than the service has.
pub fn try_as_service(name: &str, setup: &Setup) -> Result<String> {
    let program = std::env::current_exe().context("cannot find this program, to make a trial call")?;
    let command = Exec::cmd(program).env_clear().env_extend(setup.whole_service_environment());
    let command =
        command.env(SERVICE_CONFIG, &setup.config_path).args(["note", "auto", "--trial", "--", name]);
    let finished = xscript_process::run(command, "", TIMEOUT + Duration::from_secs(10))?;
    if !finished.status.success() {
        bail!(
            "the service would get no notes from {name}, so nothing was turned on: {}\n\
             If it needs a key, note that the service has none of this shell's: give it `env` under [models] in {}.",
            finished.stdout.trim(),
            setup.show(&setup.config_path)
        );
    }
    Ok(finished.stdout.trim().to_owned())
}
