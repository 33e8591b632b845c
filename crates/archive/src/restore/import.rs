//! Restores the sessions that a client keeps in a database. Only the client writes to that.

use std::collections::{BTreeSet, HashMap};
use std::io::BufRead;
use std::path::{Path, PathBuf};

use xscript_agents::{Importer, PutBack, Relation, Returned, Root, STREAMS};
use xscript_catalog::Content;
use xscript_store::Unpacker;

use super::destination::{Folder, Unsynced};
use super::select::{Group, Item};
use super::write::failure;
use super::{Action, Refusal, Restore, RestoredFile, RestoredSession};
use crate::streams::is_stream;
use crate::{Archive, Error, Everything, Scope, Silent};

/// Where a document goes that the person has to import.
const DOCUMENTS: &str = "restored";
/// More than subagents are ever nested, and the end of a line of parents that loops.
const MOST_PARENTS: usize = 64;

/// Within the root.
fn document_path(item: &Item) -> PathBuf {
    Path::new(DOCUMENTS).join(item.path.with_extension("json").file_name().unwrap_or_default())
}

fn write_document(root: &Root, item: &Item, document: &[u8]) -> Result<RestoredFile, Error> {
    let (unsynced, path) = (Unsynced::default(), document_path(item));
    let base = if root.path.is_file() { root.path.parent().unwrap_or(&root.path) } else { &root.path };
    let folder = Folder::create(base, Path::new(DOCUMENTS), &unsynced)?;
    let mut draft = folder.begin(path.file_name().unwrap_or_default())?;
    draft.write(document)?;
    draft.seal(None)?;
    draft.publish(true)?;
    unsynced.sync()?;
    Ok(RestoredFile { path: base.join(path), bytes: document.len() as u64, lost: 0, action: Action::Created })
}

impl Archive {
    fn parents_of(&self, group: &Group) -> Result<usize, Error> {
        let Some(mut key) = group.session.clone() else { return Ok(0) };
        for depth in 0..MOST_PARENTS {
            let parent = self.index()?.session(&key)?.and_then(|session| session.parent);
            match parent.filter(|parent| parent.relation == Relation::Subagent) {
                Some(parent) => key.id = parent.id,
                None => return Ok(depth),
            }
        }
        Ok(MOST_PARENTS)
    }

    /// Has the client import each stream that is restored in place. A copy gets the document beside the stream.
    pub(super) fn import_streams(
        &self,
        request: &Restore,
        groups: &[Group],
        restored: &mut [RestoredSession],
    ) -> Result<(), Error> {
        let mut work = Vec::new();
        for (group, restored) in groups.iter().zip(restored).filter(|(_, restored)| !restored.refused) {
            if let Some(item) = group.items.first().filter(|item| is_stream(&item.path)) {
                work.push((self.parents_of(group)?, group, item, restored));
            }
        }
        work.sort_by_key(|(parents, ..)| *parents);
        let mut importers: HashMap<Root, Box<dyn Importer>> = HashMap::new();
        let mut unpacker = Unpacker::new(&self.store);
        for (_, group, item, restored) in work {
            let (root, info) = (restored.root.clone(), &item.version.info);
            let Some(database) = root.agent.layout().database() else { continue };
            let mut stream = Content::new(&self.catalog, &mut unpacker, info.id, 0..info.size).salvaging();
            let result = if restored.in_place {
                if !importers.contains_key(&root) {
                    self.archive_streams_first(request, &root)?;
                }
                let program = request.programs.get(&root.agent).map(PathBuf::as_path);
                let importer =
                    importers.entry(root.clone()).or_insert_with(|| database.importer(&root.path, program));
                put_back(&mut **importer, &mut stream, request, group, item, restored)
            } else if request.dry_run {
                continue;
            } else {
                let document =
                    database.document(&mut stream).map_err(|cause| Error::reading(&item.path, cause));
                document.and_then(|document| write_document(&root, item, &document))
            };
            let file = match result {
                Err(error) if error.needs_rebuild() => return Err(error),
                Err(error) => {
                    let cause = if let Error::Source { cause, .. } = &error {
                        cause.to_string()
                    } else {
                        error.to_string()
                    };
                    RestoredFile {
                        path: root.path.join(&item.path),
                        bytes: 0,
                        lost: 0,
                        action: failure(cause),
                    }
                }
                Ok(file) => RestoredFile { lost: stream.lost(), ..file },
            };
            restored.refused |= matches!(file.action, Action::Refused(_));
            restored.files.insert(0, file);
        }
        Ok(())
    }

    /// What `--force` replaces is archived before.
    fn archive_streams_first(&self, request: &Restore, root: &Root) -> Result<(), Error> {
        if !request.force || request.dry_run {
            return Ok(());
        }
        let scope = Scope::Paths(BTreeSet::from([root.path.join(STREAMS)]));
        match self.reconcile(&scope, &mut Everything, &Silent)?.captured.problems.pop() {
            Some(problem) => Err(Error::reading(problem.path, problem.cause)),
            None => Ok(()),
        }
    }
}

fn put_back(
    importer: &mut dyn Importer,
    stream: &mut dyn BufRead,
    request: &Restore,
    group: &Group,
    item: &Item,
    restored: &mut RestoredSession,
) -> Result<RestoredFile, Error> {
    let info = &item.version.info;
    let Restore { force, dry_run, .. } = *request;
    let session =
        PutBack { id: &info.file.session, stream, moved_to: request.folder_for(group), force, dry_run };
    let title = restored.root.agent.description().title;
    let action = match importer.put_back(session).map_err(|cause| Error::reading(&item.path, cause))? {
        Returned::There => Action::Identical,
        Returned::Differs => Action::Refused(Refusal::Differs),
        Returned::Imported { replaced, lost } => {
            let lost = if lost.is_empty() {
                String::new()
            } else {
                format!(" Its import leaves out {}.", lost.join(", "))
            };
            restored
                .remarks
                .extend((!dry_run).then(|| format!("{title} imported it, and has every message.{lost}")));
            if replaced { Action::Replaced } else { Action::Created }
        }
        Returned::ByHand { document, advice } => {
            restored.next_step = Some(advice);
            if !dry_run {
                return write_document(&restored.root, item, &document);
            }
            let path = restored.root.path.join(document_path(item));
            return Ok(RestoredFile { path, bytes: document.len() as u64, lost: 0, action: Action::Created });
        }
    };
    restored.transcript = Some(item.path.clone());
    Ok(RestoredFile { path: restored.root.path.join(&item.path), bytes: info.size, lost: 0, action })
}
