//! Files of JSON lines, as clients write and read them.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::clock;
use crate::harness::records::lines;
use crate::harness::{append, set_age, tree};

pub fn write(path: PathBuf, content: impl AsRef<[u8]>) -> PathBuf {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, content).unwrap();
    path
}

/// While a project is excluded, a transcript that names none is given a moment to do so. This one has had it.
pub fn settle(path: &Path) {
    set_age(path, 1);
}

pub fn add(path: &Path, records: impl IntoIterator<Item = Value>) {
    append(path, lines(records));
}

/// Every client passes over a line that does not parse.
pub fn records(path: &Path) -> Vec<Value> {
    parse(&fs::read(path).unwrap())
}

pub fn parse(bytes: &[u8]) -> Vec<Value> {
    bytes.split(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok()).collect()
}

/// The files below a folder whose name is wanted, in order of path.
pub fn find(folder: &Path, is_wanted: impl Fn(&str) -> bool) -> Vec<PathBuf> {
    let paths = tree(folder).into_keys().filter(|path| is_wanted(name_of(path)));
    paths.map(|path| folder.join(path)).collect()
}

pub fn name_of(path: &Path) -> &str {
    path.file_name().unwrap().to_str().unwrap()
}

/// Where the first line begins that has `text` as a whole string.
pub fn offset_of(path: &Path, text: &str) -> usize {
    let content = fs::read_to_string(path).unwrap();
    let at = content.find(&Value::from(text).to_string()).unwrap();
    content[..at].rfind('\n').map_or(0, |end| end + 1)
}

pub fn truncate(path: &Path, length: usize) {
    fs::File::options().write(true).open(path).unwrap().set_len(length as u64).unwrap();
}

pub fn cut_at(path: &Path, text: &str) {
    truncate(path, offset_of(path, text));
}

/// The text of content that is a string or a list of blocks.
pub fn text_of(content: &Value) -> String {
    match content {
        Value::Array(blocks) => blocks.iter().filter_map(|block| block["text"].as_str()).collect(),
        _ => content.as_str().unwrap_or_default().to_owned(),
    }
}

/// The records from the root to the last one, where each names its parent.
pub fn branch(records: &[Value], id: &str, parent: &str) -> Vec<Value> {
    let last = records.iter().rfind(|record| record["message"].is_object());
    let above = |child: &&Value| records.iter().find(|it| it[id].is_string() && it[id] == child[parent]);
    let mut branch: Vec<Value> = std::iter::successors(last, above).take(records.len()).cloned().collect();
    branch.reverse();
    branch
}

/// Files that a session made, in a new folder. Their names are like those of a client's passing files.
pub fn leave_work(parent: &Path, mark: &str) -> Vec<PathBuf> {
    let folder = parent.join(clock::uuid());
    ["notes.md", "Cargo.lock", "nginx.conf.tmpl"].map(|name| leave(folder.join(name), mark)).into()
}

pub fn leave(path: PathBuf, mark: &str) -> PathBuf {
    let content = format!("{mark} is in {}", name_of(&path));
    write(path, content)
}
