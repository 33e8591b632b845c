//! Any mix of the scenes, over all formats and on two machines, keeps the promises.
//!
//! `XSCRIPTD_TEST_SEEDS=7..9` runs other seeds.

use std::collections::BTreeSet;

use fastrand::Rng;

use crate::client::{Client, Delegates, Moves, Session, Undoes};
use crate::clock;
use crate::harness::Home;
use crate::harness::site::Site;

const STEPS: usize = 120;
/// How every word begins that the model follows into the archives.
const MARK: &str = "egret";

const ALL: &[&dyn Client] = with_formats!(all, fixtures!());
const IN_ROWS: &[&dyn Client] = with_formats!(in_rows, fixtures!());
const WITH_PATH: &[&dyn Client] = with_formats!(with_path, fixtures!());
const UNDOING: &[&dyn Undoes] = with_formats!(undoing, fixtures!());
const MOVING: &[&dyn Moves] = with_formats!(moving, fixtures!());
const DELEGATING: &[&dyn Delegates] = with_formats!(delegating, fixtures!());

type Words = BTreeSet<String>;

/// What one machine's archive must and must not have of a session.
#[derive(Default)]
struct Holding {
    kept: Words,
    /// Whether it was forgotten on this machine, or a pull has told of that.
    is_forgotten: bool,
}

/// A session, which its client writes on one machine only.
struct Followed {
    client: &'static dyn Client,
    session: Session,
    owner: usize,
    /// What the client should resume.
    turns: Vec<String>,
    words: Words,
    /// Those that the client has for sure: all since it last dropped anything.
    on_disk: Words,
    /// Those from the time that it first was in the private project.
    private: Words,
    is_private: bool,
    pushed: Words,
    is_forgotten_on_remote: bool,
    holdings: [Holding; 2],
}

struct Machine {
    home: Home,
    /// While it excludes the private project: what its archive had when that began.
    before_exclusion: Option<Words>,
}

struct Model {
    site: Site,
    machines: [Machine; 2],
    sessions: Vec<Followed>,
    random: Rng,
}

fn has(group: &[&dyn Client], client: &dyn Client) -> bool {
    group.iter().any(|it| it.name() == client.name())
}

fn words_in(home: &Home) -> Words {
    // The index runs words together.
    home.archive_words(MARK).iter().filter_map(|word| word.get(..MARK.len() + 6)).map(str::to_owned).collect()
}

impl Followed {
    fn new_word(&mut self) -> String {
        let word = format!("{MARK}{:05}x", clock::tick());
        self.words.insert(word.clone());
        self.on_disk.insert(word.clone());
        if self.is_private {
            self.private.insert(word.clone());
        }
        word
    }

    fn say(&mut self) {
        let word = self.new_word();
        self.client.say(&self.session, &word);
        self.turns = self.client.resumed(&self.session);
    }

    fn is_whole(&self) -> bool {
        self.client.resumed(&self.session) == self.turns
    }

    /// Whether an archive must take what it is offered of this session.
    fn is_welcome(&self, machines: &[Machine], machine: usize) -> bool {
        let is_excluded = self.is_private && machines[machine].before_exclusion.is_some();
        !is_excluded && !self.holdings[machine].is_forgotten
    }

    fn forget_on(&mut self, machine: usize) {
        self.holdings[machine] = Holding { kept: Words::new(), is_forgotten: true };
    }
}

impl Model {
    /// A session of each format, but a machine has only one of OpenCode's.
    fn new(seed: u64) -> Model {
        let site = Site::new();
        let machines =
            ["one", "two"].map(|name| Machine { home: site.machine(name), before_exclusion: None });
        machines.iter().for_each(|machine| _ = machine.home.ok(&["sync"]));
        let mut model = Model { site, machines, sessions: Vec::new(), random: Rng::with_seed(seed) };
        for &client in ALL.iter().filter(|client| !has(IN_ROWS, **client)) {
            let owner = model.random.usize(..2);
            model.start(client, owner);
        }
        for owner in 0..2 {
            model.start(IN_ROWS[(seed as usize + owner) % IN_ROWS.len()], owner);
        }
        model
    }

    fn start(&mut self, client: &'static dyn Client, owner: usize) {
        let is_private = has(WITH_PATH, client) && self.random.u8(..4) == 0;
        let folder = self.site.outside.path.join(if is_private { "private" } else { "public" });
        let session =
            client.start(&self.machines[owner].home, &folder.join(client.name().replace('_', "")), &[]);
        let mut followed = Followed {
            client,
            session,
            owner,
            turns: Vec::new(),
            words: Words::new(),
            on_disk: Words::new(),
            private: Words::new(),
            is_private,
            pushed: Words::new(),
            is_forgotten_on_remote: false,
            holdings: Default::default(),
        };
        followed.say();
        followed.say();
        self.sessions.push(followed);
    }

    fn step(&mut self) {
        let (index, machine) = (self.random.usize(..self.sessions.len()), self.random.usize(..2));
        match self.random.u8(..40) {
            0..24 if !self.sessions[index].is_whole() => return self.restore(index),
            0..17 => return self.work(index),
            17..24 => self.lose(index),
            24..28 => self.sync(machine),
            28..30 => self.import(machine),
            30..33 => self.push(machine),
            33..36 => self.pull(machine),
            36..38 => self.switch_exclusion(machine),
            _ => self.forget(index, machine),
        }
        self.check_archives();
    }

    /// The person and the client do one of the things that this format has.
    fn work(&mut self, index: usize) {
        let followed = &mut self.sessions[index];
        let name = followed.client.name();
        let undoing = UNDOING.iter().find(|it| it.name() == name);
        let moving = MOVING.iter().find(|it| it.name() == name);
        let delegating = DELEGATING.iter().find(|it| it.name() == name);
        let choice = self.random.u8(..10);
        if let (0 | 1, Some(client)) = (choice, undoing) {
            println!("{name} undoes");
            followed.on_disk.clear();
            let word = followed.new_word();
            client.undo(&followed.session, &word);
        } else if let (2, Some(client)) = (choice, moving) {
            println!("{name} moves into the private project");
            followed.is_private = true;
            client.move_to(&mut followed.session, &self.site.outside.path.join("private"));
        } else if let (3 | 4, Some(client)) = (choice, delegating) {
            println!("{name} delegates");
            let word = followed.new_word();
            client.delegate(&followed.session, &followed.session.cwd, &word);
        } else if choice >= 7 {
            println!("{name} leaves side files and copies");
            let word = followed.new_word();
            if followed.client.leave_side_files(&followed.session, &word).is_empty() {
                followed.on_disk.remove(&word);
            }
            followed.client.leave_copies(&followed.session);
        }
        println!("{name} goes on");
        followed.say();
    }

    /// What was never archived cannot come back, so a scan comes first.
    fn lose(&mut self, index: usize) {
        let owner = self.sessions[index].owner;
        if !self.sessions[index].is_welcome(&self.machines, owner) {
            return;
        }
        self.sync(owner);
        let Followed { client, session, turns, on_disk, .. } = &mut self.sessions[index];
        on_disk.clear();
        let loss = self.random.choice(["deleted", "emptied", "cut"]).unwrap();
        println!("{} is {loss}", client.name());
        match loss {
            "deleted" => client.delete(session),
            "emptied" => client.empty(session),
            _ => client.cut(session, &turns[turns.len() - 2]),
        }
        self.check_states(owner);
    }

    fn restore(&mut self, index: usize) {
        let followed = &self.sessions[index];
        if followed.is_welcome(&self.machines, followed.owner) {
            self.run(followed.owner, &["restore", &followed.session.id, "--force"]);
            assert_eq!(followed.client.resumed(&followed.session), followed.turns);
            self.check_states(followed.owner);
        }
    }

    fn run(&self, machine: usize, arguments: &[&str]) {
        println!("machine {machine}: {}", arguments.join(" "));
        self.machines[machine].home.ok(arguments);
    }

    /// An archive has been offered so much of each session of `owner`.
    fn offer(&mut self, machine: usize, owner: usize, words: fn(&Followed) -> &Words) {
        for followed in &mut self.sessions {
            if followed.owner == owner && followed.is_welcome(&self.machines, machine) {
                let offered = words(followed).clone();
                followed.holdings[machine].kept.extend(offered);
            }
        }
    }

    fn sync(&mut self, machine: usize) {
        self.run(machine, &["sync"]);
        self.offer(machine, machine, |followed| &followed.on_disk);
        self.check_states(machine);
    }

    fn import(&mut self, machine: usize) {
        // A backup with nothing in it is an error.
        if !self.sessions.iter().any(|it| it.owner != machine && it.is_whole()) {
            return;
        }
        self.run(machine, &["import", self.machines[1 - machine].home.path.to_str().unwrap()]);
        self.offer(machine, 1 - machine, |followed| &followed.on_disk);
    }

    fn push(&mut self, machine: usize) {
        self.run(machine, &["push"]);
        for followed in &mut self.sessions {
            followed.is_forgotten_on_remote |= followed.holdings[machine].is_forgotten;
            if followed.is_welcome(&self.machines, machine) && followed.owner == machine {
                followed.pushed = followed.holdings[machine].kept.clone();
            }
        }
    }

    fn pull(&mut self, machine: usize) {
        self.run(machine, &["pull"]);
        for followed in self.sessions.iter_mut().filter(|it| it.is_forgotten_on_remote) {
            followed.forget_on(machine);
        }
        self.offer(machine, 1 - machine, |followed| &followed.pushed);
    }

    fn switch_exclusion(&mut self, machine: usize) {
        let Machine { home, before_exclusion } = &mut self.machines[machine];
        if before_exclusion.take().is_some() {
            println!("machine {machine} lifts its exclusion");
            home.exclude(&[]);
        } else {
            println!("machine {machine} excludes the private project");
            *before_exclusion = Some(words_in(home));
            home.exclude(&[&self.site.outside.path.join("private")]);
        }
    }

    fn forget(&mut self, index: usize, machine: usize) {
        if !self.sessions[index].holdings[machine].kept.is_empty() {
            self.run(machine, &["forget", "--yes", &self.sessions[index].session.id]);
            self.sessions[index].forget_on(machine);
        }
    }

    /// Nothing that was captured is lost, and nothing that is excluded or forgotten leaks.
    fn check_archives(&self) {
        for (number, machine) in self.machines.iter().enumerate() {
            let held = words_in(&machine.home);
            for followed in &self.sessions {
                let (name, holding) = (followed.client.name(), &followed.holdings[number]);
                let lost = &holding.kept - &held;
                assert!(lost.is_empty(), "machine {number} lacks {lost:?} of {name}");
                if holding.is_forgotten {
                    let leaked = &followed.words & &held;
                    assert!(
                        leaked.is_empty(),
                        "machine {number} has {leaked:?} of {name}, which is forgotten"
                    );
                }
                if let Some(earlier) = &machine.before_exclusion {
                    let leaked = &(&followed.private & &held) - earlier;
                    assert!(
                        leaked.is_empty(),
                        "machine {number} has {leaked:?} of {name}, which is excluded"
                    );
                }
            }
        }
    }

    /// A session is present if, and only if, its client would resume all of it.
    fn check_states(&self, machine: usize) {
        let rows = self.machines[machine].home.json(&["list", "--all"]);
        for followed in self.sessions.iter().filter(|it| it.owner == machine) {
            if !followed.is_welcome(&self.machines, machine) || followed.holdings[machine].kept.is_empty() {
                continue;
            }
            let row = rows.as_array().unwrap().iter().find(|row| row["id"] == followed.session.id).unwrap();
            let (name, state) = (followed.client.name(), &row["state"]);
            let versions = || self.machines[machine].home.json(&["versions", &followed.session.id]);
            assert_eq!(state == "present", followed.is_whole(), "{name} is {state}: {}", versions());
        }
    }

    /// With the exclusions lifted, all that is not forgotten resumes, and is on both machines.
    fn finish(&mut self) {
        for machine in 0..2 {
            if self.machines[machine].before_exclusion.is_some() {
                self.switch_exclusion(machine);
            }
            self.sync(machine);
        }
        for index in 0..self.sessions.len() {
            if !self.sessions[index].is_whole() {
                self.restore(index);
            }
        }
        for machine in [0, 1, 0] {
            self.pull(machine);
            self.push(machine);
        }
        self.check_archives();
        (0..2).for_each(|machine| self.run(machine, &["verify"]));
    }
}

#[test]
fn any_mix_of_scenes_keeps_the_promises() {
    let seeds = std::env::var("XSCRIPTD_TEST_SEEDS").unwrap_or("0..3".into());
    let (first, end) = seeds.split_once("..").unwrap();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        // A failure shows what was printed: the seed, and its steps.
        println!("seed {seed}");
        let mut model = Model::new(seed);
        (0..STEPS).for_each(|_| model.step());
        model.finish();
    }
}
