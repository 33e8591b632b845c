//! Made-up Claude Code transcripts, with words about as uneven in frequency as a language's.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::Result;
use fastrand::Rng;
use serde_json::{Value, json};

pub const PROJECTS: usize = 40;
const VOCABULARY: f64 = 20_000.0;
const COMMON: [&str; 12] =
    ["the", "to", "a", "I", "in", "is", "error", "test", "file", "cache", "where", "reject"];

pub struct Transcript {
    pub id: String,
    path: PathBuf,
    project: String,
    random: Rng,
    records: u64,
    length: u64,
}

fn word(random: &mut Rng) -> String {
    let rank = VOCABULARY.powf(random.f64()) as usize - 1;
    let mut letters = Rng::with_seed(rank as u64);
    COMMON.get(rank).map_or_else(
        || (0..letters.usize(3..10)).map(|_| letters.lowercase()).collect(),
        |&word| word.to_owned(),
    )
}

fn id_from(random: &mut Rng, number: usize) -> String {
    format!("{:08x}-0000-4000-8000-{number:012x}", random.u32(..))
}

pub fn id(number: usize) -> String {
    id_from(&mut Rng::with_seed(number as u64), number)
}

impl Transcript {
    /// A transcript of at least `bytes`, the same for the same number.
    pub fn create(home: &Path, number: usize, bytes: u64) -> Result<Transcript> {
        let (mut random, project) = (Rng::with_seed(number as u64), format!("project{}", number % PROJECTS));
        let id = id_from(&mut random, number);
        let folder = home.join(format!(".claude/projects/-work-{project}"));
        std::fs::create_dir_all(&folder)?;
        let path = folder.join(format!("{id}.jsonl"));
        File::create(&path)?;
        let mut transcript = Transcript { id, path, project, random, records: 0, length: 0 };
        while transcript.add_turn()? < bytes {}
        Ok(transcript)
    }

    /// Drops the first record, as a client that rewrites its file might.
    pub fn rewrite(&mut self) -> Result<()> {
        let text = std::fs::read_to_string(&self.path)?;
        let rest = text.split_once('\n').map_or("", |(_, rest)| rest);
        self.length = rest.len() as u64;
        Ok(std::fs::write(&self.path, rest)?)
    }

    fn words(&mut self, count: usize) -> String {
        (0..count).map(|_| word(&mut self.random)).collect::<Vec<_>>().join(" ")
    }

    /// A prompt, a call with its output, and a reply. Returns the new length.
    pub fn add_turn(&mut self) -> Result<u64> {
        let call = format!("toolu_{:x}", self.random.u64(..));
        let contents: [(&str, Value); 4] = [
            ("user", self.words(12).into()),
            (
                "assistant",
                json!([{"type": "tool_use", "id": call, "name": "Bash", "input": {"command": self.words(6)}}]),
            ),
            ("user", json!([{"type": "tool_result", "tool_use_id": call, "content": self.words(1200)}])),
            ("assistant", json!([{"type": "text", "text": self.words(40)}])),
        ];
        let mut text = String::new();
        for (role, content) in contents {
            let uuid = |record: u64| format!("{:.24}{record:012x}", self.id);
            let time = xscript_query::Timestamp::from_second(1_772_359_200 + self.records.cast_signed())?;
            let record = json!({"type": role, "uuid": uuid(self.records), "parentUuid": self.records.checked_sub(1).map(uuid),
                "sessionId": self.id, "timestamp": time, "cwd": format!("/work/{}", self.project),
                "message": {"role": role, "content": content}});
            text += &format!("{record}\n");
            self.records += 1;
        }
        File::options().append(true).open(&self.path)?.write_all(text.as_bytes())?;
        self.length += text.len() as u64;
        Ok(self.length)
    }
}

/// Returns the first.
pub fn sessions(home: &Path, count: usize, bytes_each: u64) -> Result<Transcript> {
    (1..count).try_for_each(|number| Transcript::create(home, number, bytes_each).map(drop))?;
    Transcript::create(home, 0, bytes_each)
}
