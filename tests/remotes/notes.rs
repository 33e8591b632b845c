//! Notes and corrections on several machines.

use crate::harness::Home;
use crate::harness::records::*;
use crate::harness::site::*;

fn transcript() -> String {
    let exchange = |number, words| claude_exchange(&id(1), number, words, "Yes");
    exchange(0, "open: Caching waits.") + &exchange(1, "open: Exports come later.")
}

fn with_model(site: &Site, name: &str) -> Home {
    let home = site.machine(name);
    home.configure(&format!("machine = {name:?}\n{}", home.script_model()));
    home.write("verdicts", "major|Caching|\nmajor|Exports|\n");
    home
}

fn exchange_all(homes: [&Home; 2]) {
    homes.iter().for_each(|home| _ = home.ok(&["push"]));
    homes.iter().for_each(|home| _ = home.ok(&["pull"]));
}

#[test]
fn two_machines_that_both_correct_agree_and_pay_once() {
    let site = Site::new();
    let (laptop, desktop) = (with_model(&site, "laptop"), with_model(&site, "desktop"));
    // Each has archived the transcript itself, so their versions have different ids.
    publish(&laptop, 1, &transcript());
    publish(&desktop, 1, &transcript());
    let page = ["brief", "--project", "shop", "--model", "script"];
    laptop.ok(&page);
    exchange_all([&laptop, &desktop]);
    assert_eq!(desktop.ok(&page).stdout, laptop.ok(&page).stdout);
    assert_eq!(desktop.prompts("").len(), 0);

    let (caching, exports) = (laptop.note_id("open", "Caching"), laptop.note_id("open", "Exports"));
    laptop.ok(&["note", "done", &caching]);
    desktop.ok(&["note", "drop", &exports]);
    desktop.ok(&["note", "add", "decided", "No pelicans.", "--at", &id(1)]);
    exchange_all([&laptop, &desktop]);
    desktop.ok(&["note", "reopen", &caching]);
    exchange_all([&laptop, &desktop]);
    for home in [&laptop, &desktop, &site.newcomer()] {
        home.ok(&["compact"]);
        home.ok(&["reindex"]);
        assert_eq!(
            [&home.note("open", "Caching")["state"], &home.note("open", "Exports")["state"]],
            ["holds", "dropped"]
        );
        home.ok(&["show", home.note("open", "Exports")["citation"].as_str().unwrap()])
            .says("Exports come later");
        home.ok(&["brief", "--project", "shop"]).says("No pelicans.");
    }

    laptop.ok(&["forget", &id(1), "--yes"]);
    exchange_all([&laptop, &desktop]);
    desktop.ok(&["push"]);
    assert!(
        !desktop.archive_holds("pelicans") && !laptop.archive_holds("pelicans") && !site.holds("pelicans")
    );
}
