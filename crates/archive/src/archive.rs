//! Opening an archive, and getting a usable catalog whatever state it was left in.

use std::cell::OnceCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use tempfile::TempDir;
use xscript_catalog::Catalog;
use xscript_index::Index;
use xscript_store::{Context, Duty, Lock, Reserve, Store};

use crate::catch_up::{catch_up, fill_anew, refresh_objects};
use crate::damage::known_damage;
use crate::gate::Gate;
use crate::inventories::Inventories;
use crate::streams::Settled;
use crate::{Error, Monitor, Settings, Verdict};

/// One thread's handle on an archive. Each job is a function that borrows it.
pub struct Archive {
    pub(crate) settings: Arc<Settings>,
    pub(crate) store: Store,
    pub(crate) catalog: Catalog,
    /// Opened when it is first needed, so that capture goes on without it.
    pub(crate) index: OnceCell<Index>,
    pub(crate) has_discarded_index: bool,
    pub(crate) gate: Arc<Gate>,
    pub(crate) settled: Arc<Settled>,
    pub(crate) inventories: Arc<Inventories>,
    pub(crate) copies: Option<Arc<dyn Copies>>,
    /// For an archive that cannot be written to: holds its catalog, and a store that lends locks and space.
    stand_in: Option<Arc<(TempDir, Store)>>,
}

pub trait Copies: Send + Sync {
    /// Stores again what they have of the damaged versions. A copy that is out of reach is no error.
    fn mend(&self, archive: &Archive, monitor: &dyn Monitor);
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Trust {
    IfSound,
    Never,
}

fn open_catalog(folder: &Path, store: &Store, trust: Trust) -> Result<Catalog, Error> {
    let lock = store.lock_commits()?;
    store.sweep_temporaries(&lock)?;
    let open = || -> Result<Catalog, Error> {
        let catalog = Catalog::open(folder, &lock)?;
        catch_up(store, &catalog, &lock)?;
        catalog.write(|writer| {
            refresh_objects(store, writer)?;
            if writer.epoch()?.is_none() {
                writer.begin_epoch()?;
            }
            if !writer.has_roles()? {
                writer.assign_roles()?;
            }
            Ok::<_, Error>(())
        })?;
        Ok(catalog)
    };
    if trust == Trust::IfSound {
        match open() {
            Err(error) if error.needs_rebuild() => {
                tracing::warn!("building the catalog again: it is corrupt")
            }
            opened => return opened,
        }
    }
    Catalog::delete(folder, &lock)?;
    open()
}

impl Archive {
    /// Opens the archive, making it if there is none, and finishes what a crash interrupted.
    pub fn create(settings: Arc<Settings>) -> Result<Archive, Error> {
        Archive::with_catalog(settings, Trust::IfSound)
    }

    pub(crate) fn with_catalog(settings: Arc<Settings>, trust: Trust) -> Result<Archive, Error> {
        let store = Store::create(&settings.archive)?.with_reserve(settings.reserve);
        let catalog = open_catalog(&settings.archive, &store, trust)?;
        let mut archive = Archive::of(settings, store, catalog);
        // Readers need the file from the start. If it cannot be made, indexing will say why.
        if !Index::exists_in(&archive.settings.archive) {
            _ = archive.index();
            archive.index.take();
        }
        Ok(archive)
    }

    fn of(settings: Arc<Settings>, store: Store, catalog: Catalog) -> Archive {
        let gate = Arc::new(Gate::new(&settings));
        Archive {
            settings,
            store,
            catalog,
            index: OnceCell::new(),
            gate,
            settled: Arc::default(),
            inventories: Arc::default(),
            has_discarded_index: false,
            copies: None,
            stand_in: None,
        }
    }

    /// The same archive, which turns to `copies` for damage that it cannot mend by itself.
    #[must_use]
    pub fn with_copies(self, copies: Arc<dyn Copies>) -> Archive {
        Archive { copies: Some(copies), ..self }
    }

    /// Opens an archive that exists. On a read-only or full disk, only its store is used, and nothing can be
    /// added to it.
    pub fn open(settings: Arc<Settings>) -> Result<Archive, Error> {
        let store = Store::open(&settings.archive)?;
        if store.room()?.is_exhausted()
            && let Ok(archive) = Archive::read_only(settings.clone(), store.clone())
        {
            return Ok(archive);
        }
        match Archive::create(settings.clone()) {
            Err(Error::Store(error)) if error.is_read_only() => Archive::read_only(settings, store),
            Err(error) if error.is_no_room() => Archive::read_only(settings, store),
            // Every commit will fail in the same way, but the catalog is enough to restore from.
            Err(error) if error.is_unreadable() => Archive::as_found(settings, store).map_err(|_| error),
            opened => opened,
        }
    }

    fn as_found(settings: Arc<Settings>, store: Store) -> Result<Archive, Error> {
        Catalog::open_read_only(&settings.archive)?;
        let catalog = Catalog::open(&settings.archive, &store.lock_commits()?)?;
        let store = store.with_reserve(settings.reserve);
        Ok(Archive::of(settings, store, catalog))
    }

    fn read_only(settings: Arc<Settings>, store: Store) -> Result<Archive, Error> {
        let folder =
            TempDir::with_prefix("xscriptd-").cannot("create a temporary catalog for", &settings.archive)?;
        let lender = Store::create(folder.path())?;
        let lock = lender.lock_commits()?;
        let catalog = Catalog::open(folder.path(), &lock)?;
        catalog.write(|writer| {
            fill_anew(&store, writer, |visit| store.journal().read(None, visit))?;
            let end = lender.journal().recover(&lock, None, &mut |_| Ok::<_, Error>(()))?;
            Ok::<_, Error>(writer.set_position(end)?)
        })?;
        Ok(Archive { stand_in: Some(Arc::new((folder, lender))), ..Archive::of(settings, store, catalog) })
    }

    /// Another handle on the same archive, for another thread.
    pub fn open_again(&self) -> Result<Archive, Error> {
        Ok(Archive {
            has_discarded_index: false,
            settings: self.settings.clone(),
            store: self.store.clone(),
            catalog: self.catalog.connect_again()?,
            index: OnceCell::new(),
            gate: self.gate.clone(),
            settled: self.settled.clone(),
            inventories: self.inventories.clone(),
            copies: self.copies.clone(),
            stand_in: self.stand_in.clone(),
        })
    }

    /// Another handle, which leaves only this much of the disk free.
    pub(crate) fn with_reserve(&self, bytes: u64) -> Result<Archive, Error> {
        Ok(Archive { store: self.store.with_reserve(Reserve::Bytes(bytes)), ..self.open_again()? })
    }

    /// Runs `operation`. If the catalog or the index turns out corrupt or deleted, builds it again and starts over.
    pub fn recovering<T>(
        &mut self,
        mut operation: impl FnMut(&Archive) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let mut rebuilt = Vec::new();
        loop {
            let attached = self.catalog.database().expect_attached().map_err(Error::from);
            match attached.and_then(|()| operation(self)) {
                Err(Error::Catalog(xscript_catalog::Error::NeedsRebuild { path, .. }))
                    if self.is_writable() && !rebuilt.contains(&path) =>
                {
                    self.rebuild(&path)?;
                    rebuilt.push(path);
                }
                result => return result,
            }
        }
    }

    /// Replaces the catalog or the index at `path`, which was found corrupt, unless another process has done so.
    pub fn rebuild(&mut self, path: &Path) -> Result<(), Error> {
        if Index::is_at(path) {
            return self.rebuild_index();
        }
        let trust = if self.catalog.database().is_detached() { Trust::IfSound } else { Trust::Never };
        let rebuilt = Archive::with_catalog(self.settings.clone(), trust)?;
        *self = Archive { copies: self.copies.take(), ..rebuilt };
        Ok(())
    }

    /// Its index, which is made if there is none. It may be behind: [`crate::index_all`] brings it up to date.
    pub fn index(&self) -> Result<&Index, Error> {
        if let Some(index) = self.index.get() {
            return Ok(index);
        }
        let index = Index::open_current(&self.catalog_folder()).map_or_else(|| self.create_index(), Ok)?;
        Ok(self.index.get_or_init(|| index))
    }

    fn create_index(&self) -> Result<Index, Error> {
        let folder = self.catalog_folder();
        let lock = self.take_duty(Duty::Index)?;
        match Index::open(&folder, &lock) {
            Err(xscript_index::Error::NeedsRebuild { path, .. }) if Index::is_at(&path) => {
                tracing::warn!("building the index again: it is corrupt");
                Index::delete(&folder, &lock)?;
                Ok(Index::open(&folder, &lock)?)
            }
            opened => Ok(opened?),
        }
    }

    fn rebuild_index(&mut self) -> Result<(), Error> {
        let lock = self.take_duty(Duty::Index)?;
        let is_replaced = self.index.take().is_some_and(|index| index.database().is_detached());
        if !is_replaced {
            Index::delete(&self.catalog_folder(), &lock)?;
            self.has_discarded_index = true;
        }
        Ok(())
    }

    /// Empties the WALs and the caches, at the end of a command or before the daemon idles.
    pub fn settle(&self) -> Result<(), Error> {
        let catalog = self.catalog.database();
        if catalog.has_wal() && self.is_writable() {
            let _lock = self.store.lock_commits()?;
            catalog.truncate_wal()?;
        }
        catalog.release_memory();
        if let Some(index) = self.index.get() {
            if index.database().has_wal() {
                index.database().truncate_wal()?;
            }
            index.database().release_memory();
            index.catalog().database().release_memory();
        }
        Ok(())
    }

    pub fn settings(&self) -> &Arc<Settings> {
        &self.settings
    }

    pub fn store(&self) -> &Store {
        &self.store
    }

    pub fn catalog(&self) -> &Catalog {
        &self.catalog
    }

    pub fn known_damage(&self) -> Result<Verdict, Error> {
        known_damage(&self.store, &self.catalog)
    }

    /// The folder that holds the catalog and the index: the archive's own, unless that cannot be written to.
    pub fn catalog_folder(&self) -> PathBuf {
        self.stand_in.as_ref().map_or(self.settings.archive.clone(), |stand_in| stand_in.0.path().to_owned())
    }

    /// False on a read-only or full disk.
    pub fn is_writable(&self) -> bool {
        self.stand_in.is_none()
    }

    /// Where locks and scratch files come from.
    pub(crate) fn workspace(&self) -> &Store {
        self.stand_in.as_ref().map_or(&self.store, |stand_in| &stand_in.1)
    }

    pub(crate) fn take_duty(&self, duty: Duty) -> Result<Lock, Error> {
        Ok(self.workspace().lock(duty)?)
    }
}
