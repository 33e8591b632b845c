//! What a fixture does in its client's place. It keeps no state, since `restore` changes the files under it.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::clock;
use crate::harness::{Home, tree};

#[derive(Clone, Debug)]
pub struct Session {
    pub id: String,
    /// The client's own folder.
    pub root: PathBuf,
    pub cwd: PathBuf,
    pub parent: Option<Box<Session>>,
}

impl Session {
    /// The session that the person began.
    pub fn top(&self) -> &Session {
        self.parent.as_deref().map_or(self, Session::top)
    }
}

pub fn prompt(topic: &str) -> String {
    format!("Tell me about {topic}.")
}

/// The last of some records that has a prompt.
pub fn last_prompt<T: ToString>(records: &[T]) -> &T {
    records.iter().rfind(|record| record.to_string().contains("Tell me about")).unwrap()
}

pub fn reply(topic: &str) -> String {
    format!("This is all about {topic}.")
}

/// A prompt and a reply for each topic.
pub fn turns(topics: &[&str]) -> Vec<String> {
    topics.iter().flat_map(|topic| [prompt(topic), reply(topic)]).collect()
}

pub trait Client {
    /// The name of its format.
    fn name(&self) -> &'static str;

    /// Its folder, within a home.
    fn root(&self) -> &'static str;

    fn new_id(&self) -> String {
        clock::uuid()
    }

    /// Puts on `PATH` whatever `restore` needs of the client.
    fn install(&self, _home: &Home) {}

    /// Writes what comes before the first prompt.
    fn open(&self, session: &Session);

    fn append(&self, session: &Session, prompt: &str, reply: &str);

    /// The prompts and replies that the client would go on from, by its own rule and not by xscriptd's.
    fn resumed(&self, session: &Session) -> Vec<String>;

    /// Loses this prompt and all after it, as a bug does.
    fn cut(&self, session: &Session, prompt: &str);

    /// Loses all that was said, and leaves the session.
    fn empty(&self, session: &Session);

    fn delete(&self, session: &Session);

    /// Leaves a file of each kind that goes with a session, with `mark` in it.
    fn leave_side_files(&self, session: &Session, mark: &str) -> Vec<PathBuf>;

    /// Leaves each copy of the conversation that the client makes.
    fn leave_copies(&self, _session: &Session) -> Vec<PathBuf> {
        Vec::new()
    }

    /// Begins a session with an exchange about each topic.
    fn start(&self, home: &Home, cwd: &Path, topics: &[&str]) -> Session {
        self.install(home);
        fs::create_dir_all(cwd).unwrap();
        let root = home.path.join(self.root());
        let session = Session { id: self.new_id(), root, cwd: cwd.to_owned(), parent: None };
        self.open(&session);
        topics.iter().for_each(|topic| self.say(&session, topic));
        session
    }

    fn say(&self, session: &Session, topic: &str) {
        self.append(session, &prompt(topic), &reply(topic));
    }

    /// All that the client has in a home, less what any reader of a database leaves beside it.
    fn files(&self, home: &Home) -> BTreeMap<PathBuf, Vec<u8>> {
        let mut files = tree(&home.path.join(self.root()));
        files.retain(|path, bytes| match path.extension().and_then(|it| it.to_str()) {
            Some("db-shm") => false,
            Some("db-wal") => !bytes.is_empty(),
            _ => true,
        });
        files
    }
}

/// It keeps a session in a file.
pub trait InFile: Client {
    /// The file that it would write to next.
    fn transcript(&self, session: &Session) -> Option<PathBuf>;

    /// The file is removed under a running client, whose next lines make a new one.
    fn write_on_after_removal(&self, session: &Session, topics: &[&str]) {
        let path = self.transcript(session).unwrap();
        let removed = fs::read(&path).unwrap().len();
        topics.iter().for_each(|topic| self.say(session, topic));
        let later = fs::read(&path).unwrap().split_off(removed);
        fs::remove_file(&path).unwrap();
        fs::write(path, later).unwrap();
    }
}

pub trait Undoes: Client {
    /// The person takes back the last exchange, and asks about `topic` in its place.
    fn undo(&self, session: &Session, topic: &str);
}

pub trait Moves: Client {
    /// Records that the session now works in its `cwd`.
    fn note_move(&self, session: &Session);

    fn move_to(&self, session: &mut Session, cwd: &Path) {
        fs::create_dir_all(cwd).unwrap();
        session.cwd = cwd.to_owned();
        self.note_move(session);
    }
}

/// Its subagents have transcripts of their own.
pub trait Delegates: Client {
    fn delegate(&self, parent: &Session, cwd: &Path, topic: &str) -> Session {
        fs::create_dir_all(cwd).unwrap();
        let (root, parent) = (parent.root.clone(), Some(Box::new(parent.clone())));
        let child = Session { id: self.new_id(), root, cwd: cwd.to_owned(), parent };
        self.open(&child);
        self.say(&child, topic);
        child
    }
}

/// It keeps notes for each project.
pub trait Remembers: Client {
    fn memory(&self, session: &Session) -> PathBuf;
}

/// Its agent can put a question to the person through a tool.
pub trait Asks: Client {
    /// `answer` is one of the options, or the person's own words.
    fn ask(&self, session: &Session, question: &str, options: &[&str], answer: &str);
}

/// Its agent has a shell.
pub trait Runs: Client {
    fn run(&self, session: &Session, command: &str, output: &str);
}

/// The options as most of those tools take them.
pub fn labelled(options: &[&str]) -> serde_json::Value {
    options.iter().map(|label| serde_json::json!({"label": label})).collect()
}
