//! The folder in which early versions of OpenCode kept a file for each row.

use std::fs;
use std::path::PathBuf;

use serde_json::{Value, json};

use super::{Rows, id_of};
use crate::clients::disk;
use crate::harness::tree;

pub struct Storage(pub PathBuf);

impl Storage {
    fn read(&self, folder: &str) -> Vec<Value> {
        tree(&self.0.join(folder)).values().map(|bytes| serde_json::from_slice(bytes).unwrap()).collect()
    }

    fn write(&self, folder: &str, row: &Value) {
        let name = format!("{}.json", row["id"].as_str().unwrap());
        let mut members = row.as_object().unwrap().clone();
        members.retain(|_, value| !value.is_null());
        disk::write(self.0.join(folder).join(name), format!("{:#}", Value::from(members)));
    }
}

impl Rows for Storage {
    fn session(&self, id: &str) -> Option<Value> {
        self.read("session").into_iter().find(|info| info["id"] == id)
    }

    fn put_session(&self, info: &Value) {
        self.write("session/global", info);
    }

    fn remove_session(&self, id: &str) {
        for child in self.read("session").iter().filter(|info| info["parentID"] == id) {
            self.remove_session(child["id"].as_str().unwrap());
        }
        self.messages(id).iter().for_each(|message| self.remove_message(id, id_of(message)));
        fs::remove_file(self.0.join(format!("session/global/{id}.json"))).unwrap();
    }

    fn messages(&self, session: &str) -> Vec<Value> {
        let with_parts = |info: Value| json!({"parts": self.read(&format!("part/{}", info["id"].as_str().unwrap())), "info": info});
        self.read(&format!("message/{session}")).into_iter().map(with_parts).collect()
    }

    fn add_message(&self, session: &str, message: &Value) {
        self.write(&format!("message/{session}"), &message["info"]);
        for part in message["parts"].as_array().unwrap() {
            self.write(&format!("part/{}", id_of(message)), part);
        }
    }

    fn remove_message(&self, session: &str, id: &str) {
        self.remove_parts(id);
        fs::remove_file(self.0.join(format!("message/{session}/{id}.json"))).unwrap();
    }

    fn remove_parts(&self, message: &str) {
        _ = fs::remove_dir_all(self.0.join("part").join(message));
    }
}
