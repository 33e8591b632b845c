//! What the service and `sync` go by while `config.toml` has a mistake, so that capture goes on and no exclusion is lifted.

use std::path::{Path, PathBuf};

use crate::config::{Config, FixedPath};
use crate::{Places, Remembered};

/// A file with more mistakes than this is not worth picking through.
const MOST_MISTAKES: usize = 100;
/// The settings above any heading whose values are certainly not projects to exclude.
const OTHER_SETTINGS: &[&str] = &["alerts", "briefs", "machine", "models", "reserve_mb", "roots"];

/// The text that a configuration file had when one of them last accepted it.
pub(crate) fn accepted(home: &Path, config_path: &Path) -> Remembered {
    Remembered::new(home, "accepted.toml", config_path)
}

pub(crate) fn last_accepted(places: &Places) -> Option<String> {
    accepted(&places.home, &places.config_path).get().ok()?
}

/// The configurations to try, the best first. There is none if nothing can be known of `exclude`.
pub(crate) fn candidates(places: &Places) -> Vec<Config> {
    let old = last_accepted(places);
    // Without its NULs, UTF-16 reads well enough.
    let new = std::fs::read(&places.config_path)
        .ok()
        .map(|bytes| String::from_utf8_lossy(&bytes).replace('\0', ""));
    let Some(text) = old.as_ref().or(new.as_ref()) else { return Vec::new() };
    let mut candidates = vec![without_mistakes(text), Config::default()];
    let meant = new.as_deref().map(meant_exclusions).unwrap_or_default();
    let earlier = match old.as_deref().map(toml::from_str::<Config>) {
        Some(Ok(config)) => config.exclude,
        _ => old.as_deref().map(meant_exclusions).unwrap_or_default(),
    };
    for candidate in &mut candidates {
        candidate.exclude.extend(earlier.iter().chain(&meant).cloned());
        // The line at fault may be the one that limits what a model is sent.
        candidate.briefs = None;
    }
    candidates
}

/// Leaves out each line that the parser stops at.
fn without_mistakes(text: &str) -> Config {
    let mut lines: Vec<&str> = text.lines().collect();
    for _ in 0..MOST_MISTAKES {
        let text = lines.join("\n");
        let offset = match toml::from_str(&text) {
            Ok(config) => return config,
            Err(error) => error.span().unwrap_or_default().start,
        };
        let line = text.bytes().take(offset).filter(|&byte| byte == b'\n').count();
        if line >= lines.len() {
            break;
        }
        lines.remove(line);
    }
    Config::default()
}

/// Every path that may have been meant for `exclude`, however it or that word is written.
fn meant_exclusions(text: &str) -> Vec<FixedPath> {
    let mut paths = Vec::new();
    let mut is_below_heading = false;
    let mut is_other_setting = false;
    for line in text.lines().map(str::trim).filter(|line| !line.starts_with('#')) {
        let name = line
            .trim_start_matches(['[', '\u{feff}'])
            .split(['=', ':', '.', ']', ' '])
            .next()
            .unwrap_or_default();
        let is_like_exclude = name.to_lowercase().starts_with("ex");
        if line.starts_with('[') && OTHER_SETTINGS.contains(&name) {
            is_below_heading = true;
            is_other_setting = true;
            continue;
        }
        let mut values = line;
        if let Some((before, after)) = line.split_once(['=', ':'])
            && !before.contains('/')
        {
            is_other_setting = is_below_heading || OTHER_SETTINGS.contains(&name);
            values = after;
        }
        if is_like_exclude {
            is_below_heading &= !line.starts_with('[');
            is_other_setting = false;
        }
        if !is_other_setting {
            paths.extend(strings_in(values).into_iter().filter_map(as_folder));
        }
    }
    paths
}

/// The strings on a line, up to any comment.
fn strings_in(line: &str) -> Vec<&str> {
    let quote = line.chars().find(|it| ['"', '\''].contains(it)).unwrap_or('"');
    let mut strings = Vec::new();
    let mut rest = line;
    loop {
        rest = rest.trim_start_matches([' ', '\t', '[', ']', ',', '“', '”']);
        if rest.is_empty() || rest.starts_with('#') {
            return strings;
        }
        let quoted = rest.strip_prefix(quote).and_then(|inside| inside.split_once(quote));
        // What seems to lie between two quotes is no string if one of them is missing.
        let (string, after) = match quoted.filter(|(string, _)| !string.trim_end().ends_with(',')) {
            Some(split) => split,
            None => {
                let bare = rest.trim_start_matches(quote);
                bare.split_once([',', ']', '"', '\'', '”', '#']).unwrap_or((bare, ""))
            }
        };
        strings.push(string.trim());
        rest = after;
    }
}

/// A pattern stands for the folder above its first wildcard, and a relative path for one in the home.
fn as_folder(text: &str) -> Option<FixedPath> {
    let is_plain = |name: &&std::ffi::OsStr| !name.to_string_lossy().contains(['*', '?']);
    let folder: PathBuf = Path::new(&text.replacen("$HOME", "~", 1)).iter().take_while(is_plain).collect();
    if folder.as_os_str().is_empty() {
        return None;
    }
    FixedPath::try_from(folder.clone()).or_else(|_| Path::new("~").join(folder).try_into()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exclusions_are_made_out_through_any_slip() {
        for text in [
            "exlude = ['~/a', '~/b'] # not '~/c'",
            "exclude = [\"~/a, \"~/b\"]",
            "exclude = [~/a\", \"~/b]",
            "[exclude]\npaths = ['~/a', '~/b']\n[briefs]\nprojcts = ['~/c']",
            "exclude: [~/a, ~/b]",
            "exclude = [“~/a”, “~/b”]",
            "exclude = [\"$HOME/a/*\", \"b\"]",
            "[alerts]\r\ncommand = [\"~/c\"]\r\nexclude = [\r\n  \"~/a\"\r\n  # \"~/c\"\r\n  \"~/b\"\r\n",
            "exclude = \"~/a\"\nexclude = \"~/b\"\nroots.claude = [\n\"~/c\"]",
        ] {
            let found: Vec<PathBuf> =
                meant_exclusions(text).iter().map(|it| it.resolve(Path::new("/h"))).collect();
            let has = |folder: &str| found.iter().any(|it| Path::new(folder).starts_with(it));
            assert_eq!([has("/h/a"), has("/h/b"), has("/h/c")], [true, true, false], "{text}: {found:?}");
        }
    }
}
