//! The launchd agent.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use plist::{Dictionary, Value};

use crate::control::{Control, Failure};
use crate::{Error, Manager, definition};

const TEMPLATE: &str = include_str!("../../../launchd/local.xscriptd.plist");
const LABEL: &str = "local.xscriptd";
const LOG_FILE: &str = "Library/Logs/xscriptd/xscriptd.log";

/// `bootstrap` exits with EIO or EALREADY, as macOS numbers them, while a job of that label is unloading.
const BUSY_CODES: [i32; 2] = [5, 37];
/// `bootout` exits with ESRCH or "could not find service" when no such job is loaded, and with
/// EINPROGRESS when the job is still on its way out.
const UNLOADED_CODES: [i32; 3] = [3, 113, 36];
/// `kickstart` exits with EINPROGRESS or EALREADY when launchd is starting the job by itself.
const STARTING_CODES: [i32; 2] = [36, 37];
/// Since macOS 13 a job can be switched off there, and then nothing starts it.
const LOGIN_ITEMS: &str = "System Settings > General > Login Items";
const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// `bootstrap` can be busy for about 5 s after any `bootout`.
const PATIENCE: Duration = Duration::from_secs(15);
/// A little more than the template's `ExitTimeOut`.
const PATIENCE_WITH_OLD_DAEMON: Duration = Duration::from_secs(35);

#[derive(Clone, Debug)]
pub(crate) struct Agent {
    home: PathBuf,
    domain: String,
}

impl Agent {
    pub(crate) fn new(home: &Path, user_id: u32) -> Self {
        Self { home: home.to_owned(), domain: format!("gui/{user_id}") }
    }

    pub(crate) fn path(&self) -> PathBuf {
        self.home.join(format!("Library/LaunchAgents/{LABEL}.plist"))
    }

    pub(crate) fn log_file(&self) -> PathBuf {
        self.home.join(LOG_FILE)
    }

    pub(crate) fn restart_advice(&self) -> String {
        format!("xscriptd must be switched on in {LOGIN_ITEMS}.")
    }

    pub(crate) fn logs_command(&self) -> String {
        format!("tail ~/{LOG_FILE}")
    }

    pub(crate) fn check_manager(&self, control: &Control) -> Result<(), Error> {
        let described = control.run(&[&"print", &self.domain]);
        described.map(drop).map_err(|failure| failure.into_no_manager(Manager::Launchd))
    }

    pub(crate) fn install(
        &self,
        control: &Control,
        program: &Path,
        arguments: &[OsString],
    ) -> Result<(), Error> {
        let log_file = self.log_file();
        let property_list = render(program, arguments, &log_file)?;
        self.check_manager(control)?;
        // launchd does not start a job whose log it cannot open, and says nothing.
        definition::create_folder(log_file.parent().unwrap_or(&self.home))?;
        let was_installed = self.path().is_file();
        definition::write(&self.path(), &property_list)?;
        self.boot_out(control)?;
        // The disabled state is kept outside the definition, and outlives it.
        control.run(&[&"enable", &self.target()]).map_err(|failure| self.refusal(failure))?;
        self.bootstrap(control, if was_installed { PATIENCE_WITH_OLD_DAEMON } else { PATIENCE })?;
        self.kickstart(control)
    }

    pub(crate) fn uninstall(&self, control: &Control) -> Result<(), Error> {
        if self.check_manager(control).is_ok() {
            self.boot_out(control)?;
        }
        definition::remove(&self.path())
    }

    fn boot_out(&self, control: &Control) -> Result<(), Error> {
        match control.run(&[&"bootout", &self.target()]) {
            Ok(_) => Ok(()),
            Err(failure) if failure.exit_code.is_some_and(|code| UNLOADED_CODES.contains(&code)) => Ok(()),
            // The codes vary between releases; what matters is whether the job is still there.
            Err(_) if control.run(&[&"print", &self.target()]).is_err() => Ok(()),
            Err(failure) => Err(self.refusal(failure)),
        }
    }

    fn bootstrap(&self, control: &Control, patience: Duration) -> Result<(), Error> {
        let deadline = Instant::now() + patience;
        while let Err(failure) = control.run(&[&"bootstrap", &self.domain, &self.path()]) {
            let is_busy = failure.exit_code.is_some_and(|code| BUSY_CODES.contains(&code));
            if !is_busy || Instant::now() >= deadline {
                return Err(self.refusal(failure));
            }
            thread::sleep(RETRY_PAUSE);
        }
        Ok(())
    }

    /// `bootstrap` can succeed and leave the start pending. Without `-k`, a daemon that has started is left alone.
    fn kickstart(&self, control: &Control) -> Result<(), Error> {
        match control.run(&[&"kickstart", &self.target()]) {
            Ok(_) => Ok(()),
            Err(failure) if failure.exit_code.is_some_and(|code| STARTING_CODES.contains(&code)) => Ok(()),
            Err(failure) => Err(self.refusal(failure)),
        }
    }

    fn target(&self) -> String {
        format!("{}/{LABEL}", self.domain)
    }

    fn refusal(&self, failure: Failure) -> Error {
        let target = self.target();
        failure.into_refusal(format!(
            "Check that xscriptd is switched on in {LOGIN_ITEMS}.\n\
             Look at `launchctl print {target}`, then try again from a desktop login."
        ))
    }
}

fn render(program: &Path, arguments: &[OsString], log_file: &Path) -> Result<Vec<u8>, Error> {
    let invalid = |error: plist::Error| Error::Template { cause: error.to_string() };
    let words = [program.as_os_str()].into_iter().chain(arguments.iter().map(OsString::as_os_str));
    let mut job: Dictionary = plist::from_bytes(TEMPLATE.as_bytes()).map_err(invalid)?;
    job.insert("ProgramArguments".into(), Value::Array(words.map(xml_string).collect::<Result<_, _>>()?));
    // This catches what the daemon says before it has opened its log.
    job.insert("StandardErrorPath".into(), xml_string(log_file.as_os_str())?);
    let mut xml = Vec::new();
    Value::Dictionary(job).to_writer_xml(&mut xml).map_err(invalid)?;
    xml.push(b'\n');
    Ok(xml)
}

fn xml_string(word: &OsStr) -> Result<Value, Error> {
    let is_refused = |character: char| character.is_ascii_control() && !matches!(character, '\t' | '\n');
    match word.to_str() {
        Some(text) if !text.contains(is_refused) => Ok(text.into()),
        _ => Err(Error::Unrepresentable {
            word: word.to_owned(),
            reason: "a property list holds only UTF-8 text without control characters",
        }),
    }
}
