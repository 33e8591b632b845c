//! The launchd agent.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use plist::{Dictionary, Value};

use crate::{Error, Service, definition};

const TEMPLATE: &str = include_str!("../../../launchd/local.xscriptd.plist");
const LABEL: &str = "local.xscriptd";
pub(crate) const LOG_FILE: &str = "Library/Logs/xscriptd/xscriptd.log";

/// `bootstrap` exits with EIO or EALREADY, as macOS numbers them, while a job of that label is unloading.
const BUSY_CODES: [i32; 2] = [5, 37];
/// `bootout` exits with ESRCH or "could not find service" when no such job is loaded, and with
/// EINPROGRESS when the job is still on its way out.
const UNLOADED_CODES: [i32; 3] = [3, 113, 36];
/// `kickstart` exits with EINPROGRESS or EALREADY when launchd is starting the job by itself.
const STARTING_CODES: [i32; 2] = [36, 37];
/// Since macOS 13 a job can be switched off there, and then nothing starts it.
pub(crate) const LOGIN_ITEMS: &str = "System Settings > General > Login Items";
const RETRY_PAUSE: Duration = Duration::from_millis(250);
/// `bootstrap` can be busy for about 5 s after any `bootout`.
const PATIENCE: Duration = Duration::from_secs(15);
/// A little more than the template's `ExitTimeOut`.
const PATIENCE_WITH_OLD_DAEMON: Duration = Duration::from_secs(35);

pub(crate) fn path(service: &Service) -> PathBuf {
    service.home.join(format!("Library/LaunchAgents/{LABEL}.plist"))
}

pub(crate) fn domain() -> String {
    format!("gui/{}", rustix::process::getuid().as_raw())
}

fn target() -> String {
    format!("{}/{LABEL}", domain())
}

pub(crate) fn advice() -> String {
    let target = target();
    format!(
        "Check that xscriptd is switched on in {LOGIN_ITEMS}.\n\
         Look at `launchctl print {target}`, then try again from a desktop login."
    )
}

fn is_one_of(codes: &[i32], error: &Error) -> bool {
    matches!(error, Error::Refused { exit_code: Some(code), .. } if codes.contains(code))
}

pub(crate) fn install(service: &Service, program: &Path, arguments: &[OsString]) -> Result<(), Error> {
    let log_file = service.home.join(LOG_FILE);
    let property_list = render(program, arguments, &log_file)?;
    service.probe()?;
    // launchd does not start a job whose log it cannot open, and says nothing.
    definition::create_folder(log_file.parent().unwrap_or(&service.home))?;
    let patience = if service.is_installed() { PATIENCE_WITH_OLD_DAEMON } else { PATIENCE };
    definition::write(&path(service), &property_list)?;
    boot_out(service)?;
    // The disabled state is kept outside the definition, and outlives it.
    service.run(&[&"enable", &target()])?;
    let deadline = Instant::now() + patience;
    while let Err(error) = service.run(&[&"bootstrap", &domain(), &path(service)]) {
        if !is_one_of(&BUSY_CODES, &error) || Instant::now() >= deadline {
            return Err(error);
        }
        thread::sleep(RETRY_PAUSE);
    }
    // `bootstrap` can succeed and leave the start pending. Without `-k`, a daemon that has started is left alone.
    match service.run(&[&"kickstart", &target()]) {
        Err(error) if !is_one_of(&STARTING_CODES, &error) => Err(error),
        _ => Ok(()),
    }
}

pub(crate) fn uninstall(service: &Service) -> Result<(), Error> {
    if service.probe().is_ok() {
        boot_out(service)?;
    }
    definition::remove(&path(service))
}

fn boot_out(service: &Service) -> Result<(), Error> {
    match service.run(&[&"bootout", &target()]) {
        Err(error) if is_one_of(&UNLOADED_CODES, &error) => Ok(()),
        // The codes vary between releases; what matters is whether the job is still there.
        Err(error) if service.run(&[&"print", &target()]).is_ok() => Err(error),
        _ => Ok(()),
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
