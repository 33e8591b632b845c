//! Puts a session of an older release back as current ones resume it.
//!
//! They look only for `<id>/events.jsonl`, and call a file corrupt that has a document copied into an event.

use std::collections::HashSet;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};

use super::paths::{EVENTS, id_of_document, id_of_flat, transcript_of};
use super::timeline::{IMPORT, is_document};
use crate::transcript::indented::next_piece;
use crate::transcript::json::{Index, Json, compact};
use crate::{Found, LONGEST_LINE, Renewal, open_regular};

pub(super) struct AsEvents;

impl Renewal for AsEvents {
    fn path(&self, archived: &Path) -> PathBuf {
        let name = archived.file_name().and_then(|name| name.to_str()).unwrap_or_default();
        match id_of_flat(name).or_else(|| id_of_document(name)) {
            Some(session) if !archived.ends_with(EVENTS) => transcript_of(session),
            _ => archived.to_owned(),
        }
    }

    fn is_outmoded(&self, transcript: &Found) -> bool {
        let Ok(file) = open_regular(&transcript.path) else { return false };
        let second = BufReader::new(file.take(LONGEST_LINE as u64)).split(b'\n').map_while(Result::ok).nth(1);
        let is_import = |line: Vec<u8>| Index::default().object(&line).is_ok_and(|it| it.kind() == IMPORT);
        !transcript.relative.ends_with(EVENTS) || second.is_some_and(is_import)
    }

    fn renew(&self, archived: &mut dyn BufRead, output: &mut dyn Write) -> io::Result<String> {
        let mut events =
            Events { output, last_id: None, session: None, start_time: None, calls: HashSet::new() };
        let (mut index, mut line) = (Index::default(), Vec::new());
        let mut is_first = true;
        while (&mut *archived).take(LONGEST_LINE as u64).read_until(b'\n', &mut line)? > 0 {
            let text = line.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&line).trim_ascii();
            match index.object(text) {
                Ok(record) if record.kind() == IMPORT => events.import(record)?,
                Ok(record) if is_first && is_document(record) => events.piece(record)?,
                Err(_) if is_first && text == b"{" => {
                    while let Some(piece) = next_piece(archived)? {
                        events.piece(Index::default().object(&piece.record).unwrap_or_default())?;
                    }
                }
                _ => events.output.write_all(&line)?,
            }
            is_first &= text.is_empty();
            line.clear();
        }
        let remark = "Its older JSON document was rewritten as events, or Copilot CLI would not resume it.";
        Ok(if events.last_id.is_some() { remark.to_owned() } else { String::new() })
    }
}

/// Writes the events for a document. Its strings here are JSON.
struct Events<'a> {
    output: &'a mut dyn Write,
    last_id: Option<String>,
    session: Option<String>,
    start_time: Option<String>,
    calls: HashSet<String>,
}

fn json_or(value: Json, fallback: &str) -> String {
    let mut text = Vec::new();
    compact(value.raw(), &mut text);
    if value.exists() { String::from_utf8_lossy(&text).into_owned() } else { fallback.to_owned() }
}

fn string(value: Json) -> String {
    json_or(value, r#""""#)
}

impl Events<'_> {
    /// The event's own id goes to a last one, since the next event names it as its parent.
    fn import(&mut self, event: Json) -> io::Result<()> {
        self.last_id = Some(json_or(event.get("parentId"), "null"));
        self.piece(event.get("data").get("legacySession"))?;
        let data = r#"{"infoType":"session","message":"The turns above are from an older release."}"#;
        self.write_as(string(event.get("id")), "session.info", &self.time_of(event), data)
    }

    /// The whole document, or a member or an entry of it.
    fn piece(&mut self, piece: Json) -> io::Result<()> {
        if !is_document(piece) {
            return self.entry(piece);
        }
        if piece.get("sessionId").is_string() {
            self.session = Some(string(piece.get("sessionId")));
        }
        if piece.get("startTime").is_string() {
            self.start_time = Some(string(piece.get("startTime")));
        }
        if let (None, Some(session), Some(time)) = (&self.last_id, &self.session, self.start_time.clone()) {
            let data = format!(
                r#"{{"sessionId":{session},"version":1,"producer":"copilot-agent","copilotVersion":"unknown","startTime":{time}}}"#
            );
            self.write("session.start", &time, &data)?;
        }
        piece.get("timeline").items().try_for_each(|entry| self.entry(entry))
    }

    fn entry(&mut self, entry: Json) -> io::Result<()> {
        let (time, text) = (self.time_of(entry), string(entry.get("text")));
        match entry.kind() {
            "user" => self.write("user.message", &time, &format!(r#"{{"content":{text}}}"#)),
            "copilot" => self.reply(&time, &text, ""),
            "tool_call_requested" => self.call(entry, &time),
            "tool_call_completed" => {
                self.call(entry, &time)?;
                let (call, log) = (string(entry.get("callId")), string(entry.get("result").get("log")));
                let outcome = match entry.get("result").kind() {
                    "success" => format!(r#""success":true,"result":{{"content":{log}}}"#),
                    _ => format!(r#""success":false,"error":{{"message":{log}}}"#),
                };
                self.write("tool.execution_complete", &time, &format!(r#"{{"toolCallId":{call},{outcome}}}"#))
            }
            _ => Ok(()),
        }
    }

    fn call(&mut self, entry: Json, time: &str) -> io::Result<()> {
        let (call, name) = (string(entry.get("callId")), string(entry.get("name")));
        let arguments = json_or(entry.get("arguments"), "{}");
        let request = format!(r#"{{"toolCallId":{call},"name":{name},"arguments":{arguments}}}"#);
        if self.calls.insert(call) { self.reply(time, r#""""#, &request) } else { Ok(()) }
    }

    fn reply(&mut self, time: &str, text: &str, request: &str) -> io::Result<()> {
        let id = self.id_for(text);
        let data = format!(r#"{{"messageId":{id},"content":{text},"toolRequests":[{request}]}}"#);
        self.write("assistant.message", time, &data)
    }

    fn time_of(&self, entry: Json) -> String {
        json_or(entry.get("timestamp"), self.start_time.as_deref().unwrap_or("null"))
    }

    /// A UUID that is the same in every restore, so that two machines write the same file.
    fn id_for(&self, data: &str) -> String {
        let hash = Sha256::new().chain_update(self.last_id.as_deref().unwrap_or_default()).chain_update(data);
        let hex = hex::encode(hash.finalize());
        format!(r#""{}-{}-4{}-8{}-{}""#, &hex[..8], &hex[8..12], &hex[12..15], &hex[15..18], &hex[18..30])
    }

    fn write(&mut self, kind: &str, time: &str, data: &str) -> io::Result<()> {
        self.write_as(self.id_for(data), kind, time, data)
    }

    fn write_as(&mut self, id: String, kind: &str, time: &str, data: &str) -> io::Result<()> {
        let parent = self.last_id.replace(id.clone()).unwrap_or_else(|| "null".to_owned());
        let event =
            format!(r#""type":"{kind}","data":{data},"id":{id},"timestamp":{time},"parentId":{parent}"#);
        writeln!(self.output, "{{{event}}}")
    }
}
