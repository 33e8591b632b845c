//! Any sequence of changes and commands agrees with a simple model, for every version.

use std::fs;
use std::path::PathBuf;

use fastrand::Rng;
use xscript_agents::Agent;
use xscript_archive::{Compaction, Doomed, Silent};
use xscript_index::SessionKey;

use crate::harness::records::{id, noise};
use crate::harness::{Home, append};
use crate::stored::{delete_catalog, open, versions};

#[derive(Default)]
struct Model {
    id: String,
    project: u32,
    source: Option<Vec<u8>>,
    versions: Vec<Vec<u8>>,
    is_forgotten: bool,
}

impl Model {
    fn path(&self, home: &Home) -> PathBuf {
        home.path.join(format!(".claude/projects/-p{}/{}.jsonl", self.project, self.id))
    }

    fn change(&mut self, home: &Home, random: &mut Rng) {
        let path = self.path(home);
        // Small enough that no edit can hide behind an append.
        let fresh = noise(random.u64(..), random.usize(8..3000)).into_bytes();
        match (self.source.as_mut(), random.u8(..9)) {
            (Some(source), 0..4) => {
                append(&path, &fresh);
                source.extend(fresh);
            }
            (Some(source), 4) => {
                source.truncate(random.usize(1..=source.len()));
                home.write(path, source);
            }
            (Some(_), 5) => {
                self.project += 1;
                fs::create_dir_all(self.path(home).parent().unwrap()).unwrap();
                fs::rename(path, self.path(home)).unwrap();
            }
            (Some(_), 6) => {
                fs::remove_file(path).unwrap();
                self.source = None;
            }
            (_, 7) if !self.versions.is_empty() => {
                home.write(
                    path,
                    self.source.insert(self.versions[random.usize(..self.versions.len())].clone()),
                );
            }
            _ => _ = home.write(path, self.source.insert(fresh)),
        }
    }

    /// A file continues the longest version that it starts with, or else begins a new one.
    fn sync(&mut self) {
        let Some(source) = self.source.clone().filter(|_| !self.is_forgotten) else { return };
        let starts = self.versions.iter_mut().filter(|version| source.starts_with(version));
        match starts.max_by_key(|version| version.len()) {
            Some(version) => *version = source,
            None => self.versions.push(source),
        }
    }
}

fn run(seed: u64) {
    let (home, mut random) = (Home::new(), Rng::with_seed(seed));
    let mut models: Vec<_> = (1..=3).map(|number| Model { id: id(number), ..Model::default() }).collect();
    let mut archive = open(&home);
    for step in 0..120 {
        let model = &mut models[random.usize(..3)];
        match random.u8(..60) {
            0..32 => {
                model.change(&home, &mut random);
                continue;
            }
            32..52 => {
                xscript_archive::sync(&archive, &Silent).unwrap();
                models.iter_mut().for_each(Model::sync);
            }
            52..56 => _ = xscript_archive::compact(&archive, Compaction::Full, &Silent).unwrap(),
            56 | 57 => archive = xscript_archive::reindex(archive.settings().clone(), &Silent).unwrap().0,
            58 => {
                drop(archive);
                delete_catalog(&home);
                archive = open(&home);
            }
            _ => {
                let sessions = vec![SessionKey { agent: Agent::Claude, id: model.id.clone() }];
                let doomed = Doomed { sessions, files: Vec::new() };
                let plan = xscript_archive::plan_forgetting(&archive, &doomed, &Silent).unwrap();
                xscript_archive::forget(&archive, &plan, &Silent).unwrap();
                (model.versions, model.is_forgotten) = (Vec::new(), true);
            }
        }
        for model in &models {
            assert!(
                versions(&archive, &model.id) == model.versions,
                "seed {seed}, step {step}, {}",
                model.id
            );
        }
    }
    home.ok(&["verify"]);
    for model in models.iter().filter(|model| !model.versions.is_empty()) {
        assert!(home.versions(&model.id) == model.versions, "seed {seed}, {}", model.id);
    }
}

#[test]
fn the_archive_agrees_with_the_model() {
    (0..8).for_each(run);
}
