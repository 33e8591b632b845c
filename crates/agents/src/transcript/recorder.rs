//! Takes what a record means, keeps the summary, and emits the events.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::background::Signs;
use super::digest::Digest;
use super::handoff::HandedOver;
use super::json::Json;
use super::markup::{opening_tag, split_after};
use super::text::{LONGEST_TEXT, Text};
use super::title::{self, Source};
use super::{
    Action, Answer, Body, Event, Outcome, Relay, Standing, Summary, Tokens, ToolCall, ToolResult, Usage, Via,
    content, template,
};

const MOST_MODELS: usize = 12;
const MOST_COMMITTING: usize = 4;
pub(crate) const LONGEST_MODEL: usize = 128;
pub(crate) const LONGEST_FOLDER: usize = 2048;
/// The elements in which hooks and plugins add to a prompt.
const ADDITIONS: &[&str] = &["hook_context", "system-reminder", "system_reminder"];

/// What is remembered between records, whatever the agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Session {
    pub detail: Detail,
    pub summary: Summary,
    pub standing: Standing,
    pub signs: Signs,
    pub last_branching: u64,
    /// There may be any number, so they are taken out and not saved.
    #[serde(skip)]
    pub visited: BTreeSet<String>,
    model: Option<String>,
    title_source: Option<Source>,
    last_usage: u64,
    /// The digests of the last calls that may make a commit.
    committing: Vec<u64>,
}

pub(crate) struct Recorder<'a> {
    session: &'a mut Session,
    pub line: u64,
    pub time: Option<Timestamp>,
    pub inherited: bool,
    pub delegated: bool,
    pub is_unknown: bool,
    emit: &'a mut dyn FnMut(Event),
}

impl<'a> Recorder<'a> {
    pub(super) fn new(
        session: &'a mut Session,
        line: u64,
        time: Option<Timestamp>,
        emit: &'a mut dyn FnMut(Event),
    ) -> Recorder<'a> {
        session.summary.started = session.summary.started.into_iter().chain(time).min();
        Recorder { session, line, time, inherited: false, delegated: false, is_unknown: false, emit }
    }

    pub fn unknown(&mut self) {
        self.is_unknown = true;
    }

    pub fn summary(&mut self) -> &mut Summary {
        &mut self.session.summary
    }

    pub fn standing(&mut self) -> &mut Standing {
        &mut self.session.standing
    }

    pub fn signs(&mut self) -> &mut Signs {
        &mut self.session.signs
    }

    pub fn visit(&mut self, folder: &str) {
        self.session.visited.insert(folder.to_owned());
    }

    /// Makes this the project's folder, whatever was named before.
    pub fn settle_in(&mut self, folder: &str) {
        self.visit(folder);
        self.summary().cwd = Some(folder.to_owned());
        self.summary().last_cwd = None;
    }

    /// The first folder named is the project's.
    pub fn folder(&mut self, cwd: Json) {
        let summary = self.summary();
        let latest = summary.last_cwd.as_ref().or(summary.cwd.as_ref());
        if latest.is_some_and(|latest| latest.as_bytes() == cwd.escaped()) {
            return;
        }
        let Some(folder) = cwd.bounded(LONGEST_FOLDER) else { return };
        if summary.cwd.as_ref().is_none_or(|first| *first == folder) {
            return self.settle_in(&folder);
        }
        self.visit(&folder);
        self.summary().last_cwd = Some(folder);
    }

    /// Notes a file of no session that this one uses.
    pub fn link(&mut self, link: String, most: usize) {
        let links = &mut self.summary().links;
        if links.len() < most && !links.contains(&link) {
            links.push(link);
        }
    }

    pub fn repository(&mut self, url: &str) {
        if self.summary().repository.is_none() {
            self.summary().repository = super::repository::repository_name(url);
        }
    }

    pub fn branch(&mut self, branch: Json) {
        self.summary().branch = branch.label().or(self.summary().branch.take());
    }

    /// The first commit named is the one that the session started on.
    pub fn commit(&mut self, hash: &str) {
        if (4..=64).contains(&hash.len()) && hash.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            self.summary().commit.get_or_insert_with(|| hash.to_owned());
        }
    }

    pub fn client_version(&mut self, version: Json) {
        self.summary().client_version = version.label().or(self.summary().client_version.take());
    }

    pub fn model(&mut self, model: Json) {
        if model.escaped().len() <= LONGEST_MODEL {
            self.session.model = model.label().or(self.session.model.take());
        }
    }

    /// The first conversation record gives its id.
    pub fn lineage(&mut self, id: Json) {
        if self.summary().lineage.is_none() {
            self.summary().lineage = id.label();
        }
    }

    pub fn given_title(&mut self, title: Json) {
        if title.is_string() {
            self.summary().given_title = title::one_line(&title.text());
        }
    }

    /// The best source wins. Among equals it is the first prompt, but the client's last title.
    pub fn offer_title(&mut self, text: &str, source: Source) {
        let subject = title::unwrapped(text);
        let source = match source {
            _ if self.inherited => Source::Inherited,
            _ if subject.is_empty() => Source::Aside,
            _ if title::is_slight(subject) => source.min(Source::Slight),
            _ => source,
        };
        let text = if subject.is_empty() { text } else { subject };
        if (Some(source) > self.session.title_source || source == Source::Client)
            && let Some(title) = title::one_line(text)
        {
            self.summary().title = Some(title);
            self.session.title_source = Some(source);
        }
    }

    /// Records what hooks and plugins put before and after the words of a prompt, and returns the words.
    pub fn without_additions<'t>(&mut self, text: &'t str) -> &'t str {
        let mut words = text.trim();
        while let Some(tag) = opening_tag(words).filter(|tag| ADDITIONS.contains(tag))
            && let Some((element, after)) = split_after(words, tag)
        {
            self.injected(tag, element);
            words = after.trim_start();
        }
        while let Some(tag) = ADDITIONS.iter().find(|tag| words.ends_with(&format!("</{tag}>")))
            && let Some(start) = words.rfind(&format!("\n<{tag}>"))
        {
            self.injected(tag, &words[start..]);
            words = words[..start].trim_end();
        }
        words
    }

    pub fn human(&mut self, text: &str, via: Via) {
        if let Some(handed_over) = HandedOver::in_turn(text) {
            self.offer_title(&handed_over.title().unwrap_or_default(), Source::Work);
            self.injected("handoff", handed_over.prompt);
            return self.words(&handed_over.words, via, Vec::new());
        }
        if !matches!(via, Via::Prompt | Via::Queued) {
            return self.words(text, via, Vec::new());
        }
        let prompt = self.without_additions(text);
        let is_first = self.summary().human_turns == 0;
        self.signs().prompt(prompt, is_first);
        let Some(slot) = template::slot(prompt) else { return self.words(prompt, via, Vec::new()) };
        self.words(&prompt[slot], via, Vec::new());
        self.template(prompt);
    }

    /// It may hold words of the person, so it is shown and searched.
    pub fn template(&mut self, text: &str) {
        let text = text.trim();
        if !text.is_empty() {
            self.offer_title(text, Source::Aside);
            self.turn(Body::Injected { kind: Relay::Template.kind().into(), text: text.to_owned() });
        }
    }

    /// A message that the agent has not taken. It may yet, so the summary stays as it is.
    pub fn untaken(&mut self, text: &str) {
        let text = text.trim();
        if !text.is_empty() {
            self.event(Body::Injected { kind: Relay::Untaken.kind().into(), text: text.to_owned() });
        }
    }

    /// All that the person answered to one call is one turn.
    pub fn answers(&mut self, mut answers: Vec<Answer>) {
        answers.retain(|answer| !answer.text.trim().is_empty());
        let mut text = Text::new();
        answers.iter().for_each(|answer| text.push_line(&answer.text));
        self.words(&text.finish(), Via::Answer, answers);
    }

    fn words(&mut self, text: &str, via: Via, answers: Vec<Answer>) {
        let text = text.trim();
        if !text.is_empty() {
            let is_prompt = matches!(via, Via::Prompt | Via::Queued | Via::Goal | Via::Voice);
            self.offer_title(text, if is_prompt { Source::Prompt } else { Source::Aside });
            self.summary().human_turns += u64::from(!self.inherited);
            self.summary().last_turn = self.summary().last_turn.max(self.time);
            self.event_with(Body::Human { text: text.to_owned(), via }, answers);
        }
    }

    /// What stands in a subagent's transcript where a prompt would.
    pub fn task(&mut self, text: &str) {
        let text = text.trim();
        if !text.is_empty() {
            self.offer_title(text, Source::Prompt);
            self.turn(Body::Injected { kind: Relay::Task.kind().into(), text: text.to_owned() });
        }
    }

    /// Its text is there at any [`Detail`], because it is searched.
    pub fn relayed(&mut self, relay: Relay, text: &str) {
        let text = text.trim();
        if !text.is_empty() {
            self.offer_title(title::gist(relay, text), Source::Prompt);
            self.turn(Body::Injected { kind: relay.kind().into(), text: text.to_owned() });
        }
    }

    /// A summary of what came before. It says something new only where the transcript lacks that.
    pub fn compaction(&mut self, content: Json) {
        let summary = self.summary();
        let is_at_top = summary.assistant_turns + summary.tool_calls == 0 && summary.base.is_none();
        match is_at_top && !self.inherited {
            true => self.relayed(Relay::Summary, &content::text_of(content)),
            false => self.injected_content("compaction", content),
        }
    }

    pub fn assistant(&mut self, text: &str) {
        let text = text.trim_end().trim_start_matches(['\r', '\n']);
        if !text.is_empty() {
            self.summary().assistant_turns += u64::from(!self.inherited);
            self.response(Body::Assistant { text: text.to_owned() });
        }
    }

    pub fn injected(&mut self, kind: &str, text: &str) {
        let text = text.trim();
        if !text.is_empty() {
            self.event(Body::Injected { kind: kind.to_owned(), text: self.in_full(|| text.to_owned()) });
        }
    }

    pub fn injected_content(&mut self, kind: &str, content: Json) {
        if content::has_text(content) {
            let text = self.in_full(|| content::text_of(content));
            self.event(Body::Injected { kind: kind.to_owned(), text });
        }
    }

    pub fn thinking(&mut self, content: Json) {
        self.thinking_in(&[content]);
    }

    /// One thought that is recorded in several values.
    pub fn thinking_in(&mut self, values: &[Json]) {
        if values.iter().any(|value| content::has_text(*value)) {
            let blocks = values.iter().flat_map(|value| value.items());
            self.response(Body::Thinking {
                text: self.in_full(|| content::join(blocks, LONGEST_TEXT).finish()),
            });
        }
    }

    pub fn plain_call(&mut self, id: Json, tool: &str, input: Json) {
        self.call(ToolCall::new(id.word(), tool, input.export(), Action::of(tool, input)));
    }

    pub fn call(&mut self, call: ToolCall) {
        if let Action::Shell { command } = &call.action
            && let Some(subject) = title::commit_subject(command)
        {
            self.offer_title(subject, Source::Work);
        }
        self.signs().call(&call.action);
        if call.action.may_commit() {
            let committing = &mut self.session.committing;
            committing.push(Digest::of(&call.id).finish());
            committing.drain(..committing.len().saturating_sub(MOST_COMMITTING));
        }
        self.summary().tool_calls += u64::from(!self.inherited);
        self.response(Body::ToolCall(call));
    }

    pub fn result(
        &mut self,
        call: &str,
        outcome: Outcome,
        subagent: Option<String>,
        text: impl FnOnce() -> String,
    ) {
        let is_of_commit = self.session.committing.contains(&Digest::of(call).finish());
        let text = if is_of_commit { text() } else { self.in_full(text) };
        let result = ToolResult { call: call.into(), text, outcome, subagent, automatic: false };
        self.turn(Body::ToolResult(result));
    }

    /// A refusal that was not the person's.
    pub fn denial(&mut self, call: &str, text: impl FnOnce() -> String) {
        let text = self.in_full(text);
        let outcome = Outcome::Refused;
        let result = ToolResult { call: call.into(), text, outcome, subagent: None, automatic: true };
        self.turn(Body::ToolResult(result));
    }

    /// What another model cost within a response.
    pub fn usage_of(&mut self, model: Option<String>, response: &str, tokens: Tokens) {
        let own = self.session.model.clone();
        self.session.model = model.or_else(|| own.clone());
        self.usage(response, tokens);
        self.session.model = own;
    }

    /// Inherited usage belongs to the parent, and a repeat of the last says nothing new.
    pub fn usage(&mut self, response: &str, tokens: Tokens) {
        let digest = Digest::of(response).and_tokens(tokens).finish();
        if !self.inherited && tokens != Tokens::default() && digest != self.session.last_usage {
            self.session.last_usage = digest;
            self.event(Body::Usage(Usage { response: response.to_owned(), tokens }));
        }
    }

    fn in_full(&self, text: impl FnOnce() -> String) -> String {
        match self.session.detail {
            Detail::Full => text(),
            Detail::Conversation => String::new(),
        }
    }

    fn response(&mut self, body: Body) {
        let Session { summary: Summary { models, .. }, model, .. } = self.session;
        if let Some(model) = model
            && !self.inherited
            && models.len() < MOST_MODELS
            && !models.contains(model)
        {
            models.push(model.clone());
        }
        self.turn(body);
    }

    fn turn(&mut self, body: Body) {
        self.summary().last_turn = self.summary().last_turn.max(self.time);
        self.event(body);
    }

    fn event(&mut self, body: Body) {
        self.event_with(body, Vec::new());
    }

    fn event_with(&mut self, body: Body, answers: Vec<Answer>) {
        let (model, branch) = (self.session.model.clone(), self.session.summary.branch.clone());
        (self.emit)(Event {
            line: self.line,
            time: self.time,
            model,
            branch,
            inherited: self.inherited,
            delegated: self.delegated,
            body,
            answers,
        });
    }
}

/// How much text is decoded. The events, the summary and the digests are otherwise the same.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Detail {
    #[default]
    Full,
    /// Requests, assistant prose, tool calls and the output of commits. Other events have empty text.
    Conversation,
}
