use anyhow::Result;
use xscript_health::expected;
use xscript_service::Manager;

use crate::Outcome;
use crate::context::Context;
use crate::output::say;

#[derive(Debug, clap::Args)]
pub struct Uninstall {
    /// The service manager: systemd or launchd [default: the one it was installed with]
    #[arg(long)]
    manager: Option<Manager>,
}

impl Uninstall {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        let was_installed = context.service(self.manager).1.uninstall()?;
        context.forget_install()?;
        expected::forget(context)?;
        // A connected client may have been told to start the same copy.
        if !context.connections().exists() {
            xscript_setup::program::remove_copy(&context.home)?;
        }
        say!("{}", if was_installed { "The service is removed." } else { "No service was installed." })?;
        if context.settings.archive.exists() {
            say!("The archive stays in {}.", context.show(&context.settings.archive))?;
        }
        Ok(Outcome::Done)
    }
}
