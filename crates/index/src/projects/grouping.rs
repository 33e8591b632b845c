//! Works out which folders are one repository.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap, HashSet};

use super::Workplace;
use super::folder::{Folder, Home};
use super::sites::{Mounts, Site, Spot};

const MOST_COMMITS: usize = 3;
const SHORTEST_HASH: usize = 7;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Sign {
    Root(Spot),
    Repository(String),
    /// A hash is short, so it counts only with the name of its folder.
    Commit {
        name: String,
        hash: String,
    },
}

impl Sign {
    pub fn of_commit(workplace: &Workplace) -> Option<Sign> {
        let hash = workplace.commit.as_ref()?.get(..SHORTEST_HASH)?.to_owned();
        let top = top_of(workplace.folder());
        let name = worktree_of(&top).unwrap_or_else(|| top.name().to_owned());
        Some(Sign::Commit { name: name.to_lowercase(), hash })
    }
}

/// A folder that sessions have worked in, or that their worktrees belong to.
#[derive(Default)]
struct Root {
    folder: Folder,
    spot: Spot,
    sessions: u64,
    is_in_git: bool,
    /// Git or a client has said that it is no subfolder.
    is_top: bool,
    /// What git has just said is there: a repository, and perhaps its remote.
    is_checkout: bool,
    remote: Option<String>,
    /// With the sessions that name each.
    repositories: BTreeMap<String, u64>,
    /// The name of the repository that it is a worktree of, if its path says no more.
    worktree_of: Option<String>,
    client_project: Option<String>,
}

impl Root {
    fn sign(&self) -> Sign {
        Sign::Root(self.spot.clone())
    }

    /// Whether its sessions may be of any number of repositories, so that one's remote says nothing of the others.
    fn is_mixed(&self) -> bool {
        match self.spot.site {
            Site::Any => false,
            Site::Home(_) => self.repositories.len() > 1,
            Site::OwnHome | Site::Machine(_) => true,
        }
    }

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

#[derive(Clone, Debug, Default)]
pub struct Group {
    /// Tops come before subfolders and worktrees, and mount points last.
    pub roots: Vec<Folder>,
    /// Those of them at which something else may be now: it has moved away, or the path is another machine's mount point.
    pub left: Vec<Folder>,
    /// The folders that it has moved from, and that are another project's now.
    pub ceded: Vec<Folder>,
    /// That of the first root.
    pub site: Site,
    /// Whether it is only a mount point, and may be any number of repositories.
    pub is_mixed: bool,
    pub name: Option<String>,
    pub repositories: Vec<String>,
    /// A few of those that its sessions began on.
    pub commits: Vec<String>,
    pub signs: Vec<Sign>,
}

struct Beginning {
    spot: Spot,
    repository: Option<String>,
    sign: Sign,
    hash: String,
}

#[derive(Default)]
pub struct Grouping {
    pub mounts: Mounts,
    roots: BTreeMap<Spot, Root>,
    beginnings: Vec<Beginning>,
    moves: Vec<(Spot, Spot)>,
    sets: Sets,
    parts_namesakes: bool,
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

fn worktree_of(folder: &Folder) -> Option<String> {
    if let Some(Home::Named(name)) = folder.home() { Some(name) } else { None }
}

fn is_in_git(workplace: &Workplace) -> bool {
    // Outside a repository, Claude Code gives the branch as HEAD.
    let has_branch = workplace.branch.as_deref().is_some_and(|it| !matches!(it, "" | "HEAD"));
    has_branch || workplace.repository.is_some() || workplace.client_project.is_some()
}

impl Grouping {
    /// Of workplaces, each with its number of sessions.
    pub fn of(workplaces: &BTreeMap<Workplace, u64>) -> Grouping {
        let mut grouping = Grouping::default();
        for workplace in workplaces.keys().filter(|it| is_in_git(it)) {
            grouping.mounts.add(&top_of(workplace.top.as_ref().unwrap_or(&workplace.cwd)), &workplace.site());
        }
        workplaces.iter().for_each(|(workplace, sessions)| grouping.add(workplace, *sessions));
        grouping
    }

    /// Two remotes of one name may be a fork and its original, or two clients' repositories. To exclude, they are one
    /// if they share a folder or a commit. To read back, it takes both.
    pub fn parting_namesakes(self) -> Grouping {
        Grouping { parts_namesakes: true, ..self }
    }

    fn root(&mut self, folder: &str, site: &Site) -> &mut Root {
        let top = top_of(folder);
        let is_worktree = top != Folder::new(folder);
        let spot = self.mounts.spot(&top, site);
        let root = self.roots.entry(spot.clone()).or_insert_with(|| Root {
            worktree_of: worktree_of(&top),
            folder: top,
            spot,
            ..Root::default()
        });
        root.is_in_git |= is_worktree;
        root
    }

    fn add(&mut self, workplace: &Workplace, sessions: u64) {
        let site = workplace.site();
        let former = self.root(&workplace.cwd, &site).spot.clone();
        let root = self.root(workplace.folder(), &site);
        root.sessions += sessions;
        root.is_in_git |= is_in_git(workplace);
        if let Some(repository) = &workplace.repository {
            *root.repositories.entry(repository.clone()).or_default() += sessions;
        }
        if workplace.client_project.is_some() {
            root.client_project.clone_from(&workplace.client_project);
        }
        let spot = root.spot.clone();
        if let Some((sign, hash)) = Sign::of_commit(workplace).zip(workplace.commit.clone()) {
            self.beginnings.push(Beginning {
                spot: spot.clone(),
                repository: workplace.repository.clone(),
                sign,
                hash,
            });
        }
        if workplace.renamed_to.is_some() && former.site == Site::Any {
            self.sets.join(&Sign::Root(spot), &Sign::Root(former));
        } else if spot != former {
            self.moves.push((former, spot));
        } else if let Some(top) = &workplace.top
            && workplace.client_project.is_some()
        {
            let top = self.root(top, &site);
            top.is_in_git = true;
            top.is_top = top.worktree_of.is_none();
        }
    }

    pub fn add_folder(&mut self, folder: &Folder) {
        self.root(&folder.spelled(), &Site::OwnHome).is_in_git = true;
    }

    pub fn add_checkout(&mut self, folders: &[Folder], remote: Option<&String>) {
        let mut first = None;
        for folder in folders {
            let root = self.root(&folder.spelled(), &Site::OwnHome);
            root.is_in_git = true;
            root.is_top = true;
            root.is_checkout = true;
            if let Some(remote) = remote {
                root.repositories.entry(remote.clone()).or_default();
                root.remote = Some(remote.clone());
            }
            let sign = root.sign();
            self.sets.join(first.get_or_insert(sign.clone()), &sign);
        }
    }

    /// The folders that their paths alone make subfolders of a repository, and that may be the top of another.
    pub fn nested_folders(&self) -> Vec<Folder> {
        let mut nested = BTreeMap::new();
        for root in self.roots.values().filter(|root| root.spot.site == Site::Any) {
            let Some(above) = self.enclosing(root) else { continue };
            let between = root.folder.ancestors().take_while(|it| *it != above.folder);
            nested.extend(between.map(|folder| (folder.key().to_owned(), folder)));
        }
        nested.into_values().collect()
    }

    /// The nearest folder above that is in git, unless the two are known to be different repositories.
    fn enclosing(&self, root: &Root) -> Option<&Root> {
        if root.is_top {
            return None;
        }
        let above = root.folder.ancestors().skip(1).take_while(|it| !it.is_home_or_above());
        let mut known = above.filter_map(|it| self.roots.get(&self.mounts.spot(&it, &root.spot.site)));
        let is_unnamed = |above: &&Root| {
            root.main_repository().is_none_or(|own| {
                above.main_repository().is_none() && last_part(own).eq_ignore_ascii_case(above.name())
            })
        };
        known.find(|above| above.is_in_git).filter(is_unnamed)
    }

    /// Whether all its sessions have moved away, and no other repository is known to have come.
    fn is_vacated(&self, spot: &Spot) -> bool {
        self.roots.get(spot).is_some_and(|root| root.sessions == 0 && !root.is_checkout)
    }

    /// Whose commit it is. At a mixed mount point, only the session's own remote tells.
    fn owner(&self, beginning: &Beginning) -> Option<Sign> {
        let root = self.roots.get(&beginning.spot)?;
        let named = beginning.repository.clone().map(Sign::Repository);
        if root.is_mixed() || (self.parts_namesakes && named.is_some()) { named } else { Some(root.sign()) }
    }

    /// The commits that sessions began on under different remotes and in different folders, as copies of a template do.
    fn shared_commits(&self) -> HashSet<&Sign> {
        let mut first: HashMap<&Sign, &Beginning> = HashMap::new();
        let mut shared = HashSet::new();
        for beginning in self.beginnings.iter().filter(|it| it.repository.is_some()) {
            let other = first.entry(&beginning.sign).or_insert(beginning);
            if other.repository != beginning.repository && other.spot != beginning.spot {
                shared.insert(&beginning.sign);
            }
        }
        shared
    }

    fn links(&self) -> Vec<(Sign, Sign)> {
        let mut links = Vec::new();
        for root in self.roots.values() {
            // A folder may have been used for another repository. A fork, or one that has moved, keeps its name.
            let main = if root.is_mixed() { root.remote.as_deref() } else { root.main_repository() };
            let own = root.repositories.keys().filter(|it| match self.parts_namesakes {
                true => Some(it.as_str()) == main,
                false => Some(last_part(it)) == main.map(last_part),
            });
            links.extend(own.map(|repository| (root.sign(), Sign::Repository(repository.clone()))));
            links.extend(self.enclosing(root).map(|above| (above.sign(), root.sign())));
        }
        let shared = if self.parts_namesakes { self.shared_commits() } else { HashSet::new() };
        for beginning in self.beginnings.iter().filter(|it| !shared.contains(&it.sign)) {
            links.extend(self.owner(beginning).map(|owner| (owner, beginning.sign.clone())));
        }
        for (former, now) in self.moves.iter().filter(|(former, _)| self.is_vacated(former)) {
            // Sessions that left one folder for different places are not one project for that.
            if self.moves.iter().all(|(from, to)| from != former || to == now) {
                links.push((Sign::Root(now.clone()), Sign::Root(former.clone())));
            }
        }
        links
    }

    /// A worktree that is known only by name goes with the project of that name, if there is just one.
    fn join_namesakes(&mut self) {
        let is_stray = |root: &Root| root.worktree_of.is_some() && root.repositories.is_empty();
        let mut namesakes: HashMap<&str, Vec<Sign>> = HashMap::new();
        for root in self.roots.values().filter(|root| !is_stray(root)) {
            let head = self.sets.head(&root.sign());
            for name in root.client_project.as_deref().into_iter().chain([root.name()]) {
                let heads = namesakes.entry(name).or_default();
                if !heads.contains(&head) && heads.len() < 2 {
                    heads.push(head.clone());
                }
            }
        }
        let mut strays: HashMap<&str, Sign> = HashMap::new();
        for root in self.roots.values().filter(|root| is_stray(root)) {
            let sign = root.sign();
            match namesakes.get(root.name()).map(Vec::as_slice) {
                Some([only]) => self.sets.join(only, &sign),
                _ => self.sets.join(strays.entry(root.name()).or_insert(sign.clone()), &sign),
            }
        }
    }

    fn add_root(&self, group: &mut Group, root: &Root) {
        if group.roots.is_empty() {
            group.site = root.spot.site.clone();
        }
        group.roots.push(root.folder.clone());
        let has_left =
            self.is_vacated(&root.spot) && self.moves.iter().any(|(former, _)| *former == root.spot);
        if has_left || matches!(root.spot.site, Site::Machine(_)) {
            group.left.push(root.folder.clone());
        }
    }

    pub fn groups(mut self) -> Vec<Group> {
        self.moves.sort();
        self.moves.dedup();
        self.links().iter().for_each(|(one, other)| self.sets.join(one, other));
        self.join_namesakes();
        let mut sets = std::mem::take(&mut self.sets);
        let mut roots: Vec<&Root> = self.roots.values().collect();
        roots.sort_by_cached_key(|root| {
            let is_mounted = root.spot.site != Site::Any;
            (is_mounted, root.worktree_of.is_some(), self.enclosing(root).is_some(), Reverse(root.sessions))
        });
        let mut groups: BTreeMap<Sign, Group> = BTreeMap::new();
        for root in &roots {
            let group = groups.entry(sets.head(&root.sign())).or_default();
            if group.name.is_none() {
                group.name = Some(root.name().to_owned());
                group.is_mixed = root.is_mixed();
            }
            self.add_root(group, root);
            group.signs.push(root.sign());
        }
        for root in roots {
            for repository in root.repositories.keys() {
                let sign = Sign::Repository(repository.clone());
                let group = groups.entry(sets.head(&sign)).or_default();
                if group.roots.is_empty() {
                    self.add_root(group, root);
                }
                if !group.signs.contains(&sign) {
                    group.repositories.push(repository.clone());
                    group.signs.push(sign);
                }
            }
        }
        for beginning in &self.beginnings {
            let Some(owner) = self.owner(beginning) else { continue };
            let group = groups.entry(sets.head(&owner)).or_default();
            if group.commits.len() < MOST_COMMITS {
                group.commits.push(beginning.hash.clone());
            }
            if beginning.spot.site != Site::Any {
                group.signs.push(beginning.sign.clone());
            }
        }
        for (former, now) in self.moves.iter().filter(|(former, _)| !self.is_vacated(former)) {
            let head = sets.head(&Sign::Root(now.clone()));
            if head != sets.head(&Sign::Root(former.clone())) {
                let ceded = self.roots.get(former).map(|it| it.folder.clone());
                groups.entry(head).or_default().ceded.extend(ceded);
            }
        }
        groups.into_values().collect()
    }
}
