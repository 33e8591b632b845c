//! Files that a shell command writes with `cat > FILE <<END` or `tee FILE <<END`.

pub(super) struct Written {
    pub path: String,
    pub lines: Vec<String>,
}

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

pub(super) fn files_written(command: &str) -> Vec<Written> {
    let mut written = Vec::new();
    let mut lines = command.lines();
    while let Some(line) = lines.next() {
        if let Some((path, end)) = opening(line) {
            let text = lines.by_ref().take_while(|line| line.trim() != end);
            written.push(Written { path: path.to_owned(), lines: text.map(str::to_owned).collect() });
        }
    }
    written
}
