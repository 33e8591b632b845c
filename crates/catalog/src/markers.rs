//! Which project a file was of, where a marker beside it says so. The same folder may be another project's at another
//! time, or on another machine.

use xscript_agents::{Agent, path_in};
use xscript_store::{FileKey, Unpacker, VersionId, VersionInfo};

use crate::{Catalog, Content, Error};

/// Files of one scan are archived in no fixed order, this close together.
const SAME_SCAN_MILLIS: i64 = 10;

impl Catalog {
    /// The marker as it was when a version of `file` began.
    pub fn marker_of(&self, file: &FileKey, version: VersionId) -> Result<Option<VersionInfo>, Error> {
        let about = file.agent.parse::<Agent>().map(Agent::description);
        let Some(about) = about.ok().filter(|it| it.project_marker.is_some()) else { return Ok(None) };
        let Some(own) = self.file(file)?.version(version).map(|it| it.info.clone()) else { return Ok(None) };
        let Some(marker) = about.marker_for(&own.path).and_then(|path| about.layout.identify_path(&path))
        else {
            return Ok(None);
        };
        let key = FileKey { agent: file.agent.clone(), session: marker.session, name: marker.name };
        if key == *file {
            return Ok(Some(own));
        }
        let mut markers: Vec<VersionInfo> = self.file(&key)?.versions.into_iter().map(|it| it.info).collect();
        markers.retain(|marker| marker.machine == own.machine);
        let moment = own.born.0.saturating_add(SAME_SCAN_MILLIS);
        let last_known = |marker: &VersionInfo| {
            [marker.born.0, marker.seen.0].into_iter().filter(|time| (1..=moment).contains(time)).max()
        };
        // If all came later, the earliest.
        Ok(markers.into_iter().rev().max_by_key(last_known))
    }

    /// The folder that this marker names.
    pub fn marked_folder(
        &self,
        file: &FileKey,
        version: VersionId,
        unpacker: &mut Unpacker,
    ) -> Result<Option<String>, Error> {
        let marker = self.marker_of(file, version)?;
        Ok(marker.and_then(|marker| path_in(Content::new(self, unpacker, marker.id, 0..marker.size))))
    }
}
