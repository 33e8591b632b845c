use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use xscript_service::{Error, Manager};

use crate::machine::Machine;

const UNIT: &str = "home/.config/systemd/user/xscriptd.service";
const PROBE: &str = "--user show --property=UnitPath --value";

fn installed() -> Machine {
    let machine = Machine::new(Manager::Systemd);
    machine.install().unwrap();
    machine.take_calls();
    machine
}

#[test]
fn installing_again_replaces_the_unit_and_restarts() {
    let machine = installed();
    machine.service().install(Path::new("/new/xscriptd"), &["run".into(), "my files".into()]).unwrap();

    let unit = fs::read_to_string(machine.path(UNIT)).unwrap();
    assert!(unit.contains("\nExecStart=\"/new/xscriptd\" \"run\" \"my files\"\n"), "{unit}");
    let enable = "--user enable --force ~/.config/systemd/user/xscriptd.service";
    assert_eq!(
        machine.take_calls(),
        [PROBE, "--user daemon-reload", enable, "--user restart xscriptd.service"]
    );
}

#[test]
fn without_a_manager_nothing_is_written_and_the_error_says_what_to_do() {
    let machine = Machine::new(Manager::Systemd);
    machine.fail("show", &[1]);
    let unreachable = machine.install().unwrap_err();
    fs::remove_file(machine.path("control")).unwrap();
    let missing = machine.service().check_manager().unwrap_err();

    assert!(!machine.path("home").exists());
    for (error, cause) in [(unreachable, "show failed: 1"), (missing, "cannot run")] {
        assert!(matches!(error, Error::NoManager { manager: Manager::Systemd, .. }));
        for part in [cause, "XDG_RUNTIME_DIR", "xscriptd run"] {
            assert!(error.to_string().contains(part), "{error}");
        }
    }
}

#[test]
fn a_failed_start_names_the_command_and_the_log() {
    let machine = Machine::new(Manager::Systemd);
    machine.fail("restart", &[1]);
    let message = machine.install().unwrap_err().to_string();
    assert!(message.contains("--user restart xscriptd.service` failed: restart failed: 1"), "{message}");
    assert!(message.contains(&machine.service().logs_command()), "{message}");
}

#[test]
fn a_folder_that_cannot_be_made_is_named() {
    let machine = Machine::new(Manager::Systemd);
    fs::write(machine.path("home"), "").unwrap();
    let message = machine.install().unwrap_err().to_string();
    assert!(message.starts_with("cannot create") && message.contains(".config/systemd/user"), "{message}");
}

#[test]
fn a_relative_program_is_refused() {
    let machine = Machine::new(Manager::Systemd);
    let result = machine.service().install(Path::new("bin/xscriptd"), &[]);
    assert!(matches!(result, Err(Error::Unrepresentable { .. })));
    assert!(!machine.service().is_installed());
}

#[test]
fn the_unit_follows_config_home_only_if_the_manager_does() {
    for (searched, expected) in [("xdg", "xdg/systemd/user/xscriptd.service"), ("home/.config", UNIT)] {
        let machine = Machine::new(Manager::Systemd);
        machine
            .answer("show", &format!("{}/systemd/user /etc/systemd/user", machine.path(searched).display()));
        let service = machine.service_with_config_home("xdg");
        service.install(Path::new("/bin/xscriptd"), &[]).unwrap();

        assert!(service.is_installed());
        assert_eq!(service.definition_path(), machine.path(expected));
        assert!(service.uninstall().unwrap());
        assert!(!machine.path(expected).exists());
    }
}

#[test]
fn uninstall_stops_disables_and_removes_once() {
    let machine = installed();
    assert!(machine.service().uninstall().unwrap());
    assert_eq!(
        machine.take_calls(),
        [PROBE, "--user stop xscriptd.service", "--user disable xscriptd.service", "--user daemon-reload"]
    );
    assert!(!machine.service().uninstall().unwrap());
    assert!(machine.take_calls().is_empty());
}

#[test]
fn uninstall_without_a_manager_removes_only_the_unit_and_its_link() {
    let machine = installed();
    let wants = machine.path("home/.config/systemd/user/default.target.wants");
    fs::create_dir(&wants).unwrap();
    symlink(machine.path(UNIT), wants.join("xscriptd.service")).unwrap();
    fs::write(wants.join("other.service"), "").unwrap();
    machine.fail("show", &[1]);

    assert!(machine.service().uninstall().unwrap());
    assert!(!machine.path(UNIT).exists());
    let left: Vec<_> = fs::read_dir(wants).unwrap().map(|entry| entry.unwrap().file_name()).collect();
    assert_eq!(left, ["other.service"]);
}

#[test]
fn a_failed_stop_keeps_the_unit_only_while_the_daemon_runs() {
    let machine = installed();
    machine.fail("stop", &[1, 5]);
    machine.fail("is-active", &[0, 3]);
    assert!(matches!(machine.service().uninstall(), Err(Error::Refused { .. })));
    assert!(machine.service().uninstall().unwrap());
}
