use std::ffi::OsString;
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use jiff::Timestamp;
use xscript_health::heartbeat::Heartbeat;
use xscript_service::{Manager, Service};
use xscript_setup::{config, program, remotes};

use crate::Outcome;
use crate::context::Context;
use crate::output::progress::Progress;
use crate::output::{note, say, text, wrapped};

const START_PATIENCE: Duration = Duration::from_secs(20);

const USES: &str = "\
Use what is archived:
  Find what was said         xscriptd search WORDS
  See where a project is     xscriptd brief --project .
  Ask why code is as it is   xscriptd why PATH:LINE";

#[derive(Debug, clap::Args)]
pub struct Install {
    /// The service manager: systemd or launchd [default: this system's]
    #[arg(long)]
    manager: Option<Manager>,
}

/// A service sees no shell variables, so everything that came from them is spelled out.
fn arguments(context: &Context, service: &Service) -> Vec<OsString> {
    let mut arguments: Vec<OsString> = vec!["run".into()];
    arguments.extend(["--archive".into(), context.settings.archive.clone().into()]);
    arguments.extend(["--config".into(), context.config_path.clone().into()]);
    for root in &context.resolved_roots {
        let mut pair = OsString::from(format!("{}=", root.agent));
        pair.push(&root.path);
        arguments.extend(["--root".into(), pair]);
    }
    arguments.extend(service.log_file().into_iter().flat_map(|log| ["--log".into(), log.into()]));
    arguments
}

/// Leaves out what is already set up.
fn print_next_steps(context: &Context) -> Result<()> {
    say!("\nNext:")?;
    if context.briefs.is_none() {
        say!("  Have a model take notes    xscriptd note auto claude")?;
    }
    say!("  Check on it at any time    xscriptd status")?;
    if remotes::all(context).is_ok_and(|all| all.is_empty()) {
        say!("  Keep a copy off this disk  xscriptd remote add NAME URL")?;
    }
    if !context.connections().exists() {
        say!("  Let an agent read it       xscriptd connect claude")?;
    }
    Ok(say!("\n{USES}")?)
}

impl Install {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        let (manager, service) = context.service(self.manager);
        // The import comes first and in the foreground: it is what saves the sessions next to be deleted.
        let imported = super::sync::capture(context, &|| Progress::new().reassuring())?;
        if let Err(error) = service.check_manager() {
            let message = format!("The service was not installed: {}", text::block(&error.to_string()));
            note!("\n{}", wrapped(&message, 0));
            return Ok(Outcome::Failed);
        }
        let (archive, was_installed) = (&context.settings.archive, service.is_installed());
        let daemon = || Heartbeat::of_running(archive);
        if let Some(Heartbeat { pid, .. }) = daemon().filter(|_| !was_installed) {
            bail!(
                "cannot start the service while `xscriptd run` is running (process {pid}); stop that, then install again"
            );
        }
        let program = program::settle(&context.home)?;
        let asked = Timestamp::now();
        context.record_install(manager, &program.path)?;
        service.install(&program.path, &arguments(context, &service))?;
        // The manager may have spent longer than this patience on stopping the old daemon.
        let waiting = Instant::now();
        while daemon().is_none_or(|heartbeat| heartbeat.started < asked) {
            if waiting.elapsed() > START_PATIENCE {
                bail!(
                    "the service is installed but has not started; its log says why: {}",
                    service.logs_command()
                );
            }
            std::thread::sleep(Duration::from_millis(50));
        }
        let verb = if was_installed { "updated" } else { "installed" };
        let definition = context.show(&service.definition_path());
        say!("{}", wrapped(&format!("The service is {verb} and running ({manager}, {definition})."), 0))?;
        if program.is_copy {
            let message = format!(
                "This program lies in a cache, or in a folder for this version only, so the service runs a copy: \
                 {}. Run `xscriptd install` again after each upgrade.",
                context.show(&program.path)
            );
            say!("{}", wrapped(&message, 0))?;
        }
        if service.stops_at_logout() {
            say!("It stops when you log out. To keep it running:  loginctl enable-linger")?;
        }
        // The service runs without it, as it must where the folder is read-only.
        if let Err(error) = config::write_example(&context.config_path) {
            note!("{}", text::block(&format!("{error:#}")));
        }
        print_next_steps(context)?;
        Ok(imported)
    }
}
