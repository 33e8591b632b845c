//! `remote add`, `list` and `remove`.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::harness::Home;
use crate::harness::site::*;

#[test]
fn adding_makes_a_private_identity_and_says_to_keep_a_copy() {
    let home = Home::new();
    home.run(&["push"]).expect(1).says("remote add");
    home.ok(&["remote", "add", "disk", "backup"]).says("Made the identity").says("cannot be read");

    let listed = home.json(&["remote", "list"]);
    assert_eq!(listed[0]["url"], home.path.join("backup").to_str().unwrap());
    let identity = listed[0]["identity"].as_str().unwrap();
    assert_eq!(fs::metadata(identity).unwrap().permissions().mode() & 0o777, 0o600);
    home.run(&["remote", "add", "disk", "elsewhere"]).expect(1).says("already");
    home.run(&["remote", "add", "loop", ".claude/plans/backup"]).expect(1).says("an agent's folder");
    home.run(&["push", "dusk"]).expect(1).says("no remote called");

    home.ok(&["remote", "remove", "disk"]);
    assert_eq!(home.json(&["remote", "list"]), serde_json::json!([]));
    assert!(home.path.join("backup/format.age").exists() && fs::exists(identity).unwrap());
}

#[test]
fn a_wrong_identity_is_refused_at_once_and_changes_nothing() {
    let site = Site::new();
    publish(&site.machine("laptop"), 1, &bulky(1, 100));
    let (stranger, remote, before) = (Home::new(), site.remote.to_str().unwrap(), site.objects());

    stranger
        .run(&["remote", "add", "disk", remote, "--identity", "typo.txt"])
        .expect(1)
        .says("no such file, and the remote exists already");
    assert!(!stranger.path.join("typo.txt").exists());
    stranger.ok(&["remote", "add", "own", "own"]);
    stranger.run(&["remote", "add", "disk", remote]).expect(1).says("does not open");
    assert_eq!(site.objects(), before);

    fs::remove_file(site.remote.join("format.age")).unwrap();
    stranger.run(&["remote", "add", "disk", remote]).expect(1).says("does not open");
    let as_notepad_saves_it =
        format!("\u{feff}{}", fs::read_to_string(&site.identity).unwrap().replace('\n', "\r\n"));
    stranger.write("copy.txt", as_notepad_saves_it);
    stranger.ok(&["remote", "add", "disk", remote, "--identity", "copy.txt"]).says("1 machine has pushed");
}

#[test]
fn s3_without_usable_credentials_fails_before_any_request() {
    let (home, server) = (Home::new(), std::net::TcpListener::bind("127.0.0.1:0").unwrap());
    let endpoint = format!("http://{}", server.local_addr().unwrap());
    let add = ["remote", "add", "cloud", "s3://bucket/prefix", "--endpoint", &endpoint];
    home.run(&add).expect(1).says("no S3 credentials");

    let file = home.write("s3", "AWS_ACCESS_KEY_ID=a\n");
    let with_file = [&add[..], &["--credentials", "s3"]].concat();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o644)).unwrap();
    home.run(&with_file).expect(1).says("chmod 600");
    fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
    home.run(&with_file).expect(1).says("AWS_SECRET_ACCESS_KEY=");

    server.set_nonblocking(true).unwrap();
    assert!(server.accept().is_err());
    home.run(&["remote", "add", "cloud", &endpoint]).expect(2).says("--endpoint");
}

#[test]
fn a_new_or_replaced_remote_is_behind_by_everything() {
    let site = Site::new();
    let laptop = site.machine("laptop");
    publish(&laptop, 1, &bulky(1, 1000));
    let behind = |home: &Home, index: usize| home.json(&["status"])["remotes"][index]["behind_bytes"].clone();

    let new = site.newcomer();
    new.ok(&["remote", "add", "other", "other"]);
    assert_eq!([behind(&new, 0), behind(&new, 1)], [0, bulky(1, 1000).len()]);

    fs::remove_dir_all(&site.remote).unwrap();
    laptop.ok(&["remote", "add", "disk", site.remote.to_str().unwrap()]);
    assert_eq!(behind(&laptop, 0), bulky(1, 1000).len());
}
