//! What the person had asked for just before something was done.

use xscript_agents::{Relay, gist, is_slight, unwrapped};
use xscript_index::{Done, Kind, SessionKey};

use super::Author;
use crate::{Archive, Citation, Error, Relation};

/// A shorter turn, such as "yes, the second one", leans on the one before it.
const SHORTEST_REQUEST: usize = 25;
const MOST_TRIED: usize = 6;

/// A turn of the person, or a request that was relayed.
#[derive(Clone, Debug)]
pub struct Request {
    pub citation: Citation,
    pub text: String,
}

impl Archive {
    fn request_in(&self, session: &SessionKey, done: Done) -> Result<Option<Request>, Error> {
        let transcripts = self.index.transcripts_of(session.agent.name(), &session.id)?;
        let is_own = transcripts.iter().any(|file| file.version(done.version).is_some());
        let head = transcripts.last().and_then(|file| Some(file.best()?.info.id));
        let Some(version) = is_own.then_some(done.version).or(head) else { return Ok(None) };
        let Some(source) = self.source_of_version(version)? else { return Ok(None) };
        let mut labels = self.index.all_labels(version)?;
        labels.retain(|(_, label)| {
            let is_before = if is_own { label.line < done.line } else { label.second <= done.second };
            is_before && matches!(label.kind, Kind::Human | Kind::Relayed)
        });
        // A command's template follows what was typed into it.
        labels.dedup_by(|(_, next), (_, typed)| next.line == typed.line && next.kind == Kind::Relayed);
        let mut slight = None;
        for (id, label) in labels.into_iter().rev().take(MOST_TRIED) {
            let text = self.secrets.apply(&self.index.text_of(id)?).into_owned();
            let is_summary = label.kind == Kind::Relayed && text.contains("Primary Request and Intent");
            let text = if is_summary { gist(Relay::Summary, &text) } else { unwrapped(&text) };
            let request = Request { citation: source.at(label.line), text: text.to_owned() };
            if !is_slight(text) && text.len() >= SHORTEST_REQUEST {
                return Ok(Some(request));
            }
            if !is_slight(text) || slight.is_none() {
                slight = Some(request);
            }
        }
        Ok(slight)
    }

    /// The last request of substance before an author's work. A subagent's is in the session that started it.
    pub fn request_before(&self, author: &Author) -> Result<Option<Request>, Error> {
        let session = &author.session;
        let parent = session.parent.as_ref().filter(|parent| parent.relation == Relation::Subagent);
        let id = parent.map_or(&session.id, |parent| &parent.id).clone();
        self.request_in(&SessionKey { agent: session.agent, id }, author.done)
    }
}
