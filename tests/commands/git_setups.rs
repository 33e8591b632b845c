//! However git and a repository are set up, the answer is the same, or it says that git could not tell.

use std::fs;

use serde_json::{Value, json};

use crate::blocks::column;
use crate::harness::records::*;
use crate::harness::repository::{Repository, code};
use crate::harness::{Home, Ran};
use crate::mcp::Client;
use crate::script::{Script, assert_holds};
use crate::serve::{Served, assert_has};
use crate::unprivileged::set_mode;

const DAY: u32 = 24 * 60;

fn write_in(repository: &Repository<'_>, number: u32, file: &str, text: &str) -> Script {
    Script::new(number).within(&repository.top).human("Make carts survive a restart.").replace(file, "", text)
}

/// Session 1 wrote `cart.rs`, which the last commit adds, and `lost.rs`, which none does. Nobody wrote `own.rs`.
fn shop(home: &Home) -> Repository<'_> {
    let shop = Repository::new(home, "shop");
    shop.commit(0, "Begin", &[("own.rs", &code("own"))]);
    write_in(&shop, 1, "cart.rs", &code("cart")).replace("lost.rs", "", &code("lost")).save(home);
    shop.commit(DAY, "Add carts", &[("cart.rs", &code("cart"))]);
    home.ok(&["sync"]);
    shop
}

fn page(repository: &Repository<'_>) -> Value {
    repository.json(&["brief", "--project", "."])
}

fn marks(repository: &Repository<'_>) -> String {
    let page = page(repository);
    assert_eq!(page["not_compared"], Value::Null);
    column(&page["marks"], "text").join("\n")
}

fn install(home: &Home, name: &str, script: &str) {
    let path = home.path.join("bin").join(name);
    _ = fs::remove_file(&path);
    set_mode(home.write(path, format!("#!/bin/sh\n{script}\n")), 0o755);
}

#[track_caller]
fn assert_cannot_tell(repository: &Repository<'_>, code: &str, reason: &str) {
    for arguments in [&["why", code][..], &["why", code, "--json"]] {
        let ran = repository.run(arguments).expect(1).says("cannot tell").says(reason);
        assert_eq!(ran.stdout, "");
    }
}

#[track_caller]
fn assert_not_compared(repository: &Repository<'_>, reason: &str) {
    let page = page(repository);
    assert_eq!(page["marks"], json!([]));
    assert_holds(page["not_compared"].as_str().unwrap(), &[reason]);
    assert_holds(page["markdown"].as_str().unwrap(), &["Not compared", reason]);
}

/// Of a [`shop`] whose git gives no answers.
#[track_caller]
fn assert_all_give_the_reason(home: &Home, shop: &Repository<'_>, hash: &str, reason: &str) {
    let mut command = home.command(&["mcp"]);
    command.current_dir(&shop.top);
    let mut client = Client::of(command);
    for code in ["HEAD", hash, "own.rs:1"] {
        assert_cannot_tell(shop, code, reason);
        assert_holds(&client.call("why", json!({"code": code}), true), &[reason]);
    }
    // The lines alone still lead to their session.
    assert_eq!(shop.authors("cart.rs:1"), [id(1)]);
    shop.run(&["why", "cart.rs:1"]).expect(0).says(reason);
    shop.run(&["why", "cart.rs:1", "--json"]).expect(0).says(reason);
    assert_not_compared(shop, reason);
    assert_holds(&client.call("brief", json!({}), false), &["Not compared", reason]);
    let served = Served::new(home);
    let projects = served.get("/projects");
    let (_, link) = projects.split_once(r#"class="title" href=""#).unwrap();
    assert_has(&served.get(link.split_once('"').unwrap().0), &["Not compared", reason]);
}

#[test]
fn a_bare_clone_answers_for_its_commits() {
    let home = Home::new();
    let shop = shop(&home);
    let bare = shop.cloned("--bare");
    assert_eq!(bare.authors("HEAD"), [id(1)]);
    assert_cannot_tell(&bare, "config", "working tree");
    fs::remove_file(home.path.join("bin/git")).unwrap();
    assert_cannot_tell(&bare, "HEAD", "git is not on PATH");
}

#[test]
fn no_setting_or_attribute_changes_the_answer() {
    let home = Home::new();
    let shop = shop(&home);
    let hash = shop.git(0, &["rev-parse", "HEAD"]);
    shop.git(0, &["notes", "add", "--message", "+a note that is no line"]);
    shop.git(0, &["rm", "cart.rs"]);
    shop.commit(2 * DAY, "Basket", &[("basket.rs", &(code("cart") + &code("more")))]);
    shop.git(0, &["rm", "basket.rs"]);
    shop.commit(3 * DAY, "Tidy", &[("till.rs", &code("cart")[..60])]);
    let answers = || (shop.json(&["why", &hash]), shop.json(&["why", "till.rs:1"]), marks(&shop));
    let usual = answers();
    assert_eq!(column(&usual.0, "session"), [id(1)]);
    assert!(usual.2.starts_with("lost.rs (6 lines), of"), "{}", usual.2);

    home.write("shop/.git/info/attributes", "*.rs -diff\n");
    for (key, value) in [
        ("color.diff", "always"),
        ("color.ui", "always"),
        ("i18n.logOutputEncoding", "UTF-16"),
        ("diff.noprefix", "true"),
        ("diff.mnemonicPrefix", "true"),
        ("diff.relative", "true"),
        ("diff.renames", "false"),
        ("diff.context", "9"),
        ("diff.orderFile", "missing"),
        ("blame.ignoreRevsFile", "missing"),
        ("core.bigFileThreshold", "1"),
        ("format.pretty", "oneline"),
        ("log.decorate", "full"),
        ("log.showRoot", "false"),
        ("log.follow", "true"),
    ] {
        shop.git(0, &["config", key, value]);
        assert_eq!(answers(), usual, "{key}");
    }
}

#[test]
fn no_variable_points_git_elsewhere() {
    let home = Home::new();
    let shop = shop(&home);
    let other = Repository::new(&home, "other");
    other.commit(DAY, "Other", &[]);
    let shallow = home.write("shallow", shop.git(0, &["rev-parse", "HEAD"]) + "\n");
    let usual = [shop.json(&["why", "HEAD"]), page(&shop)];
    assert_eq!(column(&usual[0], "session"), [id(1)]);
    for (name, value) in [
        ("GIT_DIR", other.top.join(".git")),
        ("GIT_OBJECT_DIRECTORY", other.top.join(".git/objects")),
        ("GIT_SHALLOW_FILE", shallow),
        ("GIT_LITERAL_PATHSPECS", "1".into()),
        ("GIT_TRACE", "/dev/stdout".into()),
    ] {
        let answers =
            [&["why", "HEAD", "--json"][..], &["brief", "--project", ".", "--json"]].map(|arguments| {
                Ran::from(home.command(arguments).current_dir(&shop.top).env(name, &value).output().unwrap())
                    .json()
            });
        assert_eq!(answers, usual, "{name}");
    }
}

#[test]
fn a_merge_is_not_made_again_with_the_repositorys_driver() {
    let home = Home::new();
    let shop = shop(&home);
    shop.git(0, &["checkout", "-b", "side", "HEAD~1"]);
    shop.commit(DAY, "Ours", &[("cart.rs", "other\n")]);
    shop.git(2 * DAY, &["merge", "--strategy-option=theirs", "main", "--message", "Merge"]);
    home.write("shop/.git/info/attributes", "* merge=mine\n");
    shop.git(0, &["config", "merge.mine.driver", &format!("echo >{:?}", home.path.join("ran"))]);
    shop.git(0, &["config", "log.diffMerges", "remerge"]);
    assert_eq!(shop.authors("HEAD"), [id(1)]);
    assert!(!home.path.join("ran").exists());
}

#[test]
fn a_path_that_git_quotes_is_read_back() {
    let home = Home::new();
    let shop = Repository::new(&home, "shop");
    let names = ["a \"b\".rs", "c\\d.rs", "tab\there.rs", "bell\u{1}é.rs", ":colon.rs"];
    for (number, name) in (1..).zip(names) {
        let text = code(&format!("part{number}"));
        write_in(&shop, number, name, &text).save(&home);
        let added = shop.commit(9 * DAY, "Add", &[(name, &text)]);
        let moved = format!("moved\"{number}.rs");
        fs::rename(shop.top.join(name), shop.top.join(&moved)).unwrap();
        shop.commit(9 * DAY, "Move", &[]);
        home.ok(&["sync"]);
        assert_eq!(
            [shop.authors(&added), shop.authors(&format!("{moved}:1"))],
            [[id(number)], [id(number)]],
            "{name}"
        );
    }
    write_in(&shop, 6, ":(lost).rs", &code("lost")).save(&home);
    home.ok(&["sync"]);
    assert_holds(&marks(&shop), &[":(lost).rs"]);
}

#[test]
fn binary_files_do_not_crowd_out_the_lines() {
    let home = Home::new();
    let shop = shop(&home);
    write_in(&shop, 2, "tax.rs", &code("tax")).replace("vat.rs", "", &code("vat")).save(&home);
    home.ok(&["sync"]);
    let picture = "\0 picture of a cart\n".repeat(2 << 20);
    home.write("shop/.git/info/attributes", "vat.rs -diff\n");
    shop.commit(3 * DAY, "Tax", &[("a.png", &picture), ("tax.rs", &code("tax")), ("vat.rs", &code("vat"))]);
    assert_eq!(shop.authors("HEAD"), [id(2)]);
    shop.git(0, &["rm", "vat.rs"]);
    shop.commit(4 * DAY, "Drop", &[]);
    let page = page(&shop);
    assert_eq!(column(&page["marks"], "session"), [id(1)]);
    assert_holds(page["not_compared"].as_str().unwrap(), &["vat.rs"]);
}

#[test]
fn the_edge_of_a_shallow_clone_is_nobodys_work() {
    let home = Home::new();
    let shop = shop(&home);
    let older = shop.git(0, &["rev-parse", "HEAD"]);
    let edge = shop.commit(2 * DAY, "Fix a typo", &[("README", "the shop\n")]);
    let clone = shop.cloned("--depth=1");
    for code in ["HEAD", "HEAD~1", &older, "own.rs:1"] {
        assert_cannot_tell(&clone, code, "shallow clone");
    }
    assert_not_compared(&clone, "shallow clone");

    // Whoever made that commit did not thereby bring every line.
    let committer = Script::new(3).within(&clone.top).human("Commit it.");
    committer.run("git commit -aF-", &format!("[main {edge:.7}] Fix a typo"), false).save(&home);
    write_in(&clone, 4, "tax.rs", &code("tax")).replace("later.rs", "", &code("later")).save(&home);
    clone.commit(5 * DAY, "Add tax", &[("tax.rs", &code("tax"))]);
    home.ok(&["sync"]);
    assert_eq!(clone.authors(&edge), [id(3)]);
    assert_eq!(clone.authors("cart.rs:1"), [id(1)]);
    assert_eq!(clone.authors("HEAD"), [id(4)]);
    assert_eq!(column(&page(&clone)["marks"], "session"), [id(4)]);
}

#[test]
fn a_partial_clone_fetches_nothing_and_says_what_it_lacks() {
    for filter in ["--filter=blob:none", "--filter=tree:0"] {
        let home = Home::new();
        let shop = shop(&home);
        let second = shop.commit(2 * DAY, "More", &[("cart.rs", &(code("cart") + "one\n"))]);
        shop.commit(3 * DAY, "Yet more", &[("cart.rs", &(code("cart") + "two\n"))]);
        Script::new(2)
            .human("Commit.")
            .run("git commit -aF-", &format!("[main {second:.7}] More"), false)
            .save(&home);
        home.ok(&["sync"]);
        let clone = shop.cloned(filter);
        let objects = crate::harness::tree(&clone.top.join(".git/objects"));
        assert_cannot_tell(&clone, "HEAD~2", "partial clone");
        assert_eq!([clone.authors("cart.rs:1"), clone.authors("HEAD~1")], [[id(1)], [id(2)]]);
        assert_not_compared(&clone, "partial clone");
        assert!(objects == crate::harness::tree(&clone.top.join(".git/objects")));

        clone.git(0, &["log", "--patch"]);
        assert_eq!(clone.authors("HEAD~2"), [id(1)]);
    }
}

#[test]
fn a_repository_of_another_owner_is_read_only_once_it_is_trusted() {
    let home = Home::new();
    let shop = shop(&home);
    let hash = shop.git(0, &["rev-parse", "HEAD"]);
    let real = fs::read_link(home.path.join("bin/git")).unwrap();
    // Git's own tests use this in place of root. A build machine's settings may trust every folder.
    install(
        &home,
        "git",
        &format!("GIT_CONFIG_NOSYSTEM=1 GIT_TEST_ASSUME_DIFFERENT_OWNER=1 exec {real:?} \"$@\""),
    );
    assert_all_give_the_reason(&home, &shop, &hash, "another owner");
    home.write(".gitconfig", format!("[safe]\ndirectory = {}\n", shop.top.display()));
    assert_eq!(shop.authors("HEAD"), [id(1)]);
}

#[test]
fn a_git_that_is_missing_or_old_is_named() {
    let home = Home::new();
    let shop = shop(&home);
    let hash = shop.git(0, &["rev-parse", "HEAD"]);
    install(&home, "git", "[ \"$1\" = --version ] || exit 129\necho git version 2.9.5");
    assert_all_give_the_reason(&home, &shop, &hash, "git 2.9.5 is too old; install 2.30");
    fs::remove_file(home.path.join("bin/git")).unwrap();
    assert_all_give_the_reason(&home, &shop, &hash, "git is not on PATH");
}

#[test]
fn apples_stub_is_not_run_until_the_tools_are_there() {
    let home = Home::new();
    let shop = shop(&home);
    let hash = shop.git(0, &["rev-parse", "HEAD"]);
    let (real, ran) = (fs::read_link(home.path.join("bin/git")).unwrap(), home.path.join("ran"));
    install(&home, "git", &format!("echo >{ran:?}\nexec {real:?} \"$@\""));
    for selector in ["exit 2", "echo /tools/that/were/removed"] {
        install(&home, "xcode-select", selector);
        shop.run(&["list"]).expect(0);
        assert_all_give_the_reason(&home, &shop, &hash, "xcode-select --install");
        assert!(!ran.exists());
    }
    install(&home, "xcode-select", "echo /");
    assert_eq!(shop.authors("HEAD"), [id(1)]);
}

#[test]
fn a_broken_repository_is_not_answered_for_by_the_one_above() {
    let home = Home::new();
    Repository::new(&home, "work").commit(0, "Above", &[]);
    let shop = Repository::new(&home, "work/shop");
    shop.commit(0, "Begin", &[]);
    home.write(claude_path(&id(1)), claude(&id(1), 0..1));
    home.ok(&["sync"]);
    home.write("work/shop/.git/HEAD", "broken");
    assert_cannot_tell(&shop, "HEAD", "not a git repository");
}

#[test]
fn a_file_whose_commit_is_lost_is_not_taken_for_a_new_one() {
    let home = Home::new();
    let shop = shop(&home);
    let hash = shop.git(0, &["rev-parse", "HEAD"]);
    fs::remove_file(shop.top.join(".git/objects").join(&hash[..2]).join(&hash[2..])).unwrap();
    assert_cannot_tell(&shop, "own.rs:1", "git failed");
    assert_not_compared(&shop, "git failed");
}

#[test]
fn a_repository_with_no_commit_yet_is_an_answer() {
    let home = Home::new();
    let shop = Repository::new(&home, "shop");
    write_in(&shop, 1, "cart.rs", &code("cart")).save(&home);
    home.write("shop/own.rs", code("own"));
    home.ok(&["sync"]);
    shop.run(&["why", "own.rs"]).expect(0).says("No archived session wrote this");
    assert_holds(&marks(&shop), &["cart.rs"]);
}

#[test]
fn a_file_in_a_submodule_is_compared_with_that_ones_commits() {
    let home = Home::new();
    let (shop, library) = (Repository::new(&home, "shop"), Repository::new(&home, "library"));
    library.commit(0, "Begin", &[]);
    shop.git(0, &["remote", "add", "origin", "https://example.com/acme/shop"]);
    shop.git(
        0,
        &["-c", "protocol.file.allow=always", "submodule", "add", library.top.to_str().unwrap(), "lib"],
    );
    let lib = shop.below("lib");
    lib.git(0, &["remote", "set-url", "origin", "https://example.com/acme/library"]);
    let head = json!({"cwd": shop.top, "git": {"repository_url": "https://example.com/acme/shop"}});
    home.write(codex_path(&id(2)), codex_head(&id(2), head) + &codex_exchange(1, "Look around.", "Seen."));
    let script = write_in(&shop, 1, "lib/vat.rs", &code("vat")).replace("lib/old.rs", "", &code("old"));
    script.replace("lib/lost.rs", "", &code("lost")).save(&home);
    let hash = lib.commit(DAY, "Add VAT", &[("vat.rs", &code("vat")), ("old.rs", &code("old"))]);
    lib.commit(DAY, "Replace", &[("old.rs", "gone\n")]);
    shop.commit(DAY, "Take the new library", &[]);
    home.ok(&["sync"]);

    assert!(marks(&shop).starts_with("lib/lost.rs (6 lines), of 3 files"));
    assert_eq!(
        [shop.authors("lib/vat.rs:1"), shop.authors(&hash), lib.authors(&hash)],
        [[id(1)], [id(1)], [id(1)]]
    );
    shop.git(0, &["submodule", "deinit", "--force", "lib"]);
    assert_not_compared(&shop, "not checked out");
    shop.run(&["why", "lib/vat.rs:1"]).expect(1).says("not checked out");
}
