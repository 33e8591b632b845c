//! A folder of any system, however it is spelled. None is ever opened.

use unicode_normalization::UnicodeNormalization;

/// Folders that hold the worktrees of the repository that they are in.
const WITHIN_REPOSITORY: [&str; 3] = ["/.claude/worktrees/", "/.worktrees/", "/.git/worktrees/"];
/// Those that hold the worktrees of the repository that they are named after.
const BESIDE_REPOSITORY: [&str; 4] = [".worktrees/", "__worktrees/", "-worktrees/", "_worktrees/"];
/// Those that hold the worktrees of any, and how many levels down the repository's name is.
const APART: [(&str, usize); 6] = [
    ("/.codex/worktrees/", 1),
    ("/.cursor/worktrees/", 0),
    ("/.claude-worktrees/", 0),
    ("/conductor/workspaces/", 0),
    ("/worktrees/", 0),
    ("/wt/", 0),
];

/// Two are equal if their system takes them for the same.
#[derive(Clone, Debug)]
pub struct Folder {
    /// Composed, with forward slashes, and none at the end.
    path: String,
    /// That, in lower case if it is from Windows.
    key: String,
}

impl PartialEq for Folder {
    fn eq(&self, other: &Folder) -> bool {
        self.key == other.key
    }
}

/// What a folder's path says of the repository that it is a worktree of.
pub enum Home {
    At(Folder),
    Named(String),
}

fn is_of_windows(path: &str) -> bool {
    path.starts_with(r"\\") || path.get(1..2) == Some(":")
}

impl Folder {
    pub fn is_absolute(text: &str) -> bool {
        text.starts_with('/') || is_of_windows(text)
    }

    pub fn new(text: &str) -> Folder {
        let text = text.strip_prefix(r"\\?\UNC").map_or(text.into(), |share| format!(r"\{share}"));
        let text = text.strip_prefix(r"\\?\").unwrap_or(&text);
        let is_of_windows = is_of_windows(text);
        let mut path: String = if text.is_ascii() { text.into() } else { text.nfc().collect() };
        if is_of_windows {
            path = path.replace('\\', "/");
        }
        path.truncate(path.trim_end_matches('/').len());
        Folder { key: if is_of_windows { path.to_lowercase() } else { path.clone() }, path }
    }

    pub fn key(&self) -> &str {
        &self.key
    }

    /// As its own system writes it.
    pub fn spelled(&self) -> String {
        match &self.path {
            path if is_of_windows(path) || path.starts_with("//") => path.replace('/', "\\"),
            path if path.is_empty() => "/".into(),
            path => path.clone(),
        }
    }

    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().filter(|name| !name.is_empty()).unwrap_or("/")
    }

    pub fn parent(&self) -> Option<Folder> {
        Some(Folder { path: self.path.rsplit_once('/')?.0.into(), key: self.key.rsplit_once('/')?.0.into() })
    }

    /// The rest of the path below `above`, which is empty for that folder itself.
    pub fn below(&self, above: &Folder) -> Option<&str> {
        let rest =
            self.key.strip_prefix(&above.key).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
        let depth = rest.matches('/').count();
        let start =
            self.path.rmatch_indices('/').take(depth).last().map_or(self.path.len(), |(slash, _)| slash + 1);
        Some(&self.path[start..])
    }

    pub fn join(&self, rest: &str) -> Folder {
        Folder::new(&format!("{}/{rest}", self.spelled().trim_end_matches(['/', '\\'])))
    }

    /// Whether it is a home folder or above one. Such a folder may be a repository, but is not one project.
    pub fn is_home_or_above(&self) -> bool {
        let parts: Vec<&str> = self.key.split('/').skip(1).collect();
        matches!(
            parts[..],
            [] | ["home" | "Users" | "users" | "root" | "tmp"] | ["home" | "Users" | "users", _]
        )
    }

    /// By the conventions of the clients, and of people.
    pub fn home(&self) -> Option<Home> {
        let before = |mark: &&str| Some(self.path.split_once(*mark)?.0);
        let named = |(mark, depth): &(&str, usize)| {
            let parts: Vec<&str> = self.path.split_once(mark)?.1.split('/').collect();
            (parts.len() > 1).then(|| Home::Named(parts[*depth].to_owned()))
        };
        let at =
            |top: &str| Home::At(Folder::new(&Folder { path: top.into(), key: String::new() }.spelled()));
        let within = WITHIN_REPOSITORY.iter().find_map(before).map(at);
        let is_in_home = |home: &Home| matches!(home, Home::At(top) if top.is_home_or_above());
        let within = within.filter(|home| !is_in_home(home));
        let beside = || BESIDE_REPOSITORY.iter().find_map(before).filter(|top| !top.ends_with('/')).map(at);
        // People number the copies in which agents work side by side.
        let numbered = || {
            let is_number = self.name().len() <= 2 && self.name().bytes().all(|byte| byte.is_ascii_digit());
            self.parent().filter(|parent| is_number && !parent.is_home_or_above()).map(Home::At)
        };
        within
            .or_else(|| APART.iter().chain(&[("/.worktrees/", 0)]).find_map(named))
            .or_else(beside)
            .or_else(numbered)
    }
}
