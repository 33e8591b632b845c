//! The files in the state folder that hold one value for each archive, or for each configuration.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::config::{self, RecordedPath};

pub struct Remembered {
    pub file: PathBuf,
    key: String,
}

impl Remembered {
    pub fn new(home: &Path, file_name: &str, subject: &Path) -> Remembered {
        let key = RecordedPath(subject.to_owned()).into();
        Remembered { file: config::state_folder(home).join(file_name), key }
    }

    pub fn get<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let mut all: BTreeMap<String, T> = config::read(&self.file)?.unwrap_or_default();
        Ok(all.remove(&self.key))
    }

    /// `None` removes the value. A file that cannot be read is written anew.
    pub fn set<T: DeserializeOwned + Serialize + PartialEq>(
        &self,
        command: &str,
        value: Option<T>,
    ) -> Result<()> {
        let mut all: BTreeMap<String, T> = config::read(&self.file).ok().flatten().unwrap_or_default();
        if all.remove(&self.key) == value {
            return Ok(());
        }
        all.extend(value.map(|value| (self.key.clone(), value)));
        config::write(&self.file, command, &all)
    }
}
