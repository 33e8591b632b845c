//! Works out a session's row from its files.

use rusqlite::params;
use xscript_agents::{Agent, Summary};
use xscript_store::{Cause, Check, VersionId};

use crate::sessions::relation_word;
use crate::{ArchivedFile, Catalog, Error, State, Version, Writer};

impl Catalog {
    /// Whether the archive holds turns of this transcript that no source file holds.
    fn has_lost_turns(&self, file: &ArchivedFile) -> Result<bool, Error> {
        let is_whole = |place: &&crate::Place| {
            // A pulled version may have gone on growing on its own machine.
            let is_held = |it: &Version| it.info.size == place.sighting.size || it.info.pulled_from.is_some();
            place.sighting.check == Check::Partial
                || file.version(place.sighting.version).is_some_and(is_held)
        };
        let held: Vec<VersionId> =
            file.usable_places().filter(is_whole).map(|place| place.sighting.version).collect();
        if held.is_empty() {
            return Ok(true);
        }
        // What was typed on another machine is not lost here, unless the file has been cut since.
        let was_cut = file.version(held[0]).is_some_and(|version| version.info.cause == Cause::Shrank);
        let own = file.versions.iter().filter(|version| was_cut || version.info.pulled_from.is_none());
        // Putting the best version back is the remedy, so what that displaced does not count as a loss.
        let put_back = file.best().filter(|best| held.contains(&best.info.id)).map(|best| &best.info);
        let was_displaced = |it: &&Version| {
            let is_live = file.live_places().any(|place| place.sighting.version == it.info.id);
            !is_live && put_back.is_some_and(|best| best.born < it.info.seen && it.info.seen < best.seen)
        };
        for version in
            own.filter(|it| !was_displaced(it)).map(|version| version.info.id).filter(|id| !held.contains(id))
        {
            // Until the parser has caught up, nothing is known to be lost.
            if self.has_turns(held[0])? && self.turns_missing(version, &held)? > 0 {
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn state_of(&self, transcripts: &[ArchivedFile]) -> Result<State, Error> {
        if transcripts.last().is_some_and(ArchivedFile::is_elsewhere) {
            return Ok(State::Elsewhere);
        }
        if transcripts.last().is_none_or(|head| head.usable_places().next().is_none()) {
            return Ok(State::Pruned);
        }
        for file in transcripts.iter().filter(|file| !file.is_elsewhere()) {
            if self.has_lost_turns(file)? {
                return Ok(State::Shrunk);
            }
        }
        Ok(State::Present)
    }
}

impl Writer<'_> {
    pub(crate) fn update_session(&self, agent: &str, id: &str) -> Result<(), Error> {
        let transcripts = self.transcripts_of(agent, id)?;
        let best: Vec<_> = transcripts.iter().filter_map(ArchivedFile::best).collect();
        if agent.parse::<Agent>().is_err() && !self.files_of(agent, id)?.is_empty() {
            return Ok(());
        }
        let Some(head) = best.last() else {
            self.set_title(agent, id, None)?;
            return self.execute("DELETE FROM sessions WHERE id = ? AND agent = ?", [id, agent]).map(drop);
        };
        if self.has_newer_parses()? {
            let sql = "UPDATE sessions SET state = ? WHERE id = ? AND agent = ?";
            if self.execute(sql, [self.state_of(&transcripts)?.name(), id, agent])? > 0 {
                return Ok(());
            }
        }
        let summaries: Vec<Summary> =
            best.iter().map(|version| self.summary(version.info.id)).collect::<Result<_, _>>()?;
        let first = |field: fn(&Summary) -> &Option<String>| {
            summaries.iter().find_map(|summary| field(summary).clone())
        };
        let last = |field: fn(&Summary) -> &Option<String>| {
            summaries.iter().rev().find_map(|summary| field(summary).clone())
        };
        let sum = |field: fn(&Summary) -> u64| summaries.iter().map(field).sum::<u64>();

        let name = last(|it| &it.given_title).or(self.name_of(agent, id)?);
        let (is_named, title) = (name.is_some(), name.or_else(|| first(|it| &it.title)));
        self.set_title(agent, id, title.as_deref())?;
        let mut models = Vec::new();
        for model in summaries.iter().flat_map(|summary| &summary.models) {
            if !models.contains(&model) {
                models.push(model);
            }
        }
        let started =
            summaries.iter().filter_map(|summary| summary.started).min().map(|time| time.as_millisecond());
        let last_turn = best.iter().filter_map(|version| version.last_turn).max().map(|time| time.0);
        let updated = last_turn.or(started).unwrap_or(head.info.mtime / 1_000_000);
        let parent =
            summaries.iter().filter_map(|summary| summary.parent.as_ref()).find(|parent| parent.id != id);
        self.execute(
            "REPLACE INTO sessions
             SELECT ?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9, ?10, ?11, ?12, ?13, ?14, ?15, ?16,
                    count(*), sum((SELECT max(size) FROM versions WHERE file = files.id)), ?17, ?18, ?19, ?20, ?21, ?22
             FROM files WHERE agent = ?2 AND session = ?1 AND role != 'brief'",
            params![
                id,
                agent,
                self.state_of(&transcripts)?.name(),
                title,
                last(|it| &it.cwd),
                last(|it| &it.branch),
                serde_json::json!(models).to_string(),
                last(|it| &it.client_version),
                started.unwrap_or(updated),
                updated,
                sum(|it| it.human_turns),
                sum(|it| it.assistant_turns),
                sum(|it| it.tool_calls),
                parent.map(|parent| &parent.id),
                parent.map(|parent| relation_word(parent.relation)),
                first(|it| &it.lineage),
                sum(|it| it.unknown_records),
                sum(|it| it.unreadable_lines),
                sum(|it| it.overlong_lines),
                is_named,
                first(|it| &it.commit),
                head.info.machine,
            ],
        )
        .map(drop)
    }
}
