//! Stands in for the `opencode` that `restore` runs: a script that starts this test binary at [`main`].

use std::env;
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::database::Database;
use super::{DATABASE, Rows};
use crate::harness::Home;

pub fn install(home: &Home, version: &str) {
    let binary = env::current_exe().unwrap();
    let binary = shlex::try_quote(binary.to_str().unwrap()).unwrap();
    let (_, module) = module_path!().split_once("::").unwrap();
    let script = format!(
        r#"#!/bin/sh
if [ "$1" = --version ]; then echo {version}; exit; fi
STAND_IN_VERSION={version} STAND_IN_ARGUMENTS=$(printf '%s\n' "$@") \
    exec {binary} --exact {module}::main --ignored --nocapture >/dev/null
"#
    );
    fs::set_permissions(home.write("bin/opencode", script), Permissions::from_mode(0o755)).unwrap();
}

fn database_path() -> PathBuf {
    let variable = |name| env::var_os(name).map(PathBuf::from);
    let data = variable("XDG_DATA_HOME").unwrap_or_else(|| variable("HOME").unwrap().join(".local/share"));
    variable("OPENCODE_DB").unwrap_or(data.join("opencode").join(DATABASE))
}

/// The session goes to the folder that the import is run in.
fn read_document(path: &str) -> (Value, Vec<Value>) {
    let mut document: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    document["info"]["directory"] = json!(env::current_dir().unwrap());
    (document["info"].take(), document["messages"].as_array().unwrap().clone())
}

/// It adds the rows that are missing, and leaves the others.
fn import_1(database: &Database, path: &str) {
    let (info, messages) = read_document(path);
    let id = info["id"].as_str().unwrap();
    let mut row = database.session(id).unwrap_or(info.clone());
    row["directory"] = info["directory"].clone();
    database.put_session(&row);
    messages.iter().for_each(|message| database.add_message(id, message));
}

/// It does nothing, and succeeds, if the session exists.
fn import_2(database: &Database, path: &str) {
    let (info, messages) = read_document(path);
    let id = info["id"].as_str().unwrap();
    assert!(info["location"].is_object(), "this is not a document of version 2");
    if database.session(id).is_some() {
        return;
    }
    if let Some(parent) = info["parentID"].as_str() {
        assert!(database.session(parent).is_some(), "its parent is missing");
    }
    database.put_session(&info);
    messages.iter().for_each(|message| database.add_message(id, &json!({"info": message})));
}

#[test]
#[ignore = "no test, but where the stand-in for `opencode` starts"]
fn main() {
    let is_version_2 = env::var("STAND_IN_VERSION").unwrap().starts_with('2');
    let arguments = env::var("STAND_IN_ARGUMENTS").unwrap();
    let database = Database::open(&database_path(), is_version_2);
    match (is_version_2, &arguments.lines().collect::<Vec<_>>()[..]) {
        (false, ["import", path]) => import_1(&database, path),
        (true, ["session", "import", "--standalone", path]) => import_2(&database, path),
        (false, ["session", "delete", id]) | (true, ["session", "delete", "--standalone", id]) => {
            database.remove_session(id)
        }
        _ => panic!("OpenCode has no such command: {arguments}"),
    }
}
