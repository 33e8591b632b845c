//! Huge files: memory, size on disk, and the cost to other files. These need Linux, GNU time and a release build:
//!
//!     cargo test --release --test scale -- --ignored
//!
//! `XSCRIPTD_TEST_BINARY` names a release build that is there already, and then `--release` is not needed.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a test fails by panicking")]

mod harness;

use std::fs::{self, File};
use std::io::{BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use harness::records::{
    claude, claude_exchange, claude_path, codex_exchange, codex_head, codex_path, id, noise, time,
};
use harness::{Home, append, tree, wait_until};
use serde_json::{Value, json};

const MB: u64 = 1_000_000;
const MOST_MEMORY: u64 = 200 * MB;

/// Stands for a long text while its record is made. An unoptimised build would take minutes to escape them all.
const SLOT: &str = "@slot@";

/// `length` characters of base64 that do not compress.
fn encoded_noise(seed: u64, length: usize) -> String {
    let mut bytes = vec![0; length / 4 * 3];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    BASE64_STANDARD.encode(bytes)
}

/// A number from a file of `name: number` lines in `/proc`.
fn process_figure(pid: u32, file: &str, name: &str) -> Option<u64> {
    let text = fs::read_to_string(format!("/proc/{pid}/{file}")).ok()?;
    text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}

fn memory(pid: u32, name: &str) -> Option<u64> {
    process_figure(pid, "status", name).map(|kibibytes| kibibytes * 1024)
}

#[track_caller]
fn run_within_memory(home: &Home, arguments: &[&str]) {
    let (command, report) = (home.command(arguments), home.path.join("peak"));
    // The peak that the kernel gives for a child of this process would include that of this process.
    let mut timed = Command::new("/usr/bin/time");
    timed.args(["--format=%M", "--output"]).arg(&report).arg(command.get_program()).args(arguments);
    timed.env_clear().envs(command.get_envs().filter_map(|(name, value)| Some((name, value?))));
    timed.current_dir(&home.path).stdin(Stdio::null()).stdout(Stdio::null());
    assert!(timed.status().unwrap().success(), "{arguments:?}");
    let peak = fs::read_to_string(report).unwrap().trim().parse::<u64>().unwrap() * 1024;
    println!("{arguments:?}: {} MB at the peak", peak / MB);
    assert!(peak < MOST_MEMORY, "{arguments:?} took {peak} bytes");
}

fn is_same(one: &Path, other: &Path) -> bool {
    let blocks = |path: &Path| {
        let mut file = BufReader::new(File::open(path).unwrap());
        std::iter::from_fn(move || {
            let mut block = Vec::new();
            (file.by_ref().take(1 << 20).read_to_end(&mut block).unwrap() > 0).then_some(block)
        })
    };
    blocks(one).eq(blocks(other))
}

/// A rollout of 1 GB in which every compaction repeats the same 40 images, on one line.
fn write_rollout_with_images(path: &Path, thread: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let message = |index: u64| {
        let image = format!("data:image/png;base64,{}", encoded_noise(index, 450_000));
        let content = json!([{"type": "input_text", "text": format!("Screenshot {index}")},
                             {"type": "input_image", "image_url": image}]);
        json!({"type": "message", "role": "user", "content": content})
    };
    let history = Value::from_iter((0..40).map(message)).to_string();
    let mut file = BufWriter::new(File::create(path).unwrap());
    file.write_all(codex_head(thread, json!({})).as_bytes()).unwrap();
    for minute in 0..56 {
        let payload = json!({"message": noise(minute.into(), 3000), "replacement_history": SLOT});
        let record = json!({"timestamp": time(minute), "type": "compacted", "payload": payload}).to_string();
        writeln!(file, "{}", record.replace(&format!("\"{SLOT}\""), &history)).unwrap();
        file.write_all(
            codex_exchange(minute, &format!("Step {minute}"), &noise(100 + u64::from(minute), 5000))
                .as_bytes(),
        )
        .unwrap();
    }
}

fn restored(home: &Home, source: &Path) -> PathBuf {
    home.path.join("out").join(source.strip_prefix(&home.path).unwrap())
}

#[test]
#[ignore = "writes 2 GB"]
fn a_gigabyte_of_repeated_images_takes_little_space_and_memory() {
    let (home, thread) = (Home::new(), id(1));
    let rollout = home.path.join(codex_path(&thread));
    write_rollout_with_images(&rollout, &thread);
    assert!(rollout.metadata().unwrap().len() > 1000 * MB);

    run_within_memory(&home, &["sync"]);
    let stored: usize = tree(&home.archive()).values().map(Vec::len).sum();
    println!("the whole archive: {} MB", stored as u64 / MB);
    assert!((stored as u64) < 40 * MB);
    assert_eq!(home.listed(&thread)["human_turns"], 56);

    for arguments in
        [&["restore", &thread, "--to", "out"][..], &["verify"], &["compact"], &["reindex"], &["cat", &thread]]
    {
        run_within_memory(&home, arguments);
    }
    assert!(is_same(&rollout, &restored(&home, &rollout)));
    run_within_memory(&home, &["forget", &thread, "--yes"]);
}

#[test]
#[ignore = "writes 1 GB"]
fn long_lines_are_stored_and_those_over_the_limit_are_counted() {
    let home = Home::new();
    let write = |number: u32| {
        let session = id(number);
        let exchange = |minute: u32, megabytes: usize| {
            let reply = encoded_noise((number + minute).into(), megabytes * 1_000_000);
            claude_exchange(&session, minute, "Look at this", SLOT).replace(SLOT, &reply)
        };
        home.write(
            claude_path(&session),
            [exchange(0, 25), exchange(1, 66), exchange(2, 70), claude(&session, 3..4)].concat(),
        )
    };
    let sources: Vec<PathBuf> = [10, 20, 30].map(write).into();

    run_within_memory(&home, &["sync"]);
    let row = home.listed(&id(10));
    assert_eq!(
        (&row["human_turns"], &row["assistant_turns"], &row["overlong_lines"]),
        (&json!(4), &json!(3), &json!(1))
    );
    home.ok(&["status"]).says("3 lines over 64 MiB");
    run_within_memory(&home, &["restore", "--all", "--to", "out"]);
    assert!(sources.iter().all(|source| is_same(source, &restored(&home, source))));
    run_within_memory(&home, &["verify"]);
    run_within_memory(&home, &["search", "--raw", "Look at this"]);
    run_within_memory(&home, &["forget", &id(20), "--yes"]);
}

/// Writes a rollout of 500 turns and 500 MB, in a place where no daemon looks.
fn stage_huge_rollout(home: &Home, thread: &str) -> PathBuf {
    let staged = home.path.join("staged");
    let mut file = BufWriter::new(File::create(&staged).unwrap());
    file.write_all(codex_head(thread, json!({})).as_bytes()).unwrap();
    for minute in 0..500 {
        let reply = encoded_noise(minute.into(), 1_000_000);
        file.write_all(codex_exchange(minute, "Go on", SLOT).replace(SLOT, &reply).as_bytes()).unwrap();
    }
    staged
}

#[test]
#[ignore = "writes 1 GB"]
fn a_huge_file_delays_no_other() {
    let (home, small, huge) = (Home::new(), id(1), id(2));
    let transcript = home.write(claude_path(&small), claude(&small, 0..1));
    let (staged, rollout) = (stage_huge_rollout(&home, &huge), home.write(codex_path(&huge), ""));
    // A hole of a terabyte, which no machine reads to its end before a wait gives up.
    let length = 1_000_000 * MB;
    File::options().write(true).open(&staged).unwrap().set_len(length).unwrap();
    let archived = || home.listed(&huge)["bytes"].as_u64().unwrap_or(0);
    let _daemon = home.daemon(&[]);

    fs::rename(&staged, &rollout).unwrap();
    wait_until("the huge file is being read", || archived() > 0);
    append(&transcript, claude(&small, 1..2));
    wait_until("the append is archived", || home.cat(&small, None) == fs::read(&transcript).ok());
    let so_far = archived();
    wait_until("the huge file is still being read", || archived() > so_far);
}

#[test]
#[ignore = "writes 1 GB"]
fn an_append_to_a_huge_file_costs_little() {
    let (home, huge) = (Home::new(), id(2));
    let (staged, rollout) = (stage_huge_rollout(&home, &huge), home.write(codex_path(&huge), ""));
    // Upkeep reads too, and must not fall into what is measured.
    let daemon = home.daemon(&["--upkeep-seconds", "86400"]);
    let pid = daemon.0.id();
    let turns = || home.listed(&huge)["human_turns"].as_u64().unwrap_or(0);
    let bytes_read = || process_figure(pid, "io", "rchar:").unwrap();
    // How much of the program itself is resident varies with the page cache.
    let wait_until_idle =
        || wait_until("the idle daemon is small again", || memory(pid, "RssAnon:").unwrap() < 10 * MB);

    fs::rename(&staged, &rollout).unwrap();
    while turns() < 500 {
        let before = bytes_read();
        wait_until("the huge file advances", || turns() == 500 || bytes_read() > before + MB);
    }
    wait_until_idle();
    let read_before = bytes_read();
    append(&rollout, codex_exchange(500, "One more", "Done"));
    wait_until("the last turn is archived and parsed", || turns() == 501);
    let (read, peak) = (bytes_read() - read_before, memory(pid, "VmHWM:").unwrap());
    println!("an append read {} kB; the daemon's peak was {} MB", read / 1000, peak / MB);
    assert!(read < 2 * MB);
    assert!(peak < MOST_MEMORY);
    wait_until_idle();
}

#[test]
#[ignore = "reads a million turns"]
fn reading_much_prose_or_a_million_turns_takes_little_memory() {
    let home = Home::new();
    for (number, exchanges, sentences) in [(1, 12_500, 40), (2, 500_000, 1)] {
        let session = id(number);
        let mut file = BufWriter::new(File::create(home.write(claude_path(&session), "")).unwrap());
        for minute in 0..exchanges {
            let prose = |who: &str| -> String {
                (0..sentences)
                    .map(|it| format!("This is what the {who} said in sentence {it} of {minute}. "))
                    .collect()
            };
            let exchange = claude_exchange(&session, minute, &prose("person"), &prose("model"));
            file.write_all(exchange.as_bytes()).unwrap();
        }
        drop(file);
        home.ok(&["sync"]);
        for command in ["brief", "distill", "handoff", "show", "trace", "export"] {
            run_within_memory(&home, &[command, &session]);
        }
        run_within_memory(&home, &["distill", &session, "--json"]);
        run_within_memory(&home, &["compare", "--a", &session, "--none", "."]);
    }
}
