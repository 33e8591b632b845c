//! Turns a stream into the document that OpenCode's import takes.
//!
//! The client's JSON is copied as it is. A strict parser would refuse a whole message for one broken character.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::io::{self, BufRead};
use std::path::Path;

use serde_json::{Map, Value, json};

use super::inventory;
use super::row::{Head, survives_import};
use super::tables::{self, Form, Holds, Table};
use crate::transcript::json::{Index, Json};

struct Row {
    head: Head,
    text: Vec<u8>,
}

/// The rows that a session has or has lost at the end of its stream, in the form that was used last.
pub(super) struct Session {
    pub form: Form,
    own: Row,
    /// In order.
    messages: Vec<Row>,
    /// By message, in order.
    parts: HashMap<String, Vec<Row>>,
    has_todos: bool,
    /// By hash.
    media: BTreeMap<String, Row>,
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

#[derive(Default)]
struct Replayed {
    /// By table and key, those that are there or lost.
    rows: HashMap<&'static str, BTreeMap<String, Row>>,
    undone_parts: Vec<Row>,
    /// When each form last gained a message. A migration leaves the older rows behind.
    newest: BTreeMap<Form, i64>,
    has_lost_any: bool,
}

impl Replayed {
    fn add(&mut self, head: Head, text: Option<&[u8]>) {
        let Some(table) = tables::named(&head.table) else { return };
        let Some(text) = text else { return self.remove(table, head) };
        let mut row = Row { head, text: text.to_vec() };
        let rows = self.rows.entry(table.name).or_default();
        if table.holds == Holds::Messages {
            let created = row.with(|row| row.get("data").get("time").get("created").integer());
            row.head.created = created.unwrap_or(row.head.created);
            let newest = self.newest.entry(table.form).or_default();
            *newest = row.head.created.max(*newest);
        } else if table.holds == Holds::Session {
            self.newest.entry(table.form).or_default();
            // A session that was made anew under the old id has neither its title nor its parent.
            if rows
                .get(&row.head.key)
                .is_some_and(|first| (1..row.head.created).contains(&first.head.created))
            {
                return;
            }
        }
        rows.insert(row.head.key.clone(), row);
    }

    fn remove(&mut self, table: &'static Table, head: Head) {
        if head.missing.is_none() {
            let undone = self.rows.entry(table.name).or_default().remove(&head.key);
            return self.undone_parts.extend(undone.filter(|_| table.holds == Holds::Parts));
        }
        self.has_lost_any = true;
        // What the move into the database lost is only among the files.
        let files = Form::Files.table(table.holds).filter(|_| table.form == Form::Version1);
        if let Some(row) = files.and_then(|files| self.rows.get_mut(files.name)?.remove(&head.key)) {
            self.rows.entry(table.name).or_default().entry(head.key).or_insert(row);
        }
    }

    fn take(&mut self, form: Form, holds: Holds) -> BTreeMap<String, Row> {
        form.table(holds).and_then(|table| self.rows.remove(table.name)).unwrap_or_default()
    }
}

fn by_message(mut parts: Vec<Row>) -> HashMap<String, Vec<Row>> {
    parts.sort_by_cached_key(|it| it.with(|row| row.get("ordinal").integer()));
    let mut by_message: HashMap<String, Vec<Row>> = HashMap::new();
    for part in parts {
        let message = part.with(|row| row.get("message_id").or(row.get("data").get("messageID")).text());
        by_message.entry(message).or_default().push(part);
    }
    by_message
}

impl Session {
    pub(super) fn read(stream: &mut dyn BufRead) -> io::Result<Session> {
        let mut replayed = Replayed::default();
        inventory::replay(stream, |head, text| replayed.add(head, text))?;
        let no_session = || io::Error::other("its archived rows hold no session");
        let latest = replayed.newest.iter().max_by_key(|&(form, time)| (time, form));
        let (&form, _) = latest.ok_or_else(no_session)?;
        let mut messages: Vec<Row> = replayed.take(form, Holds::Messages).into_values().collect();
        messages.sort_by_cached_key(|it| (it.with(|row| row.get("seq").integer()), it.head.created));
        // A session that was made anew counts from the start again.
        if replayed.has_lost_any {
            messages.sort_by_key(|message| message.head.created);
        }
        // An undo takes a message along with its last part, so these were lost, although their lines do not say so.
        let mut parts = by_message(std::mem::take(&mut replayed.undone_parts));
        parts.retain(|_, _| form != Form::Version2);
        parts.extend(by_message(replayed.take(form, Holds::Parts).into_values().collect()));
        Ok(Session {
            form,
            own: replayed.take(form, Holds::Session).into_values().next().ok_or_else(no_session)?,
            messages,
            parts,
            has_todos: !replayed.take(form, Holds::Todos).is_empty(),
            media: replayed.take(form, Holds::Media),
        })
    }

    pub(super) fn folder(&self) -> String {
        self.own.with(|row| row.get("directory").or(row.get("data").get("directory")).text())
    }

    /// The keys of the rows that the client has after an import.
    pub(super) fn keys(&self) -> HashSet<String> {
        let messages = self.messages.iter().filter(|message| !self.is_dropped(message));
        let parts = messages.clone().filter_map(|message| self.parts.get(&message.head.key)).flatten();
        // Version 2 puts the parts into their message.
        let parts = parts.take_while(|_| self.form != Form::Version2);
        messages.chain(parts).map(|row| row.head.key.clone()).collect()
    }

    fn is_dropped(&self, message: &Row) -> bool {
        self.form == Form::Version2 && !(message.head.done && survives_import(self.form, &message.text))
    }

    /// What the archive has and an import does not bring back.
    pub(super) fn losses(&self) -> Vec<&'static str> {
        let losses = [
            (self.has_todos, "its to-do list"),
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
            return self.with_media(message.data_with(&members, &content));
        }
        let info = message.data_with(&json!({ "id": id, "sessionID": session }), b"");
        let owned = |part: &Row| json!({ "id": part.head.key, "messageID": id, "sessionID": session });
        let parts = list(parts.iter().map(|part| part.data_with(&owned(part), b"")));
        [b"{\"info\":", &info[..], b",\"parts\":", &parts[..], b"}"].concat()
    }

    /// Puts back the images that version 2 keeps apart, as its own export does.
    fn with_media(&self, mut message: Vec<u8>) -> Vec<u8> {
        let mut replacements = Vec::new();
        self.find_media(Index::default().object(&message).unwrap_or_default(), &mut replacements);
        for (range, member) in replacements.into_iter().rev() {
            message.splice(range, member.into_bytes());
        }
        message
    }

    /// Each replacement is of a whole member, from the start of its key.
    fn find_media(&self, value: Json, replacements: &mut Vec<(std::ops::Range<usize>, String)>) {
        for member in value.members() {
            let cited = member.escaped().strip_prefix(b"media:").and_then(|hash| str::from_utf8(hash).ok());
            let key = member.key();
            match cited.and_then(|hash| self.media.get(hash)) {
                Some(media) if matches!(&*key, "uri" | "data") => {
                    let data = media.with(|row| row.get("data").text());
                    // A tool's file has an address, and a prompt's has its data.
                    let inline = match value.kind() {
                        "file" => {
                            json!({ "uri": format!("data:{};base64,{data}", value.get("mime").text()) })
                        }
                        _ => json!({ "data": data }),
                    };
                    let inline = inline.to_string();
                    // Rows are stored without white space.
                    let start = member.range().start.saturating_sub(key.len() + r#""":"#.len());
                    replacements.push((start..member.range().end, inline[1..inline.len() - 1].to_owned()));
                }
                _ => self.find_media(member, replacements),
            }
        }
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
