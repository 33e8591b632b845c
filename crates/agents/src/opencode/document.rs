//! Turns a stream into the document that OpenCode's import takes.
//!
//! The client's JSON is copied as it is. A strict parser would refuse a whole message for one broken character.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, BufRead};
use std::path::Path;

use serde_json::{Map, Value, json};

use super::tables::{self, Form, Holds};
use crate::ledger::{self, Head};
use crate::transcript::json::{Index, Json};

struct Row {
    head: Head,
    text: Vec<u8>,
}

/// The rows that a session has at the end of its stream, in the form that was used last.
pub(super) struct Session {
    pub form: Form,
    own: Row,
    /// In order.
    messages: Vec<Row>,
    /// By message, in order.
    parts: HashMap<String, Vec<Row>>,
    has_todos: bool,
    has_media: bool,
}

impl Row {
    fn with<T: Default>(&self, read: impl FnOnce(Json) -> T) -> T {
        Index::default().object(&self.text).map(read).unwrap_or_default()
    }

    /// Its `data`, with members that the client keeps in columns. Of two with one name, the client takes the last.
    fn data_with(&self, members: &Value, raw_member: &[u8]) -> Vec<u8> {
        let inside =
            |object: &[u8]| object.get(1..object.len().saturating_sub(1)).unwrap_or_default().to_vec();
        let data =
            self.with(|row| Some(row.get("data")).filter(|data| data.is_object()).map(|it| inside(it.raw())));
        let mut pieces =
            vec![data.unwrap_or_default(), inside(members.to_string().as_bytes()), raw_member.to_vec()];
        pieces.retain(|piece| !piece.is_empty());
        [b"{", &pieces.join(&b',')[..], b"}"].concat()
    }
}

fn list(items: impl Iterator<Item = Vec<u8>>) -> Vec<u8> {
    [b"[", &items.collect::<Vec<_>>().join(&b',')[..], b"]"].concat()
}

impl Session {
    pub(super) fn read(stream: &mut dyn BufRead) -> io::Result<Session> {
        let mut by_table: HashMap<String, BTreeMap<String, Row>> = HashMap::new();
        // When each form last gained a message. A migration leaves the older rows behind.
        let mut newest: BTreeMap<Form, i64> = BTreeMap::new();
        ledger::replay(stream, |head, text| {
            let Some(table) = tables::named(&head.table) else { return };
            let rows = by_table.entry(head.table.clone()).or_default();
            let Some(text) = text else { return drop(rows.remove(&head.key)) };
            let mut row = Row { head, text: text.to_vec() };
            if table.holds == Holds::Messages {
                let created = row.with(|row| row.get("data").get("time").get("created").integer());
                row.head.created = created.unwrap_or(row.head.created);
                newest
                    .entry(table.form)
                    .and_modify(|it| *it = row.head.created.max(*it))
                    .or_insert(row.head.created);
            } else if table.holds == Holds::Session {
                newest.entry(table.form).or_insert(0);
            }
            rows.insert(row.head.key.clone(), row);
        })?;
        let no_session = || io::Error::other("its archived rows hold no session");
        let (&form, _) = newest.iter().max_by_key(|&(form, time)| (time, form)).ok_or_else(no_session)?;
        let mut take = |holds| -> Vec<Row> {
            let rows = form.table(holds).and_then(|table| by_table.remove(table.name));
            rows.unwrap_or_default().into_values().collect()
        };
        let mut messages = take(Holds::Messages);
        messages.sort_by_cached_key(|it| (it.with(|row| row.get("seq").integer()), it.head.created));
        let mut all_parts = take(Holds::Parts);
        all_parts.sort_by_cached_key(|it| it.with(|row| row.get("ordinal").integer()));
        let mut parts: HashMap<String, Vec<Row>> = HashMap::new();
        for part in all_parts {
            let message = part.with(|row| row.get("message_id").or(row.get("data").get("messageID")).text());
            parts.entry(message).or_default().push(part);
        }
        Ok(Session {
            form,
            own: take(Holds::Session).pop().ok_or_else(no_session)?,
            messages,
            parts,
            has_todos: !take(Holds::Todos).is_empty(),
            has_media: !take(Holds::Media).is_empty(),
        })
    }

    pub(super) fn folder(&self) -> String {
        self.own.with(|row| row.get("directory").or(row.get("data").get("directory")).text())
    }

    /// Those that an import keeps.
    pub(super) fn message_ids(&self) -> impl Iterator<Item = &str> {
        let kept = self.messages.iter().filter(|message| !self.is_dropped(message));
        kept.map(|message| &*message.head.key)
    }

    fn is_dropped(&self, message: &Row) -> bool {
        let is_unfinished =
            |row: Json| row.kind() == "assistant" && !row.get("data").get("time").get("completed").exists();
        self.form == Form::Version2 && (!message.head.done || message.with(is_unfinished))
    }

    /// What the archive has and an import does not bring back.
    pub(super) fn losses(&self) -> Vec<&'static str> {
        let losses = [
            (self.has_todos, "its to-do list"),
            (self.has_media, "its images"),
            (
                self.own.with(|row| row.get("fork_session_id").exists()),
                "the link to the session it was forked from",
            ),
            (self.messages.iter().any(|message| self.is_dropped(message)), "an unfinished reply"),
            (self.form == Form::Version2, "the time of its last change"),
        ];
        losses.into_iter().filter(|(is_lost, _)| *is_lost).map(|(_, what)| what).collect()
    }

    pub(super) fn document(&self, moved_to: Option<&Path>) -> Vec<u8> {
        let folder = moved_to.map_or_else(|| self.folder(), |folder| folder.to_string_lossy().into_owned());
        let info = match self.form {
            Form::Files => self.own.data_with(&json!({ "directory": folder }), b""),
            _ => self.info(&folder).to_string().into_bytes(),
        };
        let messages = list(self.messages.iter().map(|message| self.message(message)));
        [b"{\"info\":", &info[..], b",\"messages\":", &messages[..], b"}\n"].concat()
    }

    fn message(&self, message: &Row) -> Vec<u8> {
        let (id, session) = (&message.head.key, &self.own.head.key);
        let parts = self.parts.get(id).map_or(&[][..], Vec::as_slice);
        if self.form == Form::Version2 {
            let members = json!({ "id": id, "type": message.with(|row| row.kind().to_owned()) });
            let content = list(parts.iter().map(|part| part.data_with(&json!({}), b"")));
            let content =
                if parts.is_empty() { Vec::new() } else { [b"\"content\":", &content[..]].concat() };
            return message.data_with(&members, &content);
        }
        let info = message.data_with(&json!({ "id": id, "sessionID": session }), b"");
        let owned = |part: &Row| json!({ "id": part.head.key, "messageID": id, "sessionID": session });
        let parts = list(parts.iter().map(|part| part.data_with(&owned(part), b"")));
        [b"{\"info\":", &info[..], b",\"parts\":", &parts[..], b"}"].concat()
    }

    fn info(&self, folder: &str) -> Value {
        let row: Value = serde_json::from_slice(&self.own.text).unwrap_or_default();
        let parsed =
            |column: &str| row[column].as_str().and_then(|it| serde_json::from_str::<Value>(it).ok());
        let number =
            |column: &str| Some(&row[column]).filter(|it| it.is_number()).cloned().unwrap_or(0.into());
        let mut info = json!({
            "id": row["id"],
            "projectID": row["project_id"],
            "parentID": row["parent_id"],
            "title": row["title"],
            "agent": row["agent"],
            "model": parsed("model"),
            "metadata": parsed("metadata"),
            "cost": number("cost"),
            "tokens": {
                "input": number("tokens_input"),
                "output": number("tokens_output"),
                "reasoning": number("tokens_reasoning"),
                "cache": { "read": number("tokens_cache_read"), "write": number("tokens_cache_write") },
            },
            "time": without_nulls(json!({
                "created": row["time_created"],
                "updated": row["time_updated"],
                "archived": row["time_archived"],
            })),
        });
        if self.form == Form::Version2 {
            info["location"] = json!({ "directory": folder });
            info["permissions"] = parsed("permission").into();
        } else {
            info["directory"] = folder.into();
            ["slug", "version"].iter().for_each(|name| info[name] = row[name].clone());
            ["permission", "revert"].iter().for_each(|name| info[name] = parsed(name).into());
        }
        without_nulls(info)
    }
}

/// The client takes a missing member, and refuses a null.
fn without_nulls(object: Value) -> Value {
    let Value::Object(members) = object else { return object };
    members.into_iter().filter(|(_, value)| !value.is_null()).collect::<Map<_, _>>().into()
}
