//! Sessions and their metadata.

use std::collections::HashMap;
use std::path::Path;

use jiff::Timestamp;
use serde::Serialize;
use xscript_agents::Summary;
use xscript_index::projects::Workplace;
use xscript_index::{SessionKey, SessionRow};
use xscript_store::Millis;

use crate::projects::{Projects, top_of};
use crate::{Agent, Archive, Error, Filter, Parent, Project, Relation, Secrets, State};

/// A transcript with all that belongs to it: sidecars, subagents, a Codex thread's several rollouts.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Session {
    /// The agent's id for it.
    pub id: String,
    /// Whose it is.
    pub agent: Agent,
    /// How it compared with the agent's folder at the last capture.
    pub state: State,
    /// The machine that archived its best version.
    pub machine: String,
    /// Its name, else the client's title, else the start of the first prompt.
    pub title: Option<String>,
    /// The model whose brief gave that title instead.
    pub title_by: Option<String>,
    /// The name given to it, if any.
    pub name: Option<String>,
    /// The project folder, as the transcript gives it.
    pub cwd: Option<String>,
    /// Where that folder is now, after any rename or move that is known of.
    pub folder: Option<String>,
    /// The repository that it worked on.
    pub project: Option<Project>,
    /// The time of its first record.
    pub started: Timestamp,
    /// The time of its last conversation turn.
    pub updated: Timestamp,
    /// The last git branch.
    pub branch: Option<String>,
    /// The git commit that it started on, perhaps abbreviated.
    pub commit: Option<String>,
    /// The models that answered, in order of first use.
    pub models: Vec<String>,
    /// The version of the client that wrote last.
    pub client_version: Option<String>,
    /// Turns that the person typed.
    pub human_turns: u64,
    /// Prose replies.
    pub assistant_turns: u64,
    /// Tool calls.
    pub tool_calls: u64,
    /// The session that it was forked from, or that started it as a subagent.
    pub parent: Option<Parent>,
    /// What it shares with the sessions that begin with a copy of its first record.
    #[doc(hidden)]
    #[serde(skip)]
    pub lineage: Option<String>,
    /// Whether a program ran it for itself, by all signs, as a memory plugin runs its observer.
    pub background: bool,
    /// How many files it has.
    pub files: u64,
    /// Their size before compression.
    pub bytes: u64,
    /// Records of a kind that this release does not know. They are archived all the same.
    pub unknown_records: u64,
    /// Lines that hold no readable record.
    pub unreadable_lines: u64,
    /// Lines too long to parse.
    pub overlong_lines: u64,
}

/// The state of some sessions at this moment.
pub type States = HashMap<SessionKey, State>;

pub(crate) fn timestamp(time: Millis) -> Timestamp {
    Timestamp::from_millisecond(time.0).unwrap_or(Timestamp::UNIX_EPOCH)
}

impl Session {
    /// Whether another session started it as a subagent.
    pub fn is_subagent(&self) -> bool {
        self.parent.as_ref().is_some_and(|parent| parent.relation == Relation::Subagent)
    }

    /// Whether the person began it, and not an agent or a program.
    #[doc(hidden)]
    pub fn is_by_person(&self) -> bool {
        !self.is_subagent() && !self.background
    }

    #[doc(hidden)]
    pub fn title_prefix(&self) -> &'static str {
        match self.parent.as_ref().map(|parent| parent.relation) {
            Some(Relation::Fork) => "fork: ",
            Some(Relation::Subagent) => "subagent: ",
            None => "",
        }
    }

    /// The name of its project, or nothing.
    pub fn project_name(&self) -> &str {
        self.project.as_ref().map_or("", Project::name)
    }

    /// Its state by a look at the agents' folders, which may know better than the last capture.
    #[doc(hidden)]
    pub fn state_by(&self, current: &States) -> State {
        current.get(&self.key()).copied().unwrap_or(self.state)
    }

    #[doc(hidden)]
    pub fn reach(&self) -> xscript_ledger::Reach {
        xscript_ledger::Reach { turns: self.human_turns + self.assistant_turns, until: self.updated }
    }

    #[doc(hidden)]
    pub fn key(&self) -> SessionKey {
        SessionKey { agent: self.agent, id: self.id.clone() }
    }

    pub(crate) fn masked(self, secrets: Secrets) -> Session {
        let mask = |text: Option<String>| text.map(|text| secrets.apply(&text).into_owned());
        Session { title: mask(self.title), name: mask(self.name), branch: mask(self.branch), ..self }
    }

    /// For showing. Nothing can be restored to the folders that it then has.
    #[doc(hidden)]
    #[must_use]
    pub fn with_masked_folders(self, secrets: Secrets) -> Session {
        let mask = |text: Option<String>| text.map(|text| secrets.apply(&text).into_owned());
        let project = self.project.map(|project| project.masked(secrets));
        Session { cwd: mask(self.cwd), folder: mask(self.folder), project, ..self }
    }

    /// For a file that is not archived.
    pub(crate) fn from_summary(path: &Path, agent: Agent, summary: Summary) -> Session {
        let started = summary.started.unwrap_or_default();
        Session {
            id: path.to_string_lossy().into_owned(),
            agent,
            state: State::Present,
            machine: String::new(),
            title: summary.given_title.clone().or(summary.title),
            title_by: None,
            name: summary.given_title,
            folder: summary.cwd.clone(),
            project: summary.cwd.as_deref().map(|cwd| Project::alone(top_of(cwd))),
            cwd: summary.cwd,
            started,
            updated: summary.last_turn.unwrap_or(started),
            branch: summary.branch,
            commit: summary.commit,
            models: summary.models,
            client_version: summary.client_version,
            human_turns: summary.human_turns,
            assistant_turns: summary.assistant_turns,
            tool_calls: summary.tool_calls,
            parent: summary.parent,
            lineage: summary.lineage,
            background: summary.background,
            files: 1,
            bytes: path.metadata().map_or(0, |metadata| metadata.len()),
            unknown_records: summary.unknown_records,
            unreadable_lines: summary.unreadable_lines,
            overlong_lines: summary.overlong_lines,
        }
    }

    pub(crate) fn from_row(row: SessionRow, projects: &Projects) -> Session {
        let workplace = Workplace::of(&row, &projects.moves);
        Session {
            project: workplace.as_ref().map(|workplace| projects.of(workplace)),
            folder: workplace.map(|workplace| workplace.folder().to_owned()),
            id: row.key.id,
            agent: row.key.agent,
            state: row.state,
            machine: row.machine,
            title: row.title,
            title_by: row.title_by,
            name: row.name,
            cwd: row.cwd,
            started: timestamp(row.started),
            updated: timestamp(row.updated),
            branch: row.branch,
            commit: row.commit,
            models: row.models,
            client_version: row.client_version,
            human_turns: row.human_turns,
            assistant_turns: row.assistant_turns,
            tool_calls: row.tool_calls,
            parent: row.parent,
            lineage: row.lineage,
            background: row.background,
            files: row.files,
            bytes: row.bytes,
            unknown_records: row.unknown_records,
            unreadable_lines: row.unparsed_lines,
            overlong_lines: row.overlong_lines,
        }
    }
}

impl Archive {
    /// The sessions that pass `filter`, newest first.
    pub fn sessions(&self, filter: &Filter) -> Result<Vec<Session>, Error> {
        self.sessions_where("", |session| self.passes(filter, session))
    }

    #[doc(hidden)]
    pub fn passing<'a>(&self, filter: &Filter, sessions: &'a [Session]) -> Result<Vec<&'a Session>, Error> {
        let mut passing = Vec::new();
        for session in sessions {
            if self.passes(filter, session)? {
                passing.push(session);
            }
        }
        Ok(passing)
    }

    pub(crate) fn sessions_where(
        &self,
        prefix: &str,
        is_wanted: impl Fn(&Session) -> Result<bool, Error>,
    ) -> Result<Vec<Session>, Error> {
        let projects = self.projects()?;
        let rows = self.index.sessions(prefix)?;
        // Collected in this way, the sessions take the memory of their rows.
        let wanted = rows.into_iter().filter_map(|row| {
            let session = Session::from_row(row, &projects);
            is_wanted(&session).map(|is| is.then(|| session.masked(self.secrets))).transpose()
        });
        wanted.collect()
    }
}
