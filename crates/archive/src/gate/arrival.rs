//! A file that is about to be archived, wherever it comes from.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use xscript_agents::{Agent, Circumstances, Found, Inventory, Role, open_regular, path_in};
use xscript_catalog::Catalog;
use xscript_index::SessionKey;
use xscript_index::projects::home_around;
use xscript_store::{FileKey, VersionInfo};

use crate::identity::file_key;
use crate::on_disk::{decoder, is_past_grace};
use crate::streams::rows_since;

pub trait Distant {
    fn catalog(&self) -> &Catalog;

    /// The bytes of a version, up to any damage.
    fn read(&self, version: &VersionInfo) -> Box<dyn Read + '_>;
}

#[derive(Clone, Copy)]
pub(crate) enum Origin<'a> {
    /// An agent's folder, or a backup.
    Disk(&'a Found),
    Distant(&'a dyn Distant, &'a VersionInfo),
}

pub(crate) struct Arrival<'a> {
    pub(super) agent: Agent,
    pub(super) key: FileKey,
    /// Within its root.
    pub(super) path: &'a Path,
    pub(super) origin: Origin<'a>,
}

impl<'a> Arrival<'a> {
    pub(crate) fn from_disk(found: &'a Found) -> Arrival<'a> {
        Arrival {
            agent: found.agent,
            key: file_key(found),
            path: &found.relative,
            origin: Origin::Disk(found),
        }
    }

    /// `None` for an agent that this release does not know.
    pub(crate) fn from_afar(archive: &'a dyn Distant, version: &'a VersionInfo) -> Option<Arrival<'a>> {
        let origin = Origin::Distant(archive, version);
        Some(Arrival {
            agent: version.file.agent.parse().ok()?,
            key: version.file.clone(),
            path: &version.path,
            origin,
        })
    }

    pub(super) fn found(&self) -> Option<&'a Found> {
        match self.origin {
            Origin::Disk(found) => Some(found),
            Origin::Distant(..) => None,
        }
    }

    pub(super) fn session(&self) -> SessionKey {
        SessionKey { agent: self.agent, id: self.key.session.clone() }
    }

    pub(super) fn role(&self) -> Role {
        self.agent.layout().role(&self.key.name)
    }

    pub(super) fn has_records(&self) -> bool {
        !self.key.session.is_empty() && self.agent.layout().has_records(&self.key.name)
    }

    /// Whether its writer has had the time to say which project it is in.
    pub(super) fn is_settled(&self) -> bool {
        self.found().is_none_or(|found| found.metadata.modified().is_ok_and(is_past_grace))
    }

    /// The home that it lies in, or the machine that it comes from.
    pub(super) fn site(&self) -> Option<String> {
        match self.origin {
            Origin::Disk(found) => found.root().map(home_around),
            Origin::Distant(_, version) => Some(version.machine.clone()),
        }
    }

    /// Its project's folder, where the client states that outside the transcript.
    pub(super) fn stated_folder(&self) -> Option<String> {
        match self.origin {
            Origin::Disk(found) => found.stated_folder(),
            Origin::Distant(archive, version) => {
                path_in(archive.read(&archive.catalog().marker_of(&version.file, version.id).ok()??))
            }
        }
    }

    pub(super) fn read_from(&self, offset: u64) -> io::Result<Box<dyn BufRead + 'a>> {
        let mut whole: Box<dyn Read + 'a> = match self.origin {
            Origin::Distant(archive, version) => archive.read(version),
            Origin::Disk(found) if found.stream.is_some() => {
                let circumstances = Circumstances { may_wait: false, is_same_holder: true };
                Box::new(rows_since(found, &mut Inventory::default(), circumstances)?)
            }
            Origin::Disk(found) if found.identity.compressed => decoder(open_regular(&found.path)?)?,
            Origin::Disk(found) => return read_file_from(&found.path, offset),
        };
        io::copy(&mut whole.by_ref().take(offset), &mut io::sink())?;
        Ok(Box::new(BufReader::new(whole)))
    }
}

pub(super) fn read_file_from(path: &Path, offset: u64) -> io::Result<Box<dyn BufRead>> {
    let mut file = open_regular(path)?;
    file.seek(SeekFrom::Start(offset))?;
    Ok(Box::new(BufReader::with_capacity(64 << 10, file)))
}
