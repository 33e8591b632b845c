//! Runs the binary as a user whom permissions bind, which root is not.

use std::fs;
use std::os::unix::fs::{PermissionsExt, lchown};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use crate::harness::{Home, Ran};

const NOBODY: u32 = 65534;

fn give_away(path: &Path) {
    // Changing the owner again would change the ctime.
    if path.symlink_metadata().is_ok_and(|it| std::os::unix::fs::MetadataExt::uid(&it) != NOBODY) {
        lchown(path, Some(NOBODY), Some(NOBODY)).unwrap();
    }
    fs::read_dir(path).into_iter().flatten().flatten().for_each(|entry| give_away(&entry.path()));
}

pub fn command(home: &Home, arguments: &[&str]) -> Command {
    let usual = home.command(arguments);
    if !rustix::process::geteuid().is_root() {
        return usual;
    }
    // The build folder may be closed to other users. A copy written by this process could still be open in
    // another test's child, and then would not start.
    let binary = home.path.join("xscriptd");
    if !binary.exists() {
        assert!(Command::new("cp").arg(usual.get_program()).arg(&binary).status().unwrap().success());
    }
    give_away(&home.path);
    let mut command = Command::new(binary);
    command.args(arguments).env_clear().current_dir(&home.path).uid(NOBODY).gid(NOBODY);
    command.envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
    command
}

pub fn run(home: &Home, arguments: &[&str]) -> Ran {
    command(home, arguments).output().unwrap().into()
}

pub fn set_mode(path: impl AsRef<Path>, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}
