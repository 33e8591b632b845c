//! Tails merge, orphans go and the journal shrinks.

use xscript_archive::{Everything, Scope, Silent};

use crate::harness::records::{claude_path, noise};
use crate::harness::{Home, set_age};
use crate::stored::{Session, files, open, orphan, store_bytes, sync_one_object};

#[test]
fn a_thousand_appends_end_as_small_as_one_import() {
    let (home, at_once) = (Home::new(), Home::new());
    let mut session = Session::new(&home, 1, 100);
    let archive = open(&home);
    for seed in 0..1000 {
        session.say(&noise(seed, 200));
        xscript_archive::reconcile(&archive, &Scope::All, &mut Everything, &Silent).unwrap();
    }
    assert!(files(&home, "loose").len() > 990);
    home.ok(&["compact"]);
    at_once.write(claude_path(&session.id), &session.text);
    at_once.ok(&["sync"]);
    let (merged, imported) = (store_bytes(&home), store_bytes(&at_once));
    assert!(merged * 10 <= imported * 11, "{merged} bytes against {imported}");
    session.assert_archived(&home);
}

#[test]
fn an_orphan_goes_only_after_its_grace() {
    let home = Home::new();
    let session = Session::new(&home, 1, 100);
    set_age(&sync_one_object(&home), 30);
    let orphan = orphan(&home);
    home.ok(&["compact"]).says("orphans go after a day");
    set_age(&orphan, 2);
    home.ok(&["compact"]);
    assert!(!orphan.exists());
    session.assert_archived(&home);
}
