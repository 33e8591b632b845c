//! Brings this machine's folder up to date: tombstones, then what it lacks, then the removal of what it no
//! longer needs.

mod cold;
mod collect;
mod scope;
mod send;
mod uploader;

use jiff::Timestamp;
use xscript_archive::{Archive, Monitor, Task};
use xscript_store::{Hash, Store};

use self::collect::Collected;
use self::scope::Scope;
use self::uploader::Uploader;
use crate::courier::Courier;
use crate::layout::{MACHINES, pack_path};
use crate::mirror::Mirror;
use crate::visit::{Purpose, Thoroughness, Visit};
use crate::{Error, Holder, Mark, Origin, Remote, machine};

#[derive(Debug, Default)]
pub struct Pushed {
    pub versions: u64,
    /// The versions of which something is damaged here, and was not sent.
    pub unreadable: u64,
    /// The encrypted bytes sent.
    pub bytes: u64,
    pub removed: u64,
    /// What was wrong with this machine's folder, and no longer is.
    pub mended: Vec<String>,
    pub problems: Vec<String>,
    /// The other folders that hold something forgotten here.
    pub holders: Vec<Holder>,
    /// How many sessions that are here another machine has forgotten. Those are not sent.
    pub forgotten_elsewhere: usize,
}

impl Visit {
    fn read_back(&mut self, cache: &Store, monitor: &dyn Monitor) -> Result<(), Error> {
        monitor.begin(
            Task::Verifying,
            self.mirrors.iter().flat_map(|mirror| mirror.contents.packs.values()).sum(),
        );
        for mirror in &mut self.mirrors {
            let mut courier = Courier::new(&self.connection, cache);
            for pack in mirror.catalog.objects()? {
                for hash in mirror.catalog.members(pack.id)? {
                    courier.read(mirror, pack.id, hash)?;
                }
                monitor.advance(pack.bytes);
            }
            courier.report(mirror)?;
        }
        Ok(())
    }
}

/// Removes what the folder no longer needs, and lists in `damage` what it finds. Returns the pack in cold storage that
/// holds up an erasure, if there is one.
fn tidy(
    uploader: &mut Uploader<'_>,
    others: &[Mirror],
    sent: &send::Sent,
    damage: &mut Vec<String>,
) -> Result<Option<Hash>, Error> {
    let knows_all = sent.unreadable == 0
        && uploader.local.archive.known_damage()?.is_sound()
        && collect::is_covered(uploader.mirror, uploader.local.archive)?;
    loop {
        match collect::packs(uploader, knows_all)? {
            Collected::Done => return collect::finish(uploader, knows_all).map(|()| None),
            // Finishing would record the erasure as done.
            Collected::HeldUpBy(pack) => return Ok(Some(pack)),
            // A damaged pack that turns up as it is merged leaves chunks to be sent again.
            Collected::MetDamage => {
                *damage = uploader.mirror.damage().collect();
                send::versions(uploader, others, &Scope::Everything)?;
            }
        }
    }
}

impl Remote {
    /// Sends what the remote lacks. It holds no lock of the archive, so capture and upkeep go on.
    pub fn push(
        &self,
        archive: &Archive,
        origin: Origin,
        thoroughness: Thoroughness,
        monitor: &dyn Monitor,
    ) -> Result<Pushed, Error> {
        let (cache, _lock) = self.claim_cache(archive.settings())?;
        let started = Timestamp::now();
        let mark = Mark::of(archive.store(), archive.catalog())?;
        let update = |may_go_on| self.update_folder(archive, &cache, thoroughness, may_go_on, monitor);
        let pushed = match update(true) {
            // It may be a mirror that is corrupt, and only a push that compares everything checks those.
            Err(Error::Archive(error)) if error.needs_rebuild() => update(false),
            pushed => pushed,
        };
        let mut standing = self.standing(&archive.settings().archive);
        let trouble = match &pushed {
            Ok(pushed) => {
                standing.pushed = Some(started);
                standing.mark = mark;
                standing.holders.clone_from(&pushed.holders);
                standing.forgotten_elsewhere = pushed.forgotten_elsewhere;
                pushed.problems.first().cloned()
            }
            Err(error) => Some(error.to_string()),
        };
        match trouble {
            Some(cause) => standing.note_failure(origin, started, cause),
            None => standing.note_success(origin),
        }
        let noted = standing.write(&cache);
        pushed.and_then(|pushed| noted.map(|()| pushed))
    }

    fn update_folder(
        &self,
        archive: &Archive,
        cache: &Store,
        thoroughness: Thoroughness,
        may_go_on: bool,
        monitor: &dyn Monitor,
    ) -> Result<Pushed, Error> {
        let name = machine::folder_name(archive.store())?;
        let reads_back = thoroughness == Thoroughness::ReadBack;
        let mut visit = self.visit(cache, Purpose::Push(&name, thoroughness))?;
        if reads_back {
            visit.read_back(cache, monitor)?;
        }
        let Visit { connection, mut mirrors } = visit;
        let mut own = mirrors
            .extract_if(.., |mirror| mirror.folder == name)
            .next()
            .ok_or_else(|| Error::Absent(name.clone()))?;
        // Taken first, so that what is captured during the push counts as changed at the next.
        let end = archive.catalog().position()?;
        let scope = if may_go_on { Scope::of(archive, end, &own, &mirrors) } else { Scope::Everything };
        if let Scope::Everything = scope {
            for mirror in mirrors.iter_mut().chain([&mut own]) {
                mirror.check(cache, &connection)?;
            }
            own.progress.baseline = None;
            own.save_progress()?;
        }
        if !connection.has_format {
            connection.write_format()?;
        }
        ["journal", "packs"]
            .iter()
            .try_for_each(|kind| connection.bucket.sweep(&format!("{MACHINES}/{name}/{kind}")))?;

        let mut uploader = Uploader::new(&connection, cache, &mut own, archive, monitor);
        send::tombstones(&mut uploader, archive)?;
        uploader.mirror.erase_forgotten()?;
        let sent = send::versions(&mut uploader, &mirrors, &scope)?;
        let mut found: Vec<String> = uploader.mirror.damage().collect();
        let held_up_by = match scope {
            Scope::Changed(_) => None,
            Scope::Everything => tidy(&mut uploader, &mirrors, &sent, &mut found)?,
        };

        let mut pushed = Pushed {
            versions: sent.versions,
            unreadable: sent.unreadable,
            forgotten_elsewhere: sent.forgotten_elsewhere.len(),
            bytes: uploader.sent_bytes,
            removed: uploader.removed,
            ..Pushed::default()
        };
        if let Some(pack) = held_up_by {
            let cold = Error::Cold(format!("{}/{}", self.location, pack_path(&name, pack)));
            pushed.problems.push(format!("what was forgotten is not erased yet: {cold}"));
        }
        if sent.unreadable > 0 {
            pushed.problems.push(format!(
                "{} of the archive's versions cannot be read whole; run `xscriptd verify --repair`",
                sent.unreadable
            ));
        }
        if own.journal_damage.is_empty() && own.catalog.damaged_versions()?.is_empty() {
            pushed.mended = found;
        } else {
            if found.is_empty() {
                found.push(format!("something in {MACHINES}/{name} is damaged"));
            }
            pushed.problems.extend(found.iter().map(|fault| format!("{fault}, and the archive cannot replace it; run `xscriptd pull` and `xscriptd verify --repair`")));
        }
        if let Some(end) = end
            && pushed.problems.is_empty()
        {
            scope.set_baseline(end, &sent.withheld, &mut own, &mut mirrors)?;
        }
        let forgotten = archive.catalog().forgotten()?;
        for mirror in &mirrors {
            pushed.holders.extend(mirror.holder_of(&forgotten)?);
            if reads_back {
                pushed.problems.extend(mirror.damage());
            }
        }
        Ok(pushed)
    }
}
