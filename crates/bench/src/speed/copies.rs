//! Grows a home with copies that deduplication cannot fold together.
//!
//! Each copy has other UUIDs, other base64, and capitals on another third of its words. So it compresses about as the
//! original does, and a search finds as much in it.

use std::ffi::OsString;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use regex::bytes::{Captures, Regex};
use xscript_agents::{Agent, Entry, Found, Root};

const VARIED: &str =
    r"(?-u)([0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})|[A-Za-z0-9+/]{16}([A-Za-z0-9+/]{100,})| ([a-z]+)\b";
const YEAR: Duration = Duration::from_secs(365 * 24 * 60 * 60);

fn vary(pattern: &Regex, text: &[u8], copy: u8) -> Vec<u8> {
    let rewrite = |found: &Captures<'_>| {
        let (mut bytes, mut hasher) = (found[0].to_vec(), DefaultHasher::new());
        (&bytes, copy).hash(&mut hasher);
        let mut random = fastrand::Rng::with_seed(hasher.finish());
        match (found.get(1), found.get(2)) {
            (Some(_), _) => {
                bytes.iter_mut().filter(|it| **it != b'-').for_each(|it| *it = random.digit(16) as u8)
            }
            (_, Some(_)) => bytes[16..]
                .iter_mut()
                .filter(|it| it.is_ascii_lowercase())
                .for_each(|it| *it = b'a' + (*it - b'a' + copy % 26) % 26),
            _ if random.u8(..3) == 0 => bytes[1].make_ascii_uppercase(),
            _ => {}
        }
        bytes
    };
    if copy == 0 { text.to_vec() } else { pattern.replace_all(text, rewrite).into_owned() }
}

fn write_copy(pattern: &Regex, found: &Found, to: &Path, copy: u8) -> Result<u64> {
    let mut parts: Vec<OsString> =
        found.relative.iter().map(|part| OsString::from_vec(vary(pattern, part.as_bytes(), copy))).collect();
    if copy > 0 && found.agent.layout().project_folder_of(&found.relative).is_some() {
        parts[1].push(format!("-copy{copy}"));
    }
    let path =
        parts.iter().fold(to.join(found.agent.description().home_folder), |path, part| path.join(part));
    // A file with no id in its name, such as a plan, is there once.
    if path.exists() || (copy > 0 && found.identity.compressed) {
        return Ok(0);
    }
    std::fs::create_dir_all(path.parent().unwrap_or(to))?;
    let (mut input, mut output, mut line) =
        (BufReader::new(File::open(&found.path)?), BufWriter::new(File::create(&path)?), Vec::new());
    while input.read_until(b'\n', &mut line)? > 0 {
        output.write_all(&vary(pattern, &std::mem::take(&mut line), copy))?;
    }
    // Files are packed by age, and a copy that lay beside its original would compress against it.
    output.into_inner()?.set_modified(found.metadata.modified()? - YEAR * copy.into())?;
    Ok(found.metadata.len())
}

/// Copies the files that would be archived, `times` over. Returns their bytes.
pub fn make(home: &Path, to: &Path, times: u8) -> Result<u64> {
    let (pattern, mut files) = (Regex::new(VARIED)?, Vec::new());
    for &agent in Agent::ALL {
        Root { agent, path: home.join(agent.description().home_folder) }.walk(Path::new(""), &mut |entry| {
            if let Entry::File(found) = entry {
                files.push(found);
            }
        });
    }
    ensure!(!files.is_empty(), "{} has no transcripts in .claude, .codex or .pi", home.display());
    let copies = (0..times).flat_map(|copy| files.iter().map(move |found| (found, copy)));
    copies
        .map(|(found, copy)| {
            write_copy(&pattern, found, to, copy)
                .with_context(|| format!("cannot copy {}", found.path.display()))
        })
        .sum()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_differs_and_keeps_its_structure() -> Result<()> {
        let id = "01010101-0000-7000-8000-000000000001";
        let line = format!(
            r#"{{"type":"user","uuid":"{id}","parent":"{id}","text":"one two three four five six seven"}}"#
        );
        let copy: serde_json::Value =
            serde_json::from_slice(&vary(&Regex::new(VARIED)?, line.as_bytes(), 1))?;
        assert!(copy["type"] == "user" && copy["uuid"] != id && copy["uuid"] == copy["parent"]);
        assert_eq!(
            copy["text"].as_str().map(str::to_lowercase).as_deref(),
            Some("one two three four five six seven")
        );
        Ok(())
    }
}
