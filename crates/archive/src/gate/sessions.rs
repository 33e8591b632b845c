//! Judges transcripts, and so their sessions.

use std::io::{self, BufRead};
use std::path::Path;

use xscript_agents::{Agent, Project, Role};
use xscript_catalog::Place;
use xscript_index::SessionKey;
use xscript_index::projects::Workplace;
use xscript_store::{Coding, FileKey, Stamp};

use super::arrival::read_file_from;
use super::excluded::Stay;
use super::{Admission, Arrival, Excluded, Hearing, Trail};
use crate::Error;
use crate::on_disk::is_missing;
use crate::streams::is_stream;

/// Beyond this many, the trails of transcripts that were admitted are not remembered.
const MOST_TRAILS: usize = 1024;

struct Case<'a, 'b> {
    arrival: &'a Arrival<'b>,
    admission: &'a mut Admission,
    stated: Option<String>,
    trail: Trail,
}

impl Case<'_, '_> {
    fn parent(&self) -> Option<SessionKey> {
        let in_database = self.arrival.found().and_then(|found| found.stream.as_ref()?.parent.clone());
        let id = in_database.or(self.trail.parent.clone()).filter(|id| *id != self.arrival.key.session)?;
        Some(SessionKey { agent: self.arrival.agent, id })
    }

    fn workplace(&self, excluded: &Excluded) -> Option<Workplace> {
        let mut workplace = match (self.trail.workplace.clone(), self.stated.clone()) {
            (recorded, Some(cwd)) => Workplace { cwd, ..recorded.unwrap_or_default() },
            (recorded, None) => recorded?,
        };
        workplace.site = self.arrival.site();
        let began_here = self.arrival.found().and(self.trail.began);
        if began_here.is_some_and(|began| excluded.moves.is_reused(&workplace.cwd, began)) {
            workplace.moved_to = Some(workplace.cwd.clone());
        }
        Some(workplace)
    }
}

fn has_begun(trail: &Trail) -> bool {
    trail.workplace.is_some()
}

impl Hearing<'_> {
    /// Reads a transcript on disk on from where it was left the last time.
    fn trail_at<'r>(
        &self,
        agent: Agent,
        path: &Path,
        stamp: Stamp,
        read_from: impl FnOnce(u64) -> io::Result<Box<dyn BufRead + 'r>>,
        is_enough: impl Fn(&Trail) -> bool,
    ) -> io::Result<Trail> {
        let mut trail = match self.gate.memory().trails.get(path) {
            Some((then, trail)) if *then == stamp && !has_begun(trail) => return Ok(trail.clone()),
            Some((then, trail))
                if then.inode == stamp.inode && then.length <= stamp.length && has_begun(trail) =>
            {
                trail.clone()
            }
            _ => Trail::default(),
        };
        if !is_enough(&trail) {
            trail.follow(agent, read_from(trail.end)?, is_enough)?;
        }
        self.gate.memory().trails.insert(path.to_owned(), (stamp, trail.clone()));
        Ok(trail)
    }

    /// Returns false if the transcript cannot be read, which its capture will then report.
    fn follow(&self, case: &mut Case<'_, '_>, is_enough: impl Fn(&Trail) -> bool) -> bool {
        let Case { arrival, trail, .. } = case;
        let read_from = |offset| arrival.read_from(offset);
        // Rows are written out anew each time, so there is nowhere to go on from.
        let Some(found) = arrival.found().filter(|found| found.stream.is_none()) else {
            return read_from(trail.end)
                .and_then(|input| trail.follow(arrival.agent, input, is_enough))
                .is_ok();
        };
        let followed =
            self.trail_at(found.agent, &found.path, Stamp::from(&found.metadata), read_from, is_enough);
        followed.map(|further| *trail = further).is_ok()
    }

    pub(super) fn judge_transcripts(
        &mut self,
        arrivals: Vec<(&Arrival<'_>, &mut Admission)>,
    ) -> Result<(), Error> {
        let (mut cases, mut has_new_workplace) = (Vec::new(), false);
        for (arrival, admission) in arrivals {
            let mut case =
                Case { arrival, admission, stated: arrival.stated_folder(), trail: Trail::default() };
            if case.stated.is_none() || self.gate.excludes_any() {
                self.follow(&mut case, has_begun);
            }
            if let Some(workplace) = case.workplace(&self.excluded).filter(|it| self.gate.learn(it)) {
                has_new_workplace |= self.excluded.stay_in(&workplace).is_none();
            }
            cases.push(case);
        }
        if has_new_workplace {
            self.gate.ask_for_worktrees();
        }
        // Each of them may have told of another worktree or clone.
        self.excluded = self.gate.excluded(self.index);
        for case in &mut cases {
            *case.admission = self.judge_alone(case)?;
            if let Some(stay) = self.stay_of(case) {
                self.gate.memory().stays.note(case.arrival.session(), stay);
            }
        }
        // A subagent may come before its parent, and have subagents of its own.
        while self.refuse_dependents(&mut cases)? {}
        let mut memory = self.gate.memory();
        for case in
            cases.iter().filter(|case| matches!(case.admission, Admission::Admitted | Admission::InPart))
        {
            self.admitted.insert(case.arrival.session());
            if memory.trails.len() > MOST_TRAILS
                && let Some(found) = case.arrival.found()
            {
                memory.trails.remove(&found.path);
            }
        }
        Ok(())
    }

    /// Returns whether any was refused.
    fn refuse_dependents(&mut self, cases: &mut [Case<'_, '_>]) -> Result<bool, Error> {
        let mut has_refused = false;
        for case in
            cases.iter_mut().filter(|case| !matches!(case.admission, Admission::Refused | Admission::CutOff))
        {
            let session = case.arrival.session();
            let is_main = case.arrival.role() == Role::Transcript;
            let is_parent_out = case.parent().map_or(Ok(false), |parent| self.keeps_out(&parent))?;
            // A transcript that moves is still archived up to there.
            let is_session_out =
                !is_main && *case.admission != Admission::InPart && self.keeps_out(&session)?;
            if is_parent_out || is_session_out || self.gate.memory().barred.contains(&session) {
                *case.admission = self.refuse(case.arrival);
                has_refused = true;
                let stays = &mut self.gate.memory().stays;
                if let Some(stay) = case.parent().and_then(|parent| stays.of(&parent, &self.excluded)) {
                    stays.note(session, stay);
                }
            }
        }
        Ok(has_refused)
    }

    fn refuse(&mut self, arrival: &Arrival<'_>) -> Admission {
        if arrival.role() == Role::Transcript {
            self.gate.memory().barred.insert(arrival.session());
        }
        self.kept_out.insert(arrival.session(), true);
        self.bar_subagent(arrival);
        Admission::Refused
    }

    /// Keeps out what a refused subagent leaves under an id of its own.
    pub(super) fn bar_subagent(&mut self, arrival: &Arrival<'_>) {
        if let Some(id) = arrival.agent.layout().id_of_subagent(&arrival.key.name) {
            let subagent = SessionKey { agent: arrival.agent, id: id.to_owned() };
            self.kept_out.insert(subagent.clone(), true);
            self.gate.memory().barred.insert(subagent);
        }
    }

    /// Where in an excluded project the transcript says that it has been.
    fn stay_of(&self, case: &Case<'_, '_>) -> Option<Stay> {
        let stay_in = |folder: &str| Stay { folder: folder.to_owned(), repository: None };
        let mut stays =
            Vec::from_iter(case.workplace(&self.excluded).and_then(|it| self.excluded.stay_in(&it)));
        stays.extend(case.trail.folders().map(stay_in));
        if let Some(filed_under) = self.excluded.folder_of(case.arrival.agent, case.arrival.path)
            && self.has_begun_inside(case)
        {
            stays.push(stay_in(&filed_under.to_string_lossy()));
        }
        stays.into_iter().find(|it| self.excluded.covers(&it.folder, it.repository.as_deref()))
    }

    fn has_begun_inside(&self, case: &Case<'_, '_>) -> bool {
        let (layout, path) = (case.arrival.agent.layout(), case.arrival.path);
        let lies_with = |project: &Path| layout.project(path, project) == Project::Inside;
        let lies_inside = self.excluded.folder_of(case.arrival.agent, path).is_some();
        let Some(workplace) = case.workplace(&self.excluded) else { return lies_inside };
        // A session that began elsewhere and was moved into the project's folder still names its first one.
        let was_moved = lies_inside && case.stated.is_none() && !lies_with(Path::new(&workplace.cwd));
        was_moved || self.excluded.stay_in(&workplace).is_some()
    }

    /// Goes by where this transcript has been.
    fn judge_alone(&mut self, case: &mut Case<'_, '_>) -> Result<Admission, Error> {
        let arrival = case.arrival;
        if !self.gate.excludes_any() {
            return Ok(Admission::Admitted);
        }
        if self.has_begun_inside(case) || self.has_visited(&arrival.session(), Some(arrival.role())) {
            return Ok(self.refuse(arrival));
        }
        // One that never names a project is archived all the same.
        if case.workplace(&self.excluded).is_none() {
            let is_due = arrival.is_settled() || self.is_archived(&arrival.session())?;
            return Ok(if is_due { Admission::Admitted } else { Admission::Unclaimed });
        }
        let archived = self.catalog.file(&arrival.key)?;
        let place =
            arrival.found().and_then(|found| archived.live_places().find(|it| it.path() == found.path));
        let in_database = arrival.found().is_some_and(|found| found.stream.is_some());
        // A client that files a transcript under its project's marker never moves it.
        if case.stated.is_some() && !in_database {
            return Ok(Admission::Admitted);
        }
        let excluded = self.excluded.clone();
        if !self.follow(case, |trail| trail.enters(&excluded).is_some()) {
            self.kept_out.insert(arrival.session(), true);
        }
        let Some(clear) = case.trail.enters(&excluded) else { return Ok(Admission::Admitted) };
        if in_database {
            return Ok(self.refuse(arrival));
        }
        self.kept_out.insert(arrival.session(), true);
        let is_same_file = |place: &&Place| {
            arrival
                .found()
                .is_some_and(|found| Stamp::from(&found.metadata).inode == place.sighting.stamp.inode)
        };
        Ok(match place.filter(is_same_file).map(|place| place.sighting.size) {
            Some(archived) if archived == clear => Admission::CutOff,
            Some(archived) if archived > clear => self.refuse(arrival),
            _ => Admission::InPart,
        })
    }

    /// Whether something of the session that was written in an excluded project is archived, in a file of this role.
    fn has_visited(&self, session: &SessionKey, role: Option<Role>) -> bool {
        let visits = self.index.and_then(|index| index.visits(Some(session)).ok()).unwrap_or_default();
        visits.iter().any(|visit| {
            role.is_none_or(|role| role == session.agent.layout().role(&visit.file.name))
                && self.excluded.covers(&visit.folder, visit.repository.as_deref())
        })
    }

    /// Whether an archived transcript has gone on in an excluded project.
    fn has_moved(&self, agent: Agent, place: &Place) -> bool {
        let path = place.path();
        // Where it was cut outlasts the client's cleanup. But half a line causes a cut too, so the file is asked first.
        if is_missing(&path) || place.sighting.coding == Coding::Decoded {
            return place.sighting.size < place.sighting.stamp.length;
        }
        let has_entered = |trail: &Trail| trail.enters(&self.excluded).is_some();
        let read_from = |offset| read_file_from(&path, offset);
        let trail = path
            .metadata()
            .and_then(|it| self.trail_at(agent, &path, Stamp::from(&it), read_from, has_entered));
        // One that cannot be read may have.
        trail.map_or(true, |trail| has_entered(&trail))
    }

    /// Whether a session is forgotten or has been in an excluded project, so that all else of it stays out.
    pub(super) fn keeps_out(&mut self, session: &SessionKey) -> Result<bool, Error> {
        if let Some(&is_out) = self.kept_out.get(session) {
            return Ok(is_out);
        }
        let (agent, layout) = (session.agent.name(), session.agent.layout());
        let whole = FileKey { agent: agent.into(), session: session.id.clone(), name: String::new() };
        let mut is_out = self.catalog.is_forgotten(&whole)? || self.gate.memory().barred.contains(session);
        is_out |= self.gate.memory().stays.of(session, &self.excluded).is_some();
        if !is_out && self.gate.excludes_any() {
            let files = self.catalog.files_of(agent, &session.id)?;
            let transcripts = files.iter().filter(|file| layout.has_records(&file.key.name));
            let mut places =
                transcripts.flat_map(|file| &file.places).filter(|it| !is_stream(&it.sighting.path));
            is_out =
                self.has_visited(session, None) || places.any(|place| self.has_moved(session.agent, place));
        }
        self.kept_out.insert(session.clone(), is_out);
        Ok(is_out)
    }

    pub(super) fn is_archived(&self, session: &SessionKey) -> Result<bool, Error> {
        Ok(self.admitted.contains(session)
            || !self.catalog.transcripts_of(session.agent.name(), &session.id)?.is_empty())
    }
}
