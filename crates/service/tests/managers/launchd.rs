use std::ffi::OsString;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::time::UNIX_EPOCH;

use plist::{Dictionary, Value};
use xscript_service::{Error, Manager};

use crate::machine::Machine;

const BOOTOUT: &str = "bootout gui/UID/local.xscriptd";
const BOOTSTRAP: &str = "bootstrap gui/UID ~/Library/LaunchAgents/local.xscriptd.plist";
const KICKSTART: &str = "kickstart gui/UID/local.xscriptd";

fn bootstraps(machine: &Machine) -> usize {
    machine.take_calls().iter().filter(|call| *call == BOOTSTRAP).count()
}

#[test]
fn a_first_install_boots_out_enables_bootstraps_and_kickstarts() {
    let machine = Machine::new(Manager::Launchd);
    machine.fail("bootout", &[3]);
    machine.install().unwrap();
    assert_eq!(
        machine.take_calls(),
        ["print gui/UID", BOOTOUT, "enable gui/UID/local.xscriptd", BOOTSTRAP, KICKSTART]
    );
}

#[test]
fn the_property_list_holds_the_exact_words_and_an_openable_log() {
    let machine = Machine::new(Manager::Launchd);
    let service = machine.service();
    let words = ["/My Tools/xscriptd", "run", "<a> & \"b\" 'c' 5% $d \\", " line\nbreak ", "日本"];
    let arguments: Vec<OsString> = words[1..].iter().map(OsString::from).collect();
    service.install(Path::new(words[0]), &arguments).unwrap();

    let path = service.definition_path();
    let job: Dictionary = plist::from_file(&path).unwrap();
    assert_eq!(job["ProgramArguments"], Value::Array(words.map(Value::from).to_vec()));
    assert_eq!(job["Label"].as_string(), path.file_stem().unwrap().to_str());
    assert_eq!(job["KeepAlive"], Value::Boolean(true));
    assert_eq!(job["ProcessType"].as_string(), Some("Standard"));
    assert_eq!(job["MaterializeDatalessFiles"], Value::Boolean(true));
    let limits = job["SoftResourceLimits"].as_dictionary().unwrap();
    assert!(limits["NumberOfFiles"].as_unsigned_integer() > Some(12 * 500));
    assert_eq!(job["Umask"].as_unsigned_integer(), Some(0o077));
    assert_eq!(fs::metadata(&path).unwrap().permissions().mode() & 0o022, 0);
    let log_file = service.log_file().unwrap();
    assert_eq!(job["StandardErrorPath"].as_string(), log_file.to_str());
    assert!(log_file.parent().unwrap().is_dir());
}

#[test]
fn words_that_xml_cannot_hold_are_refused_before_any_change() {
    let machine = Machine::new(Manager::Launchd);
    for word in [b"caf\xe9".to_vec(), b"bell\x07".to_vec()] {
        let result = machine.service().install(Path::new("/bin/xscriptd"), &[OsString::from_vec(word)]);
        assert!(matches!(result, Err(Error::Unrepresentable { .. })));
    }
    assert!(machine.take_calls().is_empty() && !machine.path("home").exists());
}

#[test]
fn bootstrap_is_retried_while_the_old_job_unloads() {
    let machine = Machine::new(Manager::Launchd);
    machine.install().unwrap();
    machine.take_calls();
    machine.fail("bootout", &[36]);
    machine.fail("bootstrap", &[5, 37]);
    machine.install().unwrap();
    assert_eq!(bootstraps(&machine), 3);
}

#[test]
fn a_first_install_outlasts_five_busy_seconds() {
    let machine = Machine::new(Manager::Launchd);
    let free_at = UNIX_EPOCH.elapsed().unwrap().as_secs() + 6;
    fs::write(machine.path("bootstrap.busy"), free_at.to_string()).unwrap();
    machine.install().unwrap();
    assert!(bootstraps(&machine) > 1);
}

#[test]
fn kickstart_may_find_the_job_starting_but_not_switched_off() {
    let machine = Machine::new(Manager::Launchd);
    machine.fail("kickstart", &[37, 113]);
    machine.install().unwrap();
    let message = machine.install().unwrap_err().to_string();
    assert!(message.contains("kickstart failed: 113") && message.contains("Login Items"), "{message}");
}

#[test]
fn bootstrap_gives_up_in_the_end_and_at_once_on_other_errors() {
    let machine = Machine::new(Manager::Launchd);
    machine.fail("bootstrap", &[5; 100]);
    let message = machine.install().unwrap_err().to_string();
    assert!(message.contains("bootstrap failed: 5") && message.contains("launchctl print"), "{message}");
    assert!((2..100).contains(&bootstraps(&machine)));

    machine.fail("bootstrap", &[122]);
    assert!(matches!(machine.install(), Err(Error::Refused { .. })));
    assert_eq!(bootstraps(&machine), 1);
}

#[test]
fn without_a_desktop_login_install_writes_nothing_and_uninstall_still_works() {
    let machine = Machine::new(Manager::Launchd);
    machine.fail("print", &[125, 0, 125]);
    assert!(matches!(machine.install(), Err(Error::NoManager { manager: Manager::Launchd, .. })));
    assert!(!machine.path("home").exists());

    machine.install().unwrap();
    assert!(machine.service().uninstall().unwrap());
    assert!(!machine.service().is_installed());
}

#[test]
fn uninstall_boots_out_once_and_keeps_the_log() {
    let machine = Machine::new(Manager::Launchd);
    machine.install().unwrap();
    machine.take_calls();
    let log_file = machine.service().log_file().unwrap();
    fs::write(&log_file, "started\n").unwrap();

    assert!(machine.service().uninstall().unwrap());
    assert!(!machine.service().uninstall().unwrap());
    assert_eq!(machine.take_calls(), ["print gui/UID", BOOTOUT]);
    assert!(log_file.exists());
}

#[test]
fn a_failed_bootout_keeps_the_definition_only_while_the_job_is_loaded() {
    let machine = Machine::new(Manager::Launchd);
    machine.install().unwrap();
    machine.fail("bootout", &[1, 1]);
    machine.fail("print", &[0, 0, 0, 113]);
    assert!(matches!(machine.service().uninstall(), Err(Error::Refused { .. })));
    assert!(machine.service().uninstall().unwrap());
}
