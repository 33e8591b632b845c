//! Removes what identifies a person: home paths, user names and e-mail addresses.

use std::collections::{BTreeSet, HashSet};
use std::sync::{Arc, LazyLock};

use aho_corasick::AhoCorasick;
use regex::bytes::Regex;

use crate::secrets::{compile, replaced};
use crate::{Entry, Session};

/// A home folder on Linux, macOS or Windows, as it is and as JSON writes it.
/// Its name may be in any script, but ends at marks such as `…`, `”` and `»`, whose first byte is C2 or E2.
static HOME: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let letter = r"(?:\w|[\xc3-\xe1\xe3-\xff][\x80-\xbf]+)";
    compile(&format!(
        r"(?:/mnt/[a-z]|/var|/usr|/export|/data|/[a-z]|[A-Za-z]:)?(?:/|\\+)(?:home|Users)(?:/|\\+)({letter}(?:[.-]*{letter})*)|\B/root\b"
    ))
});
/// Its letters may have accents. Other scripts are left out, since their words need not end before it.
/// A quote may have cut it short.
static ADDRESS: LazyLock<Option<Regex>> = LazyLock::new(|| {
    compile(
        r"(?:[\w.%+-]|[\xc3-\xc5][\x80-\xbf])+@(?:(?:[A-Za-z0-9-]|[\xc3-\xc5][\x80-\xbf])+\.)+[A-Za-z]{2,}\b|[\w.%+-]+@[A-Za-z0-9.-]*\xe2\x80\xa6",
    )
});
/// Accounts that name nobody, and are everyday words besides.
const IMPERSONAL: &[&str] = &[
    "root", "user", "users", "admin", "shared", "public", "default", "runner", "ubuntu", "node", "app",
    "index",
];

/// What [`Conversation::export_scrubbed`](crate::Conversation::export_scrubbed) removed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Scrubbed {
    /// The home folders, each now `~`.
    pub homes: BTreeSet<String>,
    /// The user names, each now `[user]`.
    pub users: BTreeSet<String>,
    /// The e-mail addresses, each now `[email]`.
    pub addresses: BTreeSet<String>,
}

#[doc(hidden)]
pub struct Scrubber {
    /// In lower case.
    users: HashSet<String>,
    /// Finds them all in one pass. It is made when it is first needed.
    finder: Option<AhoCorasick>,
    removed: Scrubbed,
}

/// Whether the last letter only ends `\n`, `\t` or a terminal's colour code.
fn ends_with_escape(before: &[u8]) -> bool {
    match before {
        [.., b'\\', b'n' | b't'] => true,
        [code @ .., b'm' | b'K'] => {
            code.iter().rfind(|it| !it.is_ascii_digit() && **it != b';') == Some(&b'[')
        }
        _ => false,
    }
}

/// `git@host` is an account that everyone shares, and `icon@2x.png` is a file.
fn is_personal(address: &str) -> bool {
    !address.starts_with("git@") && !["@2x.", "@3x."].iter().any(|scale| address.contains(scale))
}

/// Whether a match is a folder of a web address or of a longer path, such as `src/home/index`.
fn is_within_path(text: &str, start: usize) -> bool {
    let before = &text.as_bytes()[..start];
    before.last().is_some_and(|last| last.is_ascii_alphanumeric())
        && !ends_with_escape(before)
        && !matches!(before, [.., b'-', _])
}

/// The rest of a home folder's name, with its space, as in `C:\Users\Jane Doe\`.
fn surname_at(text: &str, end: usize) -> &str {
    let rest = text.get(end..).unwrap_or_default();
    let name = rest.strip_prefix(' ').filter(|name| name.starts_with(char::is_uppercase));
    let after = name.map(|name| name.trim_start_matches(char::is_alphabetic));
    after.filter(|after| after.starts_with(['/', '\\'])).map_or("", |after| &rest[..rest.len() - after.len()])
}

impl Scrubber {
    pub fn new(users: &[&str]) -> Scrubber {
        let mut scrubber = Scrubber { users: HashSet::new(), finder: None, removed: Scrubbed::default() };
        users.iter().for_each(|user| scrubber.add_user(user));
        scrubber
    }

    fn add_user(&mut self, user: &str) {
        let user = user.to_ascii_lowercase();
        if user.len() >= 3 && !IMPERSONAL.contains(&user.as_str()) && self.users.insert(user) {
            self.finder = None;
        }
    }

    /// Notes the user names in the home paths of `text`.
    pub fn learn(&mut self, text: &str) {
        for name in HOME.iter().flat_map(|regex| regex.captures_iter(text.as_bytes())) {
            if let Some((home, user)) =
                name.get(0).zip(name.get(1)).filter(|(home, _)| !is_within_path(text, home.start()))
                // What a cut has left of a name may be any word.
                && !text.get(home.end()..).is_some_and(|rest| rest.starts_with('…'))
            {
                self.add_user(text.get(user.start()..home.end()).unwrap_or_default());
                self.add_user(surname_at(text, home.end()).trim_start());
            }
        }
    }

    fn text(&mut self, original: &str) -> Option<String> {
        let remove =
            |text: &str, ranges: Vec<std::ops::Range<usize>>, removed: &mut BTreeSet<String>, mark: &str| {
                removed.extend(ranges.iter().filter_map(|range| text.get(range.clone())).map(str::to_owned));
                replaced(text, ranges.into_iter().map(|range| (range, mark))).into_owned()
            };
        let find = |regex: &Option<Regex>, text: &str| -> Vec<_> {
            regex.iter().flat_map(|it| it.find_iter(text.as_bytes())).map(|it| it.range()).collect()
        };
        let mut addresses = find(&ADDRESS, original);
        addresses.retain(|range| original.get(range.clone()).is_some_and(is_personal));
        let text = remove(original, addresses, &mut self.removed.addresses, "[email]");
        let mut homes = find(&HOME, &text);
        homes.retain(|range| !is_within_path(&text, range.start));
        homes.iter_mut().for_each(|range| range.end += surname_at(&text, range.end).len());
        let text = remove(&text, homes, &mut self.removed.homes, "~");
        let (lower, mut names) = (text.to_ascii_lowercase(), Vec::new());
        self.finder = self.finder.take().or_else(|| AhoCorasick::new(&self.users).ok());
        for name in self.finder.iter().flat_map(|finder| finder.find_overlapping_iter(&lower)) {
            let (before, after) = (&lower[..name.start()], &lower[name.end()..]);
            if (!before.ends_with(char::is_alphanumeric) || ends_with_escape(before.as_bytes()))
                && !after.starts_with(char::is_alphanumeric)
            {
                names.push(name.range());
            }
        }
        names.sort_by_key(|range| (range.start, std::cmp::Reverse(range.end)));
        names.dedup_by(|next, kept| next.start < kept.end);
        Some(remove(&text, names, &mut self.removed.users, "[user]")).filter(|text| text != original)
    }

    pub fn string(&mut self, text: &mut String) {
        if let Some(scrubbed) = self.text(text) {
            *text = scrubbed;
        }
    }

    pub(crate) fn entry(&mut self, entry: &mut Entry) {
        entry.edit(&mut |_, text| self.text(text));
        // A file that is not archived is cited by its path.
        self.string(&mut Arc::make_mut(&mut entry.source).session);
    }

    pub(crate) fn session(&mut self, session: &mut Session) {
        let optional = [
            &mut session.title,
            &mut session.name,
            &mut session.cwd,
            &mut session.folder,
            &mut session.branch,
        ];
        // A project may be named after a home folder.
        session.project = None;
        optional.into_iter().flatten().chain([&mut session.id]).for_each(|text| self.string(text));
    }

    pub fn report(self) -> Scrubbed {
        self.removed
    }
}
