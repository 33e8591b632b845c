//! Works out a session's row from its files.

use std::collections::HashMap;
use std::path::Path;

use xscript_agents::Summary;
use xscript_catalog::Weight;
use xscript_store::Millis;

use crate::projects::home_around;
use crate::{Error, Index, IndexedFile, SessionKey, SessionRow};

/// The folder that a session went on in, if its transcript has been moved to where the client looks for that folder's.
fn renamed_to(key: &SessionKey, transcript: &IndexedFile, summary: &Summary) -> Option<String> {
    let layout = key.agent.layout();
    let last_cwd = Path::new(summary.last_cwd.as_ref()?);
    let path = transcript.last_place().map_or(&transcript.best()?.info.path, |place| &place.sighting.path);
    let lies_in = Some(layout.project_folder_of(path)?);
    if layout.project_folder_for(Path::new(summary.cwd.as_ref()?)) == lies_in {
        return None;
    }
    let renamed = last_cwd.ancestors().find(|folder| layout.project_folder_for(folder) == lies_in)?;
    Some(renamed.to_str()?.to_owned())
}

/// The home that a transcript was first found in, or the machine that it was pulled from.
fn site_of(transcript: &IndexedFile) -> Option<String> {
    if transcript.is_elsewhere() {
        return Some(transcript.best()?.info.machine.clone());
    }
    Some(home_around(&transcript.places.first()?.sighting.root))
}

impl Index {
    /// `None` if the catalog has no transcript of the session.
    pub(crate) fn describe(&self, key: &SessionKey) -> Result<Option<SessionRow>, Error> {
        let (agent, id) = (key.agent.name(), key.id.as_str());
        let transcripts = self.transcripts_of(agent, id)?;
        let best: Vec<_> = transcripts.iter().filter_map(IndexedFile::best).collect();
        let Some(head) = best.last() else { return Ok(None) };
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
        let by_model = if name.is_none() { self.title_by_model(key)? } else { None };
        let mut models = Vec::new();
        for model in summaries.iter().flat_map(|summary| &summary.models) {
            if !models.contains(model) {
                models.push(model.clone());
            }
        }
        let started = summaries.iter().filter_map(|summary| summary.started).min();
        let last_turn = summaries.iter().filter_map(|summary| summary.last_turn).max();
        let updated = last_turn.or(started).map_or(head.info.mtime / 1_000_000, |time| time.as_millisecond());
        let mut parents = summaries.iter().filter_map(|summary| summary.parent.as_ref());
        let Weight { files, bytes } = self.catalog.weight_of(agent, id)?;
        Ok(Some(SessionRow {
            key: key.clone(),
            state: self.state_of(&transcripts, &HashMap::new())?,
            title: name
                .clone()
                .or(by_model.as_ref().map(|it| it.title.clone()))
                .or_else(|| first(|it| &it.title)),
            title_by: by_model.map(|it| it.model),
            name,
            cwd: last(|it| &it.cwd),
            renamed_to: transcripts
                .last()
                .zip(summaries.last())
                .and_then(|(file, it)| renamed_to(key, file, it)),
            repository: first(|it| &it.repository),
            top: last(|it| &it.top),
            client_project: last(|it| &it.client_project),
            site: transcripts.first().and_then(site_of),
            branch: last(|it| &it.branch),
            commit: first(|it| &it.commit),
            machine: head.info.machine.clone(),
            models,
            client_version: last(|it| &it.client_version),
            started: Millis(started.map_or(updated, |time| time.as_millisecond())),
            updated: Millis(updated),
            human_turns: sum(|it| it.human_turns),
            assistant_turns: sum(|it| it.assistant_turns),
            tool_calls: sum(|it| it.tool_calls),
            parent: parents.find(|parent| parent.id != id).cloned(),
            lineage: first(|it| &it.lineage),
            files,
            bytes,
            unknown_records: sum(|it| it.unknown_records),
            unparsed_lines: sum(|it| it.unreadable_lines),
            overlong_lines: sum(|it| it.overlong_lines),
            background: summaries.iter().all(|summary| summary.background),
        }))
    }
}
