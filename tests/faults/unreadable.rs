//! A file that cannot be read is neither absent nor damaged. `tests/system/failing_disk.py` does this with real I/O
//! errors, for every command and every kind of file.

use crate::harness::Home;
use crate::stored::{Session, files, sync_one_object, while_unreadable};

/// Two pruned sessions that share a pack, the first with an append in a loose object.
fn archived() -> (Home, [Session; 2]) {
    let home = Home::new();
    let mut sessions = [1, 2].map(|number| Session::new(&home, number, 1000));
    home.ok(&["sync"]);
    sessions[0].say("More");
    sync_one_object(&home);
    sessions.iter().for_each(Session::prune);
    home.ok(&["sync"]);
    (home, sessions)
}

#[test]
fn commands_name_the_file_and_draw_no_conclusion() {
    let commands: [&[&str]; 5] =
        [&["forget", "01", "--yes"], &["compact"], &["verify", "--repair"], &["reindex"], &["verify"]];
    for folder in ["packs", "loose", "journal"] {
        for command in commands {
            println!("{folder}: {command:?}");
            let (home, sessions) = archived();
            let listed = home.json(&["list"]);
            let victim = files(&home, folder).remove(0);
            while_unreadable(&home, &victim, || {
                let ran = home.run(command).says(victim.file_name().unwrap().to_str().unwrap());
                assert!(matches!(ran.code, Some(1 | 3)), "{ran:?}");
            });
            sessions.iter().for_each(|session| session.assert_archived(&home));
            assert_eq!(home.json(&["list"]), listed);
            home.ok(&["status"]);
            home.ok(&["verify"]);
            assert!(files(&home, "damaged").is_empty());
        }
    }
}
