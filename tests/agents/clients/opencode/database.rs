//! The tables of OpenCode 1 and 2.

use std::fs;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rusqlite::{Connection, OptionalExtension, Params, params};
use serde_json::{Value, json};

use super::{Rows, id_of};

const SESSION_COLUMNS: &str = "id PRIMARY KEY, project_id, parent_id, slug, directory, title, version, revert, time_created, time_updated";
const VERSION_1: &str = "
    CREATE TABLE message(id PRIMARY KEY, session_id, time_created, time_updated, data);
    CREATE TABLE part(id PRIMARY KEY, message_id, session_id, time_created, time_updated, data);";
const VERSION_2: &str = "
    CREATE TABLE session_message(id PRIMARY KEY, session_id, type, seq, time_created, time_updated, data);
    CREATE TABLE blob(hash PRIMARY KEY, mime, data);";

pub struct Database {
    connection: Connection,
    is_version_2: bool,
    sessions: &'static str,
}

/// A row's `data` lacks what its columns hold.
fn data_of(row: &Value, columns: &[&str]) -> String {
    let mut members = row.as_object().unwrap().clone();
    members.retain(|name, _| !columns.contains(&name.as_str()));
    Value::from(members).to_string()
}

impl Database {
    pub fn open(path: &Path, is_version_2: bool) -> Database {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let is_new = !path.exists();
        let connection = Connection::open(path).unwrap();
        connection.execute_batch("PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL").unwrap();
        let (sessions, others) =
            if is_version_2 { ("session_v2", VERSION_2) } else { ("session", VERSION_1) };
        if is_new {
            connection
                .execute_batch(&format!("CREATE TABLE {sessions}({SESSION_COLUMNS}); {others}"))
                .unwrap();
        }
        Database { connection, is_version_2, sessions }
    }

    fn run(&self, sql: &str, values: impl Params) {
        self.connection.execute(sql, values).unwrap();
    }

    /// The rows of a query that gives JSON.
    fn select(&self, sql: &str, key: &str) -> Vec<Value> {
        let mut query = self.connection.prepare(sql).unwrap();
        let texts = query.query_map([key], |row| row.get::<_, String>(0)).unwrap();
        texts.map(|text| serde_json::from_str(&text.unwrap()).unwrap()).collect()
    }

    pub fn add_blob(&self, hash: &str, image: &[u8]) {
        self.run("INSERT INTO blob VALUES (?, 'image/png', ?)", params![hash, image]);
    }

    /// The image that a message holds or cites.
    pub fn image(&self, data: &str) -> Option<Vec<u8>> {
        let Some(hash) = data.strip_prefix("media:") else { return STANDARD.decode(data).ok() };
        let found =
            self.connection.query_row("SELECT data FROM blob WHERE hash = ?", [hash], |row| row.get(0));
        found.optional().unwrap()
    }
}

impl Rows for Database {
    fn session(&self, id: &str) -> Option<Value> {
        let sql = format!(
            "SELECT json_object('id', id, 'projectID', project_id, 'parentID', parent_id, 'slug', slug,
                                'directory', directory, 'title', title, 'version', version, 'revert', json(revert),
                                'time', json_object('created', time_created, 'updated', time_updated))
             FROM {} WHERE id = ?",
            self.sessions
        );
        self.select(&sql, id).pop()
    }

    fn put_session(&self, info: &Value) {
        let sql = format!(
            "INSERT OR REPLACE INTO {} VALUES (?1 ->> 'id', ?1 ->> 'projectID', ?1 ->> 'parentID', ?1 ->> 'slug',
                 ?1 ->> 'directory', ?1 ->> 'title', ?1 ->> 'version', ?1 ->> 'revert',
                 ?1 ->> '$.time.created', ?1 ->> '$.time.updated')",
            self.sessions
        );
        self.run(&sql, [info.to_string()]);
    }

    fn remove_session(&self, id: &str) {
        let children = format!("SELECT json_quote(id) FROM {} WHERE parent_id = ?", self.sessions);
        self.select(&children, id).iter().for_each(|child| self.remove_session(child.as_str().unwrap()));
        self.messages(id).iter().for_each(|message| self.remove_message(id, id_of(message)));
        self.run(&format!("DELETE FROM {} WHERE id = ?", self.sessions), [id]);
    }

    fn messages(&self, session: &str) -> Vec<Value> {
        if self.is_version_2 {
            let sql = "SELECT json_set(data, '$.id', id, '$.type', type) FROM session_message
                       WHERE session_id = ? ORDER BY seq";
            return self.select(sql, session).into_iter().map(|info| json!({"info": info})).collect();
        }
        let messages =
            "SELECT json_set(data, '$.id', id) FROM message WHERE session_id = ? ORDER BY time_created, id";
        let parts = "SELECT json_set(data, '$.id', id) FROM part WHERE message_id = ? ORDER BY id";
        let with_parts =
            |info: Value| json!({"parts": self.select(parts, info["id"].as_str().unwrap()), "info": info});
        self.select(messages, session).into_iter().map(with_parts).collect()
    }

    fn add_message(&self, session: &str, message: &Value) {
        let (id, info) = (id_of(message), &message["info"]);
        let time = info["time"]["created"].as_i64().unwrap();
        if self.is_version_2 {
            let sql = "INSERT INTO session_message SELECT ?1, ?2, ?3, coalesce(max(seq), 0) + 1, ?4, ?4, ?5
                       FROM session_message WHERE session_id = ?2";
            let kind = info["type"].as_str().unwrap();
            return self.run(sql, params![id, session, kind, time, data_of(info, &["id", "type"])]);
        }
        let columns = ["id", "sessionID", "messageID"];
        let sql = "INSERT OR IGNORE INTO message VALUES (?1, ?2, ?3, ?3, ?4)";
        self.run(sql, params![id, session, time, data_of(info, &columns)]);
        for part in message["parts"].as_array().unwrap() {
            let sql = "INSERT OR IGNORE INTO part VALUES (?1, ?2, ?3, ?4, ?4, ?5)";
            self.run(sql, params![part["id"].as_str().unwrap(), id, session, time, data_of(part, &columns)]);
        }
    }

    fn remove_message(&self, _session: &str, id: &str) {
        if self.is_version_2 {
            self.run("DELETE FROM session_message WHERE id = ?", [id]);
            let uncited = "DELETE FROM blob WHERE NOT EXISTS (SELECT 1 FROM session_message m WHERE instr(m.data, hash))";
            self.run(uncited, []);
        } else {
            self.remove_parts(id);
            self.run("DELETE FROM message WHERE id = ?", [id]);
        }
    }

    fn remove_parts(&self, message: &str) {
        self.run("DELETE FROM part WHERE message_id = ?", [message]);
    }
}
