//! A restore that is cut short is finished by the same command.

use std::fs;
use std::path::PathBuf;

use super::archived;
use crate::client::{Client, InFile, Session, prompt, turns};
use crate::harness::Home;

const TOPICS: &[&str] = &["carts", "taxes"];

scenes!([claude codex pi gemini copilot opencode2 opencode1]: killed_at_every_step, shrunk_and_killed);
scenes!(all: a_refusal_makes_no_session_pruned);
scenes!([claude]: the_newest_stays_newest, a_side_file_fails);

struct Scene {
    home: Home,
    session: Session,
    side_files: Vec<PathBuf>,
    /// As the client resumed it before the loss.
    turns: Vec<String>,
}

impl Scene {
    /// An archived session whose side files are gone.
    fn new(client: &dyn Client) -> Scene {
        let home = Home::new();
        let session = client.start(&home, &home.path.join("shop"), TOPICS);
        let side_files = client.leave_side_files(&session, "listing");
        let turns = client.resumed(&session);
        home.ok(&["sync"]);
        side_files.iter().for_each(|file| fs::remove_file(file).unwrap());
        Scene { home, session, side_files, turns }
    }

    fn pruned(client: &dyn Client) -> Scene {
        let scene = Scene::new(client);
        client.delete(&scene.session);
        scene
    }

    fn side_files_back(&self) -> usize {
        self.side_files.iter().filter(|file| file.exists()).count()
    }
}

/// Kills `command` at each of its steps in turn, and runs it again. That must do what one whole run does.
fn at_every_step(client: &dyn Client, command: &[&str], begin: impl Fn() -> Scene, check: impl Fn(&Scene)) {
    let whole = begin();
    whole.home.ok(command);
    assert!(whole.side_files_back() > 0);
    for step in 1.. {
        let scene = begin();
        let ended = scene.home.command(command).env("XSCRIPTD_CRASH_AT", step.to_string()).output().unwrap();
        scene.home.ok(&["sync"]);
        scene.home.ok(command);
        // Shown only if the test fails.
        println!("step {step}");
        assert_eq!(client.resumed(&scene.session), scene.turns);
        assert_eq!(scene.side_files_back(), whole.side_files_back());
        check(&scene);
        scene.home.ok(command).says("Nothing to restore");
        if ended.status.success() {
            return assert!(step > 5, "the crash hook is off");
        }
    }
}

fn killed_at_every_step(client: &dyn Client) {
    at_every_step(client, &["restore", "--pruned"], || Scene::pruned(client), |_| {});
}

fn shrunk_and_killed(client: &dyn Client) {
    let begin = || {
        let scene = Scene::new(client);
        client.cut(&scene.session, &prompt(TOPICS[1]));
        scene
    };
    at_every_step(client, &["restore", "--shrunk", "--force"], begin, |_| {});
}

fn the_newest_stays_newest(client: &dyn InFile) {
    let begin = || {
        let scene = Scene::pruned(client);
        client.start(&scene.home, &scene.session.cwd, &["coupons"]);
        scene
    };
    at_every_step(client, &["restore", "--pruned"], begin, |scene| {
        let restored = client.transcript(&scene.session).unwrap();
        let folder = fs::read_dir(restored.parent().unwrap()).unwrap();
        let files = folder.map(|entry| entry.unwrap().path()).filter(|path| path.is_file());
        let newest =
            files.max_by_key(|path| (path.metadata().unwrap().modified().unwrap(), *path != restored));
        assert_ne!(newest.unwrap(), restored);
    });
}

fn a_side_file_fails(client: &dyn InFile) {
    let scene = Scene::pruned(client);
    let blocked = &scene.side_files[0];
    fs::create_dir_all(blocked).unwrap();
    scene.home.run(&["restore", "--pruned"]).expect(3).says("move it away");
    fs::remove_dir(blocked).unwrap();
    scene.home.ok(&["restore", "--pruned"]).says("1 file,");
    assert!(blocked.is_file());
    scene.home.ok(&["restore", "--pruned"]).says("no session is pruned");
}

fn a_refusal_makes_no_session_pruned(client: &dyn Client) {
    let (home, session) = archived(client, TOPICS);
    client.cut(&session, &prompt(TOPICS[1]));
    home.run(&["restore", &session.id]).expect(1).says("--force");
    home.ok(&["restore", "--pruned", "--force"]).says("no session is pruned");
    assert_eq!(client.resumed(&session), turns(&TOPICS[..1]));
}
