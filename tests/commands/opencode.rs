//! OpenCode. `tests/system/opencode.py` has what needs its import.

use std::fs;
use std::path::PathBuf;

use rusqlite::{Connection, params};
use serde_json::{Value, json};

use crate::harness::{Home, wait_until};

const ROOT: &str = ".local/share/opencode";
const START: i64 = 1_772_355_600_000;
const SESSION_COLUMNS: &str =
    "id PRIMARY KEY, project_id, parent_id, slug, directory, title, version, share_url,
                               time_created, time_updated";

fn path(home: &Home) -> PathBuf {
    home.path.join(ROOT).join("opencode.db")
}

pub struct Database(Connection);

impl Database {
    pub fn new(home: &Home) -> Database {
        fs::create_dir_all(home.path.join(ROOT)).unwrap();
        let connection = Connection::open(path(home)).unwrap();
        let schema = format!(
            "PRAGMA journal_mode = WAL;
             CREATE TABLE session({SESSION_COLUMNS});
             CREATE TABLE message(id PRIMARY KEY, session_id, time_created, time_updated, data);
             CREATE TABLE part(id PRIMARY KEY, message_id, session_id, time_created, time_updated, data);
             CREATE TABLE event_sequence(aggregate_id PRIMARY KEY, seq);
             CREATE TABLE credential(value); INSERT INTO credential VALUES ('PELICAN');"
        );
        connection.execute_batch(&schema).unwrap();
        Database(connection)
    }

    fn run(&self, sql: &str) {
        self.0.execute_batch(sql).unwrap();
    }

    pub fn session(&self, id: &str, folder: &str) {
        let sql = "INSERT INTO session VALUES (?1, 'p', NULL, 's', ?2, 'A title', '1.0', 'PELICAN', ?3, ?3)";
        self.0.execute(sql, params![id, folder, START]).unwrap();
        self.0.execute("INSERT INTO event_sequence VALUES (?, 1)", [id]).unwrap();
    }

    fn message(&self, session: &str, number: i64, data: Value, text: &str) {
        self.message_with(session, number, data, json!({"type": "text", "text": text}));
    }

    pub fn message_with(&self, session: &str, number: i64, mut data: Value, part: Value) {
        let (id, time) = (format!("msg_{session}_{number}"), START + number);
        data["time"] = json!({"created": time, "completed": time});
        let sql = "INSERT INTO message VALUES (?1, ?2, ?3, ?3, ?4)";
        self.0.execute(sql, params![id, session, time, data.to_string()]).unwrap();
        let sql = "INSERT INTO part VALUES ('prt_' || ?1, ?1, ?2, ?3, ?3, ?4)";
        self.0.execute(sql, params![id, session, time, part.to_string()]).unwrap();
    }

    pub fn exchange(&self, session: &str, number: i64, prompt: &str) {
        self.message(session, 2 * number, json!({"role": "user"}), prompt);
        self.message(session, 2 * number + 1, json!({"role": "assistant", "tokens": {"input": 5}}), "Done.");
    }

    fn delete(&self, session: &str) {
        self.run(&format!(
            "DELETE FROM session WHERE id = '{session}'; DELETE FROM message WHERE session_id = '{session}';
             DELETE FROM part WHERE session_id = '{session}'"
        ));
    }
}

fn archived() -> (Home, Database) {
    let home = Home::new();
    let database = Database::new(&home);
    database.session("ses_a", "/work/shop");
    database.exchange("ses_a", 0, "Add VAT.");
    home.ok(&["sync"]);
    (home, database)
}

#[test]
fn a_stream_only_grows_keeps_undone_turns_and_counts_each_row_once() {
    let (home, database) = archived();
    let first = home.cat("ses_a", None).unwrap();
    database.exchange("ses_a", 1, "Call the table herons.");
    home.ok(&["sync"]);
    database.run(
        "DELETE FROM message WHERE id > 'msg_ses_a_1'; DELETE FROM part WHERE message_id > 'msg_ses_a_1';
         UPDATE part SET time_updated = time_updated + 9; UPDATE message SET time_updated = time_updated + 9",
    );
    database.exchange("ses_a", 2, "Call it coupons.");
    home.ok(&["sync"]);
    let expected = ["Add VAT.", "Call the table herons. (abandoned)", "Call it coupons."];
    assert_eq!(home.said("ses_a", &["human"]), expected);
    assert!(home.cat("ses_a", None).unwrap().starts_with(&first));
    assert_eq!((home.versions("ses_a").len(), &home.listed("ses_a")["state"]), (1, &json!("present")));
    home.ok(&["sync"]).says("Nothing new");
    home.ok(&["reindex"]);
    home.ok(&["sync"]).says("Nothing new");
    assert_eq!(home.json(&["stats"])["total"]["tokens"]["input"], 15);
}

#[test]
fn no_key_reaches_the_archive_and_the_database_is_not_written_to() {
    let (home, database) = archived();
    let error = json!({"data": {"message": "Refused.", "responseHeaders": {"set-cookie": "PELICAN"},
                                "metadata": {"url": "https://api.example.com/?key=PELICAN"}}});
    database.message("ses_a", 2, json!({"role": "assistant", "error": error}), "");
    database.run(r#"INSERT INTO message VALUES ('msg_cut', 'ses_a', 9, 9, '{"error":{"responseHeaders":{"a":"PELICAN')"#);
    drop(database);
    home.write(format!("{ROOT}/auth.json"), "PELICAN");
    let before = fs::read(path(&home)).unwrap();
    home.ok(&["sync"]);
    assert!(home.archive_holds("Refused.") && !home.archive_holds("PELICAN"));
    assert_eq!(fs::read(path(&home)).unwrap(), before);
}

#[test]
fn the_daemon_follows_a_row_that_changes_in_place() {
    let (home, database) = archived();
    let _daemon = home.daemon(&[]);
    let now = jiff::Timestamp::now().as_millisecond();
    let write = |text: &str, time: Value| {
        let data = json!({"type": "text", "text": text, "time": time}).to_string();
        let sql = "INSERT OR REPLACE INTO part VALUES ('prt_z', 'msg_ses_a_1', 'ses_a', ?1, ?1, ?2)";
        database.0.execute(sql, params![now, data]).unwrap();
        wait_until("the row is archived", || {
            crate::harness::contains(&home.cat("ses_a", None).unwrap(), text)
        });
    };
    write("Half", json!({"start": now}));
    write("Half a rep", json!({"start": now}));
    write("Half a reply.", json!({"start": now, "end": now}));
    wait_until("it is read once", || home.said("ses_a", &["assistant"]) == ["Done.", "Half a reply."]);
    database.delete("ses_a");
    wait_until("it counts as pruned", || home.json(&["search", "VAT", "--pruned"]) != json!([]));
}

#[test]
fn a_database_that_cannot_be_read_is_a_problem_and_prunes_nothing() {
    let (home, database) = archived();
    let assert_problem = |cause: &str| {
        home.run(&["sync"]).says(cause);
        assert!(home.problem("unreadable")["examples"][0].as_str().unwrap().contains(cause));
        assert_eq!(home.listed("ses_a")["state"], "present");
    };
    database.run("PRAGMA journal_mode = DELETE; BEGIN EXCLUSIVE");
    assert_problem("locked");
    database.run("COMMIT; ALTER TABLE session RENAME TO conversations");
    assert_problem("upgrade xscriptd");
    drop(database);
    fs::write(path(&home), [7; 4096]).unwrap();
    assert_problem("corrupt");
}

#[test]
fn a_database_that_was_made_anew_is_a_problem_with_a_fix() {
    let (home, database) = archived();
    database.session("ses_b", "/work/shop");
    home.ok(&["sync"]);
    database.delete("ses_b");
    assert_eq!(home.problem("database_replaced"), Value::Null);
    drop(database);
    fs::rename(path(&home), home.path.join("old.db")).unwrap();
    let _database = Database::new(&home);
    home.ok(&["sync"]);
    assert_eq!(home.problem("database_replaced")["fix"], "xscriptd restore --pruned --agent opencode");
}

#[test]
fn an_empty_session_under_the_old_id_undoes_nothing_and_the_document_is_written() {
    let (home, database) = archived();
    database.delete("ses_a");
    database.run("DELETE FROM event_sequence");
    database.session("ses_a", "/work/shop");
    home.ok(&["sync"]);
    assert_eq!(home.listed("ses_a")["state"], "shrunk");
    home.run(&["restore", "ses_a"])
        .expect(3)
        .says("opencode import ~/.local/share/opencode/restored/ses_a.json");
    let document = fs::read(home.path.join(ROOT).join("restored/ses_a.json")).unwrap();
    let document: Value = serde_json::from_slice(&document).unwrap();
    assert_eq!(document["info"]["directory"], "/work/shop");
    assert_eq!(document["messages"][0]["parts"][0]["text"], "Add VAT.");
}

#[test]
fn an_import_that_succeeds_and_does_nothing_is_found_out() {
    let home = Home::new();
    let database = Database::new(&home);
    database.session("ses_a", home.path.to_str().unwrap());
    database.exchange("ses_a", 0, "Add VAT.");
    home.ok(&["sync"]);
    database.delete("ses_a");
    let client = home.write("bin/opencode", "#!/bin/sh\necho 1.19.5\n");
    fs::set_permissions(client, std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
    home.run(&["restore", "ses_a"]).expect(1).says("reported success");
}

#[test]
fn a_session_that_is_migrated_stays_one_and_its_stale_rows_do_not_keep_it_present() {
    let (home, database) = archived();
    database.run(&format!(
        r#"CREATE TABLE session_v2({SESSION_COLUMNS}); INSERT INTO session_v2 SELECT * FROM session;
           CREATE TABLE session_message(id PRIMARY KEY, session_id, type, seq, time_created, time_updated, data);
           INSERT INTO session_message VALUES ('msg_ses_a_0', 'ses_a', 'user', 1, 1, 1, '{{"text":"Add VAT."}}'),
               ('msg_new', 'ses_a', 'user', 2, {START} + 9, 9, '{{"text":"Thanks."}}')"#
    ));
    home.ok(&["sync"]);
    assert_eq!(home.said("ses_a", &["human"]), ["Add VAT.", "Thanks."]);
    database.run("DELETE FROM session_v2; DELETE FROM session_message; DELETE FROM event_sequence");
    assert_eq!(home.listed("ses_a")["state"], "pruned");
    home.ok(&["sync"]);
    assert_eq!((home.versions("ses_a").len(), &home.listed("ses_a")["state"]), (1, &json!("pruned")));
    home.run(&["restore", "ses_a"]).expect(3).says("opencode session import");
}

#[test]
fn the_oldest_files_are_read_and_count_as_pruned_once_there_is_a_database() {
    let home = Home::new();
    let write = |name: &str, data: Value| {
        home.write(format!("{ROOT}/storage/{name}.json"), serde_json::to_string_pretty(&data).unwrap());
    };
    write("session/p/ses_o", json!({"id": "ses_o", "directory": "/work/shop", "time": {"created": START}}));
    write("message/ses_o/msg_1", json!({"role": "user", "time": {"created": START}}));
    write("part/msg_1/prt_1", json!({"messageID": "msg_1", "type": "text", "text": "Add VAT."}));
    home.ok(&["sync"]);
    assert_eq!(
        (home.said("ses_o", &["human"]), &home.listed("ses_o")["state"]),
        (vec!["Add VAT.".into()], &json!("present"))
    );
    let _database = Database::new(&home);
    home.ok(&["sync"]);
    assert_eq!(home.listed("ses_o")["state"], "pruned");
}

#[test]
fn the_output_of_a_command_is_kept_only_if_a_session_names_it() {
    let (home, database) = archived();
    let output = home.write(format!("{ROOT}/shell/p/sh_1.out"), "HERON");
    home.write(format!("{ROOT}/shell/p/sh_2.out"), "EGRET");
    let state = json!({"status": "completed", "output": output, "metadata": {"truncated": true}});
    let part = json!({"type": "tool", "tool": "bash", "callID": "c", "state": state}).to_string();
    database.0.execute("INSERT INTO part VALUES ('prt_t', 'msg_ses_a_1', 'ses_a', 1, 1, ?)", [part]).unwrap();
    home.ok(&["sync"]);
    assert!(home.archive_holds("HERON") && !home.archive_holds("EGRET"));
    let other = Home::new();
    let imported = other.ok(&["import", home.path.to_str().unwrap()]);
    assert!(!imported.stdout.contains("forgotten"), "{imported:?}");
    assert!(other.archive_holds("HERON") && !other.archive_holds("EGRET"));
}

#[test]
fn a_backup_and_a_copy_are_imported_once() {
    let (home, _database) = archived();
    home.ok(&["import", path(&home).to_str().unwrap()]);
    assert_eq!(home.versions("ses_a").len(), 1);
    let copy = home.path.join("copy");
    home.ok(&["restore", "--all", "--to", copy.to_str().unwrap()]);
    assert!(copy.join(ROOT).join("restored/ses_a.json").exists());
    for backup in [copy, home.path.join(ROOT)] {
        let other = Home::new();
        other.ok(&["import", backup.to_str().unwrap()]);
        assert_eq!(other.cat("ses_a", None), home.cat("ses_a", None));
    }
}

#[test]
fn a_pulled_session_goes_on_in_a_version_of_its_own() {
    let (home, _database) = archived();
    let (remote, identity) = (home.path.join("remote"), home.path.join("identity"));
    let add = ["remote", "add", "disk", remote.to_str().unwrap(), "--identity", identity.to_str().unwrap()];
    home.ok(&add);
    home.ok(&["push"]);
    let other = Home::new();
    other.configure("machine = 'other'");
    other.ok(&add);
    other.ok(&["pull"]);
    assert_eq!(other.listed("ses_a")["state"], "elsewhere");
    let database = Database::new(&other);
    database.session("ses_a", "/work/shop");
    database.exchange("ses_a", 0, "Add VAT.");
    database.exchange("ses_a", 1, "Thanks.");
    other.ok(&["sync"]);
    assert_eq!(other.said("ses_a", &["human"]), ["Add VAT.", "Thanks."]);
    assert_eq!(other.json(&["versions", "ses_a"])[1]["cause"], "continued");
}
