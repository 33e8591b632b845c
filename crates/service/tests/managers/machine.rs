//! A scratch home with a scripted service manager.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use tempfile::TempDir;
use xscript_service::{Error, Manager, Service};

pub struct Machine {
    folder: TempDir,
    manager: Manager,
}

impl Machine {
    pub fn new(manager: Manager) -> Self {
        let machine = Self { folder: tempfile::tempdir().unwrap(), manager };
        let stand_in = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/managers/stand_in.sh");
        symlink(stand_in, machine.path("control")).unwrap();
        machine
    }

    pub fn path(&self, relative: &str) -> PathBuf {
        self.folder.path().join(relative)
    }

    pub fn service(&self) -> Service {
        self.service_with_config_home("home/.config")
    }

    pub fn service_with_config_home(&self, config_home: &str) -> Service {
        Service::new(self.manager, &self.path("home"), &self.path(config_home))
            .with_control_program(&self.path("control"))
    }

    pub fn install(&self) -> Result<(), Error> {
        self.service().install(Path::new("/bin/xscriptd"), &["run".into()])
    }

    /// Makes the next calls of `verb` exit with these statuses.
    pub fn fail(&self, verb: &str, statuses: &[i32]) {
        let lines: String = statuses.iter().map(|status| status.to_string() + "\n").collect();
        fs::write(self.path(&format!("{verb}.failures")), lines).unwrap();
    }

    pub fn answer(&self, verb: &str, output: &str) {
        fs::write(self.path(&format!("{verb}.output")), output).unwrap();
    }

    /// The calls made since the last look, with `~` for the home folder and `UID` for the user.
    pub fn take_calls(&self) -> Vec<String> {
        let calls = fs::read_to_string(self.path("calls")).unwrap_or_default();
        fs::write(self.path("calls"), "").unwrap();
        let domain = format!("gui/{}", rustix::process::getuid().as_raw());
        let calls = calls.replace(self.path("home").to_str().unwrap(), "~").replace(&domain, "gui/UID");
        calls.lines().map(str::to_owned).collect()
    }
}
