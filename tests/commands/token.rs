//! `store/machine`, which names the archive on its remotes.

use std::fs;

use crate::harness::Home;
use crate::scenes::archived;

fn pushed() -> Home {
    let (home, ..) = archived();
    assert!(home.daemon(&[]).terminate().success());
    home.ok(&["remote", "add", "disk", "remote"]);
    home.ok(&["push"]);
    home
}

fn folders(home: &Home) -> usize {
    fs::read_dir(home.path.join("remote/machines")).unwrap().count()
}

#[track_caller]
fn assert_damaged_and_not_vanished(home: &Home) {
    home.run(&["verify"]).expect(3).says("store/machine").says("verify --repair");
    home.ok(&["list"]).says("store/machine");
    assert!(home.problem("damage").is_object());
    assert!(home.problem("archive_vanished").is_null());
}

#[test]
fn either_copy_is_mended_from_the_other_and_the_remote_folder_stays() {
    let home = pushed();
    for name in ["store/machine", "store/machine.spare"] {
        let path = home.archive().join(name);
        let sound = fs::read(&path).unwrap();
        let mut rotten = sound.clone();
        rotten[3] = if sound[3] == b'0' { b'1' } else { b'0' };
        fs::write(&path, rotten).unwrap();
        assert_damaged_and_not_vanished(&home);
        home.ok(&["push"]);
        home.ok(&["verify", "--repair"]).says("whole again");
        assert_eq!(fs::read(&path).unwrap(), sound);
        home.ok(&["push"]);
        home.ok(&["status"]);
        assert_eq!(folders(&home), 1);
    }
}

#[test]
fn a_token_that_cannot_be_mended_gets_a_new_folder_only_after_saying_so() {
    for is_deleted in [false, true] {
        let home = pushed();
        let path = home.archive().join("store/machine");
        if is_deleted {
            fs::remove_file(path).unwrap();
        } else {
            fs::write(path.with_extension("spare"), "").unwrap();
            fs::write(path, "").unwrap();
        }
        assert_damaged_and_not_vanished(&home);
        home.run(&["push"]).expect(1).says("verify --repair");
        assert_eq!(folders(&home), 1);
        home.ok(&["verify", "--repair"]).says("a new folder");
        home.ok(&["push"]);
        home.ok(&["status"]);
    }
}
