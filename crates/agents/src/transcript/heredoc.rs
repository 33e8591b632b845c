//! Files that a shell command writes with `cat > FILE <<END` or `tee FILE <<END`.

use super::FileChange;

/// The file that a line writes, and the word that ends its text.
fn opening(line: &str) -> Option<(&str, &str)> {
    let unquoted = |word| str::trim_matches(word, ['\'', '"', '\\']);
    let (before, after) = line.split_once("<<")?;
    let end = unquoted(after.trim_start_matches('-').split_whitespace().next()?);
    let command = before.rsplit(['&', ';']).next()?.trim();
    let target = match command.split_whitespace().next()? {
        "cat" => command.rsplit_once('>').or_else(|| after.split_once('>'))?.1.trim_start_matches('>'),
        "tee" => command.rsplit(' ').next()?,
        _ => return None,
    };
    Some((unquoted(target.split_whitespace().next()?), end))
}

pub(super) fn files_written(command: &str) -> Vec<FileChange> {
    let mut written = Vec::new();
    let mut lines = command.lines();
    while let Some(line) = lines.next() {
        if let Some((path, end)) = opening(line) {
            let added = lines.by_ref().take_while(|line| line.trim() != end).map(str::to_owned).collect();
            written.push(FileChange { path: path.to_owned(), added, removed: Vec::new() });
        }
    }
    written
}
