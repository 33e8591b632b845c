//! How `forget` spreads.

use serde_json::json;

use crate::harness::records::*;
use crate::harness::site::*;

#[test]
fn it_reaches_the_remote_and_the_other_machines_and_names_who_still_holds_it() {
    let site = Site::new();
    let laptop = site.machine("laptop");
    laptop.write(claude_path(&id(2)), bulky(2, 1000));
    publish(&laptop, 1, &bulky(1, 1000));
    let desk = site.newcomer();

    desk.ok(&["forget", "--yes", &id(1)]).says("the folder of laptop, still holds 1 forgotten session");
    desk.ok(&["push"]).says("the folder of laptop");
    desk.ok(&["status"]).says("the folder of laptop");
    desk.ok(&["pull"]);
    assert!(
        site.holds("Topic1") && !desk.archive_holds("Topic1") && !site.newcomer().archive_holds("Topic1")
    );

    laptop.ok(&["pull"]).says("forgot 1 session");
    laptop.ok(&["status"]).says("behind by a `forget`");
    laptop.ok(&["push"]);
    assert!(!laptop.archive_holds("Topic1") && !site.holds("Topic1"));
    assert!(!desk.ok(&["push"]).stdout.contains("still holds"));
    assert_eq!(text_of(&site.newcomer(), 2), Some(bulky(2, 1000)));
}

#[test]
fn a_threads_name_goes_too_and_does_not_come_back_from_another_folder() {
    let site = Site::new();
    let (laptop, desk) = (site.machine("laptop"), site.machine("desk"));
    for (home, more) in [(&laptop, ""), (&desk, "\n")] {
        home.write(codex_path(&id(1)), codex_head(&id(1), json!({})) + &codex_exchange(1, "Go", "Done"));
        home.write(
            ".codex/session_index.jsonl",
            codex_name(&id(1), "Pelican") + &codex_name(&id(3), "Heron") + more,
        );
        publish(home, 2, &bulky(2, 100));
    }
    laptop.ok(&["forget", "--yes", &id(1)]);
    laptop.ok(&["push"]);
    laptop.ok(&["pull"]);
    assert!(!laptop.archive_holds("Pelican"));
    laptop.ok(&["pull"]).says("nothing new");

    desk.ok(&["pull"]);
    desk.ok(&["push"]);
    assert!(!site.holds("Pelican") && site.holds("Heron"));
}

#[test]
fn a_thread_that_a_fork_here_needs_is_kept_and_reported() {
    let site = Site::new();
    let (laptop, parent) =
        (site.machine("laptop"), codex_head(&id(1), json!({})) + &codex_exchange(1, "Go", "Done"));
    laptop.write(codex_path(&id(1)), &parent);
    publish(&laptop, 3, &bulky(3, 100));
    let desk = site.newcomer();
    let base = json!({"history_base": {"thread_id": id(1), "end_byte_offset": parent.len()}, "forked_from_id": id(1)});
    desk.write(codex_path(&id(2)), codex_head(&id(2), base));
    desk.ok(&["sync"]);

    laptop.ok(&["forget", "--yes", &id(1), &id(3)]);
    laptop.ok(&["push"]);
    desk.run(&["pull"]).expect(3).says("its fork");
    desk.ok(&["push"]);
    let new = site.machine("new");
    new.run(&["pull"]).expect(3).says("its fork");
    for home in [desk, new] {
        assert_eq!((text_of(&home, 1).as_ref(), text_of(&home, 3)), (Some(&parent), None));
    }
}

#[test]
fn a_plan_that_another_session_uses_stays_and_a_forgotten_session_is_not_pushed_again() {
    let site = Site::new();
    let (laptop, desk) = (site.machine("laptop"), site.machine("desk"));
    for (home, number) in [(&laptop, 1), (&desk, 2)] {
        home.write(".claude/plans/island.md", format!("Plan{number}"));
        publish(home, number, &bulky(number, 100).replace("\"cwd\":", "\"slug\":\"island\",\"cwd\":"));
    }
    laptop.ok(&["forget", "--yes", &id(1)]);
    laptop.ok(&["push"]);

    publish(&desk, 1, &bulky(1, 100));
    desk.ok(&["status"]).says("Another machine forgot 1 session");
    assert!(!site.holds("Topic1"));
    desk.ok(&["pull"]);
    desk.ok(&["push"]);
    assert!(desk.archive_holds("Plan2") && site.newcomer().archive_holds("Plan2"));
}
