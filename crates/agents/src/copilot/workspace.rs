//! The name that the person gave a session, which is only in its `workspace.yaml`.

/// `None` too for a name that the client made up.
pub(super) fn given_name(yaml: &str) -> Option<String> {
    let yaml = yaml.trim_start_matches('\u{feff}');
    if value_of(yaml, "user_named").as_deref() == Some("false") {
        return None;
    }
    value_of(yaml, "name").filter(|name| !name.is_empty())
}

/// The file is one flat mapping. A value that has several lines is put on one.
fn value_of(yaml: &str, key: &str) -> Option<String> {
    let mut lines = yaml.lines();
    let first = lines.find_map(|line| line.strip_prefix(key)?.strip_prefix(':'))?.trim();
    let further = lines.take_while(|line| line.is_empty() || line.starts_with(' '));
    let mut words: Vec<&str> = further.flat_map(str::split_whitespace).collect();
    if first.starts_with(['|', '>']) {
        return Some(words.join(" "));
    }
    words.insert(0, first);
    let value = words.join(" ");
    match value.trim() {
        "null" | "~" => None,
        quoted if let Some(inside) = quoted.strip_prefix('\'') => {
            Some(inside.strip_suffix('\'')?.replace("''", "'"))
        }
        quoted if quoted.starts_with('"') => serde_json::from_str(quoted).ok(),
        plain => Some(plain.to_owned()),
    }
}
