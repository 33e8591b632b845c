//! A folder of any system, however it is spelled. None is ever opened.

use std::sync::LazyLock;

use unicode_normalization::UnicodeNormalization;

/// Folders that hold the worktrees of the repository that they are in.
const WITHIN_REPOSITORY: [&str; 3] = ["/.claude/worktrees/", "/.worktrees/", "/.git/worktrees/"];
/// Those that hold the worktrees of the repository that they are named after.
const BESIDE_REPOSITORY: [&str; 4] = [".worktrees/", "__worktrees/", "-worktrees/", "_worktrees/"];
/// Those that hold the worktrees of any, and how many levels down the repository's name is.
const APART: [(&str, usize); 7] = [
    // Here the name is OpenCode's id for the repository.
    ("/opencode/worktree/", 0),
    ("/.codex/worktrees/", 1),
    ("/.cursor/worktrees/", 0),
    ("/.claude-worktrees/", 0),
    ("/conductor/workspaces/", 0),
    ("/worktrees/", 0),
    ("/wt/", 0),
];

/// How Windows reaches the files of a distribution under WSL, whose name follows.
const WSL_SHARES: [&str; 2] = ["//wsl.localhost/", "//wsl$/"];
const DRIVES: &str = "/mnt/";
/// What images call the folder at which any repository is mounted.
const MOUNTS: [&str; 8] = ["app", "code", "html", "project", "repo", "src", "work", "workspace"];
const STOCK_USERS: [&str; 7] = ["agent", "app", "node", "root", "ubuntu", "user", "vscode"];

/// As it is given, and as the clients record it, with its links resolved.
static OWN_HOME: LazyLock<Vec<Folder>> = LazyLock::new(|| {
    let Some(home) = std::env::home_dir() else { return Vec::new() };
    let spellings = home.canonicalize().into_iter().chain([home]);
    spellings.map(|home| Folder::new(&home.to_string_lossy())).collect()
});

/// Two are equal if their system takes them for the same.
#[derive(Clone, Debug, Default)]
pub struct Folder {
    /// Composed, with forward slashes, and none at the end.
    path: String,
    /// That as WSL would write it, and in lower case if it is on a disk of Windows.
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

/// The rest of a path that begins at a drive under WSL.
fn within_drive(path: &str) -> Option<&str> {
    let rest = path.strip_prefix(DRIVES)?.strip_prefix(|letter: char| letter.is_ascii_alphabetic())?;
    (rest.is_empty() || rest.starts_with('/')).then_some(rest)
}

fn within_distribution(path: &str) -> Option<&str> {
    let after = |share: &&str| {
        let (start, rest) = path.split_at_checked(share.len())?;
        start.eq_ignore_ascii_case(share).then_some(rest)
    };
    let rest = WSL_SHARES.iter().find_map(after)?;
    Some(rest.find('/').map_or("", |slash| &rest[slash..]))
}

fn key_of(path: &str, is_of_windows: bool) -> String {
    match within_distribution(path) {
        Some(inner) if within_drive(inner).is_some() => inner.to_lowercase(),
        Some(inner) => inner.into(),
        None if path.get(1..2) == Some(":") => {
            format!("{DRIVES}{}", path.replacen(':', "", 1)).to_lowercase()
        }
        None if is_of_windows || within_drive(path).is_some() => path.to_lowercase(),
        None => path.into(),
    }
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
        Folder { key: key_of(&path, is_of_windows), path }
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

    pub fn ancestors(&self) -> impl Iterator<Item = Folder> + use<> {
        std::iter::successors(Some(self.clone()), Folder::parent)
    }

    pub fn is_own_home(&self) -> bool {
        OWN_HOME.contains(self)
    }

    /// Whether it is a home folder or above one. Such a folder may be a repository, but is not one project.
    pub fn is_home_or_above(&self) -> bool {
        let parts: Vec<&str> = within_drive(&self.key).unwrap_or(&self.key).split('/').skip(1).collect();
        let homes = match parts[..] {
            // Where systems and sites keep `home` when it is not at the top.
            ["var" | "usr" | "export" | "data" | "nfs" | "net" | "mnt" | "local", ref rest @ ..] => rest,
            ["Volumes", _, ref rest @ ..] => rest,
            ref all => all,
        };
        // A machine in a Windows domain has `/home/DOMAIN/user`.
        let is_domain = |name: &str| name.contains(char::is_uppercase) && !name.contains(char::is_lowercase);
        matches!(parts[..], ["root" | "tmp"])
            || matches!(homes, ["home", domain, _] if is_domain(domain))
            || matches!(
                homes,
                ["home" | "homes" | "Users" | "users"] | ["home" | "homes" | "Users" | "users", _]
            )
            || parts.is_empty()
            || OWN_HOME.iter().any(|home| home.below(self).is_some())
    }

    /// Whether it is a path at which containers have one repository today and another tomorrow.
    pub fn is_mount_point(&self) -> bool {
        // In a person's own home, `app` is just what the project is called.
        self.is_mount_point_given(|home| STOCK_USERS.contains(&home.name()))
    }

    /// The same, for one who knows which homes are those of an image's user.
    pub(super) fn is_mount_point_given(&self, is_of_image: impl Fn(&Folder) -> bool) -> bool {
        let depth = self.key.matches('/').count();
        let has_usual_name = depth <= 3 && MOUNTS.contains(&self.name());
        if !(depth == 1 || has_usual_name) || self.is_home_or_above() {
            return false;
        }
        let parent = self.parent().filter(|parent| depth > 1 && parent.is_home_or_above());
        parent.is_none_or(|home| is_of_image(&home))
    }

    /// By the conventions of the clients, and of people.
    pub fn home(&self) -> Option<Home> {
        // Few paths have a mark, and `contains` tells that several times as fast as a split.
        let around = |mark: &str| if self.path.contains(mark) { self.path.split_once(mark) } else { None };
        let before = |mark: &&str| Some(around(mark)?.0);
        let named = |(mark, depth): &(&str, usize)| {
            let parts: Vec<&str> = around(mark)?.1.split('/').collect();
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

    /// Whether it is a worktree whose path gives only the name of its repository.
    pub fn is_known_by_name(&self) -> bool {
        matches!(self.home(), Some(Home::Named(_)))
    }
}
