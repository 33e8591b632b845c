//! Works out which folders are one repository.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::Workplace;
use super::folder::{Folder, Home};
use super::moves::Moves;

const MOST_COMMITS: usize = 3;
const SHORTEST_HASH: usize = 7;

/// Something by which a project is known.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Sign {
    /// The key of a folder.
    Root(String),
    Repository(String),
    /// A hash is short, so it counts only with the name of its folder.
    Commit {
        name: String,
        hash: String,
    },
}

/// A folder that sessions have worked in, or that their worktrees belong to.
struct Root {
    folder: Folder,
    sessions: u64,
    is_in_git: bool,
    /// With the sessions that name each.
    repositories: BTreeMap<String, u64>,
    /// The name of the repository that it is a worktree of, if its path says no more.
    worktree_of: Option<String>,
}

impl Root {
    fn main_repository(&self) -> Option<&str> {
        self.repositories.iter().max_by_key(|(_, sessions)| **sessions).map(|(name, _)| name.as_str())
    }

    fn name(&self) -> &str {
        self.worktree_of.as_deref().unwrap_or(self.folder.name())
    }
}

/// Sets of signs, as a forest in which each points towards the one that stands for its set.
#[derive(Default)]
struct Sets(HashMap<Sign, Sign>);

impl Sets {
    fn head(&mut self, sign: &Sign) -> Sign {
        let mut head = sign;
        while let Some(next) = self.0.get(head) {
            head = next;
        }
        let head = head.clone();
        if head != *sign {
            self.0.insert(sign.clone(), head.clone());
        }
        head
    }

    fn join(&mut self, one: &Sign, other: &Sign) {
        let one = self.head(one);
        let other = self.head(other);
        if one != other {
            self.0.insert(other, one);
        }
    }
}

/// One project.
#[derive(Default)]
pub struct Group {
    /// Tops come before subfolders and worktrees.
    pub roots: Vec<Folder>,
    pub name: Option<String>,
    pub repositories: Vec<String>,
    pub commits: Vec<String>,
    pub signs: Vec<Sign>,
}

#[derive(Default)]
pub struct Grouping {
    roots: BTreeMap<String, Root>,
    commits: Vec<(Sign, String)>,
    sets: Sets,
}

/// The top of the repository that a folder is a worktree of, or else the folder.
pub fn top_of(folder: &str) -> Folder {
    let folder = Folder::new(folder);
    match folder.home() {
        Some(Home::At(top)) => top,
        _ => folder,
    }
}

pub fn last_part(repository: &str) -> &str {
    repository.rsplit('/').next().unwrap_or(repository)
}

fn sign_of(folder: &Folder) -> Sign {
    Sign::Root(folder.key().to_owned())
}

impl Grouping {
    fn root(&mut self, folder: &str) -> &mut Root {
        let top = top_of(folder);
        let is_worktree = top != Folder::new(folder);
        let root = self.roots.entry(top.key().to_owned()).or_insert_with(|| Root {
            worktree_of: if let Some(Home::Named(name)) = top.home() { Some(name) } else { None },
            folder: top,
            sessions: 0,
            is_in_git: false,
            repositories: BTreeMap::new(),
        });
        root.is_in_git |= is_worktree;
        root
    }

    pub fn add(&mut self, workplace: &Workplace, sessions: u64, moves: &Moves) {
        let Workplace { cwd, renamed_to, repository, commit, branch } = workplace;
        let recorded = renamed_to.as_ref().unwrap_or(cwd);
        let now = moves.now(recorded, None).unwrap_or_else(|| recorded.clone());
        let former = sign_of(&self.root(cwd).folder);
        let root = self.root(&now);
        root.sessions += sessions;
        // Outside a repository, Claude Code gives the branch as HEAD.
        root.is_in_git |=
            repository.is_some() || branch.as_deref().is_some_and(|it| !matches!(it, "" | "HEAD"));
        if let Some(repository) = repository {
            *root.repositories.entry(repository.clone()).or_default() += sessions;
        }
        let sign = sign_of(&root.folder);
        let name = root.name().to_lowercase();
        if let Some(commit) = commit
            && let Some(hash) = commit.get(..SHORTEST_HASH)
        {
            self.sets.join(&sign, &Sign::Commit { name, hash: hash.to_owned() });
            self.commits.push((sign.clone(), commit.clone()));
        }
        self.sets.join(&sign, &former);
    }

    /// Takes in the folders that git says are one repository.
    pub fn add_checkout(&mut self, folders: &[Folder], remote: Option<&String>) {
        let mut first = None;
        for folder in folders {
            let root = self.root(&folder.spelled());
            root.is_in_git = true;
            if let Some(remote) = remote {
                root.repositories.entry(remote.clone()).or_default();
            }
            let sign = sign_of(&root.folder);
            self.sets.join(first.get_or_insert(sign.clone()), &sign);
        }
    }

    /// The nearest folder above that is in git, unless the two are known to be different repositories.
    fn enclosing(&self, root: &Root) -> Option<&Root> {
        let above = std::iter::successors(root.folder.parent(), Folder::parent);
        let mut known =
            above.take_while(|it| !it.is_home_or_above()).filter_map(|it| self.roots.get(it.key()));
        let is_unnamed = |above: &&Root| {
            root.main_repository().is_none_or(|own| {
                above.main_repository().is_none() && last_part(own).eq_ignore_ascii_case(above.name())
            })
        };
        known.find(|above| above.is_in_git).filter(is_unnamed)
    }

    fn links(&self) -> Vec<(Sign, Sign)> {
        let mut links = Vec::new();
        for root in self.roots.values() {
            let sign = sign_of(&root.folder);
            // A folder may have been used for another repository. A fork, or one that has moved, keeps its name.
            let main = root.main_repository().map(last_part);
            let own = root.repositories.keys().filter(|repository| Some(last_part(repository)) == main);
            links.extend(own.map(|repository| (sign.clone(), Sign::Repository(repository.clone()))));
            links.extend(self.enclosing(root).map(|above| (sign_of(&above.folder), sign.clone())));
        }
        links
    }

    /// A worktree that is known only by name goes with the project of that name, if there is just one.
    fn join_namesakes(&mut self) {
        let is_stray = |root: &Root| root.worktree_of.is_some() && root.repositories.is_empty();
        let mut namesakes: HashMap<&str, Vec<Sign>> = HashMap::new();
        for root in self.roots.values().filter(|root| !is_stray(root)) {
            let head = self.sets.head(&sign_of(&root.folder));
            let heads = namesakes.entry(root.name()).or_default();
            if !heads.contains(&head) && heads.len() < 2 {
                heads.push(head);
            }
        }
        let mut strays: HashMap<&str, Sign> = HashMap::new();
        for root in self.roots.values().filter(|root| is_stray(root)) {
            let sign = sign_of(&root.folder);
            match namesakes.get(root.name()).map(Vec::as_slice) {
                Some([only]) => self.sets.join(only, &sign),
                _ => self.sets.join(strays.entry(root.name()).or_insert(sign.clone()), &sign),
            }
        }
    }

    pub fn groups(mut self) -> Vec<Group> {
        self.links().iter().for_each(|(one, other)| self.sets.join(one, other));
        self.join_namesakes();
        let mut roots: Vec<&Root> = self.roots.values().collect();
        let is_subfolder = |root: &Root| self.enclosing(root).is_some();
        roots.sort_by_cached_key(|root| {
            (root.worktree_of.is_some(), is_subfolder(root), Reverse(root.sessions))
        });
        let mut groups: BTreeMap<Sign, Group> = BTreeMap::new();
        for root in &roots {
            let sign = sign_of(&root.folder);
            let group = groups.entry(self.sets.head(&sign)).or_default();
            group.name.get_or_insert_with(|| root.name().to_owned());
            group.roots.push(root.folder.clone());
            group.signs.push(sign);
        }
        for root in roots {
            for repository in root.repositories.keys() {
                let sign = Sign::Repository(repository.clone());
                let group = groups.entry(self.sets.head(&sign)).or_default();
                if group.roots.is_empty() {
                    group.roots.push(root.folder.clone());
                }
                if !group.signs.contains(&sign) {
                    group.repositories.push(repository.clone());
                    group.signs.push(sign);
                }
            }
        }
        for (sign, commit) in self.commits {
            let commits = &mut groups.entry(self.sets.head(&sign)).or_default().commits;
            commits.extend((commits.len() < MOST_COMMITS).then_some(commit));
        }
        groups.into_values().collect()
    }
}
