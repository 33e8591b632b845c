//! Gets back the text of packs that no journal accounts for.
//!
//! A pack holds files one after another, cut into chunks, without their names. Where a transcript's records say whose
//! they are, it is put together again. What a file shared with an earlier one is not repeated in a pack, so the result
//! can have gaps.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use xscript_agents::{Agent, Identity};
use xscript_store::{Context, Duty, Hash, ObjectId, SMALLEST_CUT, Unpacker, disk, durable};

use super::leftovers::clear_leftovers;
use super::repair::rescue_journal;
use super::replay::{Reach, accounts, replay_sound};
use crate::import::import;
use crate::{Archive, Error, Monitor};

#[derive(Debug, Default)]
pub struct Recovered {
    pub bytes: u64,
    /// The transcripts that were put together, and imported.
    pub transcripts: usize,
    /// The files in `other/`, with the text that could not be placed.
    pub others: usize,
}

/// Chunks that followed each other in one object.
#[derive(Default)]
struct Run {
    text: Vec<u8>,
    ends: Vec<usize>,
}

/// A transcript that a line says it is from.
struct Claim {
    agent: Agent,
    identity: Identity,
    /// Within a home.
    path: PathBuf,
    is_first: bool,
}

fn claim_of(line: &[u8]) -> Option<Claim> {
    Agent::ALL.iter().find_map(|&agent| {
        let about = agent.description();
        let recognised = about.layout.recognise(line)?;
        // This also refuses a path that leads out of the folder.
        let identity = about.layout.identify_path(&recognised.path)?;
        let path = Path::new(about.home_folder).join(recognised.path);
        Some(Claim { agent, identity, path, is_first: recognised.is_first })
    })
}

/// The lines of `text` that start within its first `length` bytes.
fn lines_starting_within(text: &[u8], length: usize) -> impl Iterator<Item = &[u8]> {
    let mut start = 0;
    text.split_inclusive(|&byte| byte == b'\n').take_while(move |line| {
        let is_within = start < length;
        start += line.len();
        is_within
    })
}

fn starts_with_record(text: &[u8]) -> bool {
    let line = text.split(|&byte| byte == b'\n').next().unwrap_or_default();
    serde_json::from_slice::<serde_json::Value>(line).is_ok_and(|record| record["type"].is_string())
}

struct Output<'a> {
    folder: &'a Path,
    transcripts: HashMap<(Agent, Identity), PathBuf>,
    written: BTreeSet<PathBuf>,
    bytes: u64,
}

impl Output<'_> {
    /// `None` for a second beginning, such as that of another version, which would only spoil the first.
    fn path_for(&mut self, claim: Claim) -> Option<PathBuf> {
        let key = (claim.agent, claim.identity);
        if claim.is_first && self.transcripts.contains_key(&key) {
            return None;
        }
        Some(self.transcripts.entry(key).or_insert(claim.path).clone())
    }

    fn add(&mut self, object: ObjectId, run: &Run) -> Result<(), Error> {
        let other = Path::new("other").join(format!("{:.16}.txt", object.file_name()));
        let mut transcript = None;
        let mut previous = 0..0;
        for &end in &run.ends {
            let (rest, length) = (&run.text[previous.end..], end - previous.end);
            let follows_file = previous.len() < SMALLEST_CUT;
            let follows_line = run.text[previous.clone()].ends_with(b"\n");
            // In the middle of a line, only a record that starts right here tells of another file.
            let reach = if follows_file || follows_line { length } else { 1 };
            match lines_starting_within(rest, reach).find_map(claim_of) {
                Some(claim) => transcript = self.path_for(claim),
                None if follows_file || (follows_line && !starts_with_record(rest)) => transcript = None,
                None => {}
            }
            self.append(transcript.as_ref().unwrap_or(&other), &rest[..length])?;
            previous = previous.end..end;
        }
        Ok(())
    }

    fn append(&mut self, name: &Path, bytes: &[u8]) -> Result<(), Error> {
        let path = self.folder.join(name);
        durable::create_folder(path.parent().unwrap_or(self.folder))?;
        let file = File::options().append(true).create(true).mode(0o600).open(&path);
        file.and_then(|mut file| file.write_all(bytes)).cannot("write", &path)?;
        self.written.insert(path);
        self.bytes += bytes.len() as u64;
        Ok(())
    }

    fn sync(&self) -> Result<(), Error> {
        for path in &self.written {
            durable::sync(&File::open(path).cannot("open", path)?, path)?;
            durable::sync_folder(path.parent().unwrap_or(self.folder))?;
        }
        Ok(())
    }
}

/// Writes the text that no journal accounts for into a new folder, and imports the transcripts in it. From then
/// on, compaction may remove what is still unused of it.
pub fn recover(archive: &Archive, folder: &Path, monitor: &dyn Monitor) -> Result<Recovered, Error> {
    let upkeep = archive.take_duty(Duty::Upkeep)?;
    clear_leftovers(archive)?;
    rescue_journal(archive, &upkeep)?;
    let replay = replay_sound(archive, &upkeep, Reach::All)?;
    let unaccounted = archive.catalog.unaccounted_objects()?;
    if unaccounted.is_empty() {
        return Ok(Recovered::default());
    }
    if disk::if_present(folder, folder.read_dir())?.is_some_and(|mut entries| entries.next().is_some()) {
        return Err(io::Error::other("it is not empty; name a new folder")).cannot("recover into", folder)?;
    }
    let mut objects = Vec::new();
    for &object in &unaccounted {
        objects.push((archive.store.object_stat(object)?.1, object));
    }
    objects.sort();
    let mut output = Output { folder, transcripts: HashMap::new(), written: BTreeSet::new(), bytes: 0 };
    let mut unpacker = Unpacker::new(&archive.store);
    for (_, object) in objects {
        let lost = accounts(archive, &replay).unaccounted_in(object)?;
        runs_of(archive, object, &lost, &mut unpacker)?.iter().try_for_each(|run| output.add(object, run))?;
    }
    output.sync()?;
    drop((upkeep, replay, unpacker));

    import(archive, &[folder.to_owned()], monitor)?;
    let _upkeep = archive.take_duty(Duty::Upkeep)?;
    let commit = archive.commit()?;
    for pack in unaccounted.into_iter().filter(|object| matches!(object, ObjectId::Pack(_))) {
        let unused = archive.catalog.unused_chunks(pack)?.iter().map(|chunk| (chunk.hash, None)).collect();
        archive.store.note_unused(&commit.lock, pack, &unused)?;
    }
    archive.catalog.write(|writer| writer.clear_unaccounted())?;
    let transcripts = output.transcripts.len();
    Ok(Recovered {
        bytes: output.bytes,
        transcripts,
        others: output.written.len().saturating_sub(transcripts),
    })
}

fn runs_of(
    archive: &Archive,
    object: ObjectId,
    wanted: &HashSet<Hash>,
    unpacker: &mut Unpacker,
) -> Result<Vec<Run>, Error> {
    let mut runs = Vec::new();
    let mut run = Run::default();
    for chunk in archive.store.members(object)?.chunks {
        match unpacker.read(object, chunk.hash)? {
            Some(bytes) if wanted.contains(&chunk.hash) => {
                run.text.extend(bytes);
                run.ends.push(run.text.len());
            }
            _ => runs.push(std::mem::take(&mut run)),
        }
    }
    runs.push(run);
    Ok(runs)
}
