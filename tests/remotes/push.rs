//! What `push` sends and removes.

use std::fs;
use std::process::{Command, Stdio};

use crate::harness::records::*;
use crate::harness::site::*;
use crate::harness::{Daemon, append, contains, wait_until};

#[test]
fn nothing_is_legible_and_only_what_is_new_is_sent() {
    let site = Site::new();
    let home = site.machine("laptop");
    publish(&home, 1, &bulky(1, 500_000));
    for (path, bytes) in site.objects() {
        assert!(bytes.starts_with(b"age-encryption.org/v1"), "{path:?}");
        for word in [&id(1)[..8], "shop", "laptop", "Topic1"] {
            assert!(!path.to_str().unwrap().contains(word) && !contains(&bytes, word), "{word} in {path:?}");
        }
    }
    let (before, bytes) = (site.objects(), site.bytes());
    home.ok(&["push"]).says("nothing new");
    fs::remove_dir_all(home.archive().join("remotes")).unwrap();
    home.ok(&["push"]).says("nothing new");
    assert_eq!(site.objects(), before);

    publish(&home, 1, &(bulky(1, 500_000) + &claude(&id(1), 1..2)));
    assert!(site.bytes() - bytes < 5000);
}

/// The reads that the kernel has counted for a push. SQLite makes one for each page.
#[cfg(target_os = "linux")]
fn reads_of_push(home: &crate::harness::Home) -> u64 {
    use rustix::process::{Pid, WaitId, WaitIdOptions, waitid};
    let mut push = home.command(&["push"]).stdout(Stdio::null()).spawn().unwrap();
    // Its figures stay until it is reaped.
    waitid(WaitId::Pid(Pid::from_child(&push)), WaitIdOptions::EXITED | WaitIdOptions::NOWAIT).unwrap();
    let figures = fs::read_to_string(format!("/proc/{0}/task/{0}/io", push.id())).unwrap();
    assert!(push.wait().unwrap().success());
    figures.lines().find_map(|line| line.strip_prefix("syscr: ")).unwrap().parse().unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn a_push_reads_no_more_for_many_sessions_on_either_machine() {
    let reads_with = |sessions| {
        let site = Site::new();
        let homes = [site.machine("laptop"), site.machine("desk")];
        for home in &homes {
            (2..sessions)
                .for_each(|number| _ = home.write(claude_path(&id(number)), claude(&id(number), 0..1)));
            publish(home, 1, &claude(&id(1), 0..1));
        }
        homes.iter().for_each(|home| publish(home, 1, &claude(&id(1), 0..2)));
        homes[0].write(claude_path(&id(1)), claude(&id(1), 0..3));
        homes[0].ok(&["sync"]);
        let reads = reads_of_push(&homes[0]);
        homes[0].ok(&["push", "--check"]).says("nothing new");
        reads
    };
    let (few, many) = (reads_with(100), reads_with(1000));
    assert!(many < few * 3 / 2, "{many} reads against {few}");
}

#[test]
fn the_small_packs_of_many_pushes_are_merged() {
    let site = Site::new();
    let home = site.machine("laptop");
    (1..=135).for_each(|minutes| publish(&home, 1, &claude(&id(1), 0..minutes)));
    assert!(site.paths_in("packs").len() < 10);
    assert_eq!(text_of(&site.newcomer(), 1), Some(claude(&id(1), 0..135)));
}

#[test]
fn compaction_does_not_make_the_remote_grow() {
    let site = Site::new();
    let (home, mut transcript) = (site.machine("laptop"), String::new());
    for minute in 0..12 {
        transcript += &claude_exchange(&id(1), minute, "More", &noise(minute.into(), 30_000));
        publish(&home, 1, &transcript);
        home.ok(&["compact"]);
        home.ok(&["push"]);
    }
    assert!(site.bytes() < 3 * transcript.len() / 2, "{} for {}", site.bytes(), transcript.len());
    assert_eq!(text_of(&site.newcomer(), 1), Some(transcript));
}

#[test]
fn a_crash_at_any_step_leaves_the_remote_whole_and_the_next_push_completes() {
    let site = Site::new();
    let home = site.machine("laptop");
    let (old, new) = (bulky(1, 1000), bulky(1, 1000) + &claude(&id(1), 1..3));
    publish(&home, 2, &bulky(2, 1000));
    publish(&home, 1, &old);
    append(&home.path.join(claude_path(&id(1))), &new[old.len()..]);
    for command in [&["sync"][..], &["forget", "--yes", &id(2)], &["compact"]] {
        home.ok(command);
    }
    let before = site.objects();
    for step in 1.. {
        for folder in [&site.remote, &home.archive().join("remotes")] {
            _ = fs::remove_dir_all(folder);
        }
        before.iter().for_each(|(path, bytes)| _ = site.outside.write(site.remote.join(path), bytes));
        let ended =
            home.command(&["push"]).env("XSCRIPTD_CRASH_AT", step.to_string()).output().unwrap().status;
        if site.objects() != before {
            assert!(
                [Some(old.clone()), Some(new.clone())].contains(&text_of(&site.newcomer(), 1)),
                "step {step}"
            );
            home.ok(&["push"]);
            assert_eq!(text_of(&site.newcomer(), 1).as_ref(), Some(&new), "step {step}");
            assert!(!site.holds("Topic2"), "step {step}");
        }
        if ended.success() {
            return assert!(step > 10);
        }
    }
}

#[test]
fn an_empty_or_damaged_archive_takes_nothing_from_the_remote() {
    for doomed in
        [&["store/packs"][..], &["store/journal", "store/packs", "store/loose", "remotes"], &["store"]]
    {
        let site = Site::new();
        let home = site.machine("laptop");
        publish(&home, 1, &bulky(1, 50_000));
        let before = site.objects();
        fs::remove_dir_all(home.path.join(".claude")).unwrap();
        doomed.iter().for_each(|part| fs::remove_dir_all(home.archive().join(part)).unwrap());
        fs::remove_file(home.archive().join("catalog.sqlite")).unwrap();

        home.run(&["sync"]);
        home.run(&["push"]);
        assert_eq!(site.objects(), before, "{doomed:?}");
        home.ok(&["pull"]);
        home.ok(&["verify", "--repair"]);
        assert_eq!(text_of(&home, 1), Some(bulky(1, 50_000)), "{doomed:?}");
    }
}

#[test]
fn the_daemon_pushes_by_itself_and_status_says_why_it_cannot() {
    let site = Site::new();
    let (home, away) = (site.machine("laptop"), site.remote.with_extension("unmounted"));
    fs::rename(&site.remote, &away).unwrap();
    let _daemon = home.daemon(&["--push-seconds", "1"]);
    home.write(claude_path(&id(1)), bulky(1, 1000));
    let remote = || home.json(&["status"])["remotes"][0].clone();

    wait_until("it is captured, and the push has failed", || {
        remote()["behind_bytes"] != 0 && remote()["error"].is_string()
    });
    home.run(&["status"]).expect(3).says("kB behind").says("mount");
    assert!(!site.remote.exists());

    fs::rename(&away, &site.remote).unwrap();
    wait_until("it is pushed", || remote()["behind_bytes"] == 0 && remote()["error"].is_null());
    home.ok(&["status"]).says("up to date");
    assert_eq!(text_of(&site.newcomer(), 1), Some(bulky(1, 1000)));
}

#[test]
fn a_push_by_hand_does_not_hide_that_the_service_fails() {
    let site = Site::new();
    let (home, away) = (site.machine("laptop"), site.remote.with_extension("unmounted"));
    let remote = || home.json(&["status"])["remotes"][0].clone();
    publish(&home, 1, &bulky(1, 1000));
    fs::rename(&site.remote, &away).unwrap();
    home.run(&["push"]).expect(1);
    let first_failure = remote()["failing_since"].clone();
    assert!(first_failure.is_string() && remote()["service_error"].is_null());

    let daemon = home.daemon(&["--push-seconds", "3600"]);
    wait_until("the service's push has failed", || remote()["service_error"].is_string());
    assert_eq!(remote()["failing_since"], first_failure);
    fs::rename(&away, &site.remote).unwrap();
    home.ok(&["push"]);
    assert!(remote()["error"].is_null() && remote()["failing_since"].is_string());
    home.run(&["status"]).expect(3).says("The service's last push").says("mount");

    drop(daemon);
    home.ok(&["status"]);
    let _daemon = home.daemon(&["--push-seconds", "1"]);
    wait_until("the service has pushed", || remote()["failing_since"].is_null());
    home.ok(&["status"]);
}

#[test]
fn the_service_stops_a_push_that_waits_for_ever() {
    let site = Site::new();
    let home = site.machine("laptop");
    let remote = || home.json(&["status"])["remotes"][0].clone();
    // Opening a pipe with no writer blocks, as opening a file behind a prompt does.
    let format = site.remote.join("format.age");
    let kept = site.outside.path.join("kept");
    fs::rename(&format, &kept).unwrap();
    assert!(Command::new("mkfifo").arg(&format).status().unwrap().success());
    home.write(claude_path(&id(1)), bulky(1, 1000));
    home.ok(&["sync"]);
    let mut command = home.command(&["run", "--push-seconds", "1"]);
    command.env("XSCRIPTD_PUSH_STALL_SECONDS", "3").stderr(Stdio::null());
    let _daemon = Daemon(command.spawn().unwrap());

    wait_until("the push is stopped", || remote()["service_error"].is_string());
    home.run(&["status"]).expect(3).says("without progress").says("prompt");
    fs::rename(&kept, &format).unwrap();
    wait_until("a later push works", || remote()["behind_bytes"] == 0 && remote()["failing_since"].is_null());
}
