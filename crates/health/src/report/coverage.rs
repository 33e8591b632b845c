//! What is not archived although it might be expected to be, and what is although it should not be.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use xscript_agents::{Agent, Entry, Role, Root, SessionFolder};
use xscript_archive::{Census, ExcludedSession};
use xscript_index::SessionKey;
use xscript_setup::roots::{Lookout, Origin, topmost};
use xscript_setup::{Setup, remotes};
use xscript_text::printable;
use xscript_text::units::{agreeing, count};

use crate::problem::{MOST_IN_A_FIX, Problem};

/// These bound the search for the folder that was meant.
const DEEPEST_SEARCH: usize = 5;
const MOST_FOLDERS_SEARCHED: usize = 2000;

pub fn problems(setup: &Setup, census: &Census) -> Vec<Problem> {
    let mut problems: Vec<Problem> =
        setup.lookouts.iter().filter_map(|it| empty_root(setup, census, it)).collect();
    problems.extend(setup.settings.roots.iter().filter_map(|root| sessions_in_projects(setup, root)));
    problems.extend(unrecognised(setup, census));
    problems.extend(misplaced(census));
    problems.extend(skipped(setup, census));
    problems.extend(excluded(setup, census));
    problems.extend(unclaimed(setup, census));
    problems.extend(cut_off(setup, census));
    problems
}

fn has_sessions(root: &Root) -> bool {
    let database = root.agent.description().database;
    let mut has_any = database.is_some_and(|it| root.path.is_dir() && !it.holders(&root.path).is_empty());
    root.walk(Path::new(""), &mut |entry| {
        let is_transcript = |name: &str| root.agent.layout().role(name) == Role::Transcript;
        has_any |= matches!(entry, Entry::File(found) if is_transcript(&found.identity.name));
    });
    has_any
}

/// The nearest root above `folder`, or else those below it.
fn roots_near(agent: Agent, folder: &Path) -> Vec<PathBuf> {
    let is_root = |path: &Path| has_sessions(&Root { agent, path: path.to_owned() });
    if let Some(above) = folder.ancestors().skip(1).take(DEEPEST_SEARCH).find(|above| is_root(above)) {
        return vec![above.to_owned()];
    }
    topmost(folder, DEEPEST_SEARCH, MOST_FOLDERS_SEARCHED, |path| is_root(path).then(|| path.to_owned()))
}

/// One pattern for the roots that lie as deep as the first.
fn pattern_for(roots: &[PathBuf]) -> Option<PathBuf> {
    let first = roots.first()?;
    let peers: Vec<&PathBuf> =
        roots.iter().filter(|root| root.iter().count() == first.iter().count()).collect();
    let shared = |(index, name)| {
        let is_shared = peers.iter().all(|root| root.iter().nth(index) == Some(name));
        if is_shared { name } else { "*".as_ref() }
    };
    Some(first.iter().enumerate().map(shared).collect())
}

fn empty_root(setup: &Setup, census: &Census, lookout: &Lookout) -> Option<Problem> {
    // One that is not in the census is another name for a root that is.
    let is_empty = |root: Root| census.roots.iter().any(|it| it.root == root && !it.is_in_use);
    let is_unreadable =
        census.unreadable.iter().any(|it| lookout.found.iter().any(|root| it.path.starts_with(root)));
    if lookout.origin != Origin::Configured || is_unreadable || !lookout.roots().all(is_empty) {
        return None;
    }
    let written = printable::line(&lookout.pattern.to_string_lossy());
    let what = format!("No {} session is found in {written}, which [roots] names.", lookout.agent);
    let near: Vec<PathBuf> =
        lookout.found.iter().take(MOST_IN_A_FIX).flat_map(|it| roots_near(lookout.agent, it)).collect();
    let is_theirs = |agent: &&Agent| {
        lookout.found.iter().any(|it| has_sessions(&Root { agent: **agent, path: it.clone() }))
    };
    let config = setup.show(&setup.config_path);
    let fix = match (pattern_for(&near), Agent::ALL.iter().find(is_theirs)) {
        (_, Some(agent)) => format!("in {config}, list it under {agent}"),
        (Some(meant), None) => format!("in {config}, change it to \"{}\"", setup.show(&meant)),
        (None, None) => {
            let top = lookout.agent.description().tops.first().copied().unwrap_or_default();
            format!("in {config}, name the folder that holds {top}/, or remove it")
        }
    };
    Some(Problem::urgent("empty_root", what, fix))
}

/// The daemon never opens a project's folder unless it is told to.
fn sessions_in_projects(setup: &Setup, root: &Root) -> Option<Problem> {
    let SessionFolder::InProject(folder) = root.agent.layout().session_folder(&root.path, &setup.home)?
    else {
        return None;
    };
    if setup.lookouts.iter().any(|it| it.agent == root.agent && it.origin == Origin::Configured) {
        return None;
    }
    let folder = printable::line(&folder.strip_prefix(".").unwrap_or(&folder).to_string_lossy());
    let what = format!(
        "Sessions of {} go to {folder} within each project, where they are not archived.",
        root.agent
    );
    let config = setup.show(&setup.config_path);
    let fix =
        format!("in {config}, under [roots], name your projects: {} = [\"~/src/*/{folder}\"]", root.agent);
    Some(Problem::urgent("sessions_in_projects", what, fix))
}

fn unrecognised(setup: &Setup, census: &Census) -> Option<Problem> {
    let files = &census.unrecognised;
    let what = format!(
        "{} that {} like a transcript {} not archived, because of its name or place.",
        count(files.len(), "file"),
        agreeing(files.len(), "looks", "look"),
        agreeing(files.len(), "is", "are")
    );
    let fix = "unpack it if it is compressed, and give it the name and place that its client would";
    (!files.is_empty())
        .then(|| Problem::notice("unrecognised", what, fix).about(files.iter().map(|it| setup.show(it))))
}

fn skipped(setup: &Setup, census: &Census) -> Option<Problem> {
    let paths = &census.skipped;
    let what = format!(
        "Not archived, being a special file or a link that could lead anywhere: {}.",
        count(paths.len(), "path")
    );
    let fix = "put a real file or folder there, if it should be kept";
    (!paths.is_empty())
        .then(|| Problem::notice("skipped", what, fix).about(paths.iter().map(|it| setup.show(it))))
}

fn command_for(verb: &str, sessions: &[SessionKey]) -> String {
    let words = sessions.iter().filter_map(|key| printable::shell_word(&format!("{}:{}", key.agent, key.id)));
    format!("xscriptd {verb} {}", words.take(MOST_IN_A_FIX).collect::<Vec<_>>().join(" "))
}

fn misplaced(census: &Census) -> Option<Problem> {
    let sessions = &census.misplaced;
    let what = format!(
        "{} {} as pruned, since what is left lies under a name or in a place that the client does not read.",
        count(sessions.len(), "session"),
        agreeing(sessions.len(), "counts", "count")
    );
    (!sessions.is_empty()).then(|| Problem::notice("misplaced", what, command_for("restore", sessions)))
}

/// `forget` reaches every machine, so it is advised only for what no other is known to depend on.
fn excluded(setup: &Setup, census: &Census) -> Vec<Problem> {
    let (pulled, own): (Vec<&ExcludedSession>, Vec<_>) =
        census.excluded.iter().partition(|it| it.machine.is_some());
    let notice = |sessions: &[&ExcludedSession], fix: String| {
        let what = format!(
            "{} of an excluded project {} archived before it was excluded.",
            count(sessions.len(), "session"),
            agreeing(sessions.len(), "was", "were")
        );
        let ids = sessions.iter().map(|it| printable::line(&it.key.id));
        (!sessions.is_empty()).then(|| Problem::notice("excluded_but_archived", what, fix).about(ids))
    };
    let mut forget = command_for("forget", &own.iter().map(|it| it.key.clone()).collect::<Vec<_>>());
    if !remotes::recorded(&setup.config_path).is_ok_and(|remotes| remotes.is_empty()) {
        forget = format!("only if no other machine should keep a copy either: {forget}");
    }
    let machines: BTreeSet<String> =
        pulled.iter().flat_map(|it| &it.machine).map(|it| printable::line(it)).collect();
    let leave = format!(
        "none here: erasing what was pulled would erase it on {} too; decide that there",
        Vec::from_iter(machines).join(" and ")
    );
    notice(&own, forget).into_iter().chain(notice(&pulled, leave)).collect()
}

fn unclaimed(setup: &Setup, census: &Census) -> Option<Problem> {
    let files = &census.unclaimed;
    let what = format!(
        "Not archived, since no archived session uses {} and an excluded or forgotten one may have: {}.",
        agreeing(files.len(), "it", "them"),
        count(files.len(), "file")
    );
    let fix = "none is needed; copy what you want to keep";
    (!files.is_empty())
        .then(|| Problem::notice("unclaimed", what, fix).about(files.iter().map(|it| setup.show(it))))
}

fn cut_off(setup: &Setup, census: &Census) -> Option<Problem> {
    let files = &census.cut_off;
    let what = format!(
        "Archived only up to where the session, or a subagent of it, moved into an excluded project: {}.",
        count(files.len(), "file")
    );
    let fix = "none is needed; the rest is archived if you lift the exclusion";
    (!files.is_empty())
        .then(|| Problem::notice("partly_excluded", what, fix).about(files.iter().map(|it| setup.show(it))))
}
