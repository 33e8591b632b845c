//! What a survey looks at, and what it finds.

use std::collections::BTreeSet;
use std::path::PathBuf;

use xscript_catalog::Catalog;
use xscript_index::Index;

use crate::gate::{Admission, Arrival, Gate};
use crate::streams::Settled;
use crate::{Error, Pending, Problem, Settings};

#[derive(Clone, Debug)]
pub enum Scope {
    All,
    /// These files and folders, with everything below them. They need not exist.
    Paths(BTreeSet<PathBuf>),
}

#[derive(Default)]
pub(crate) struct Survey {
    pub(crate) pending: Vec<Pending>,
    /// Root and path of the files that were live and no longer exist.
    pub(crate) missing: Vec<(PathBuf, PathBuf)>,
    pub(crate) problems: Vec<Problem>,
    pub(crate) unclaimed: Vec<Pending>,
    pub(crate) refused: Vec<Pending>,
    /// Transcripts that are archived up to where they moved into an excluded project.
    pub(crate) cut_off: Vec<PathBuf>,
}

pub(crate) struct Surveyor<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) catalog: &'a Catalog,
    /// Without it, a file that only a session could vouch for is left unclaimed.
    pub(crate) index: Option<&'a Index>,
    pub(crate) gate: &'a Gate,
    /// With it, a look at everything compares every row of the databases that have changed.
    pub(crate) settled: Option<&'a Settled>,
}

impl Surveyor<'_> {
    pub(crate) fn admit(&self, changed: Vec<Pending>, survey: &mut Survey) -> Result<(), Error> {
        let arrivals: Vec<Arrival<'_>> = changed.iter().map(|it| Arrival::from_disk(&it.found)).collect();
        let admissions = self.gate.judge(self.catalog, self.index, &arrivals)?;
        drop(arrivals);
        for (pending, admission) in changed.into_iter().zip(admissions) {
            match admission {
                Admission::Admitted | Admission::InPart => survey.pending.push(pending),
                Admission::Unclaimed => survey.unclaimed.push(pending),
                Admission::CutOff => survey.cut_off.push(pending.found.path),
                Admission::Refused => survey.refused.push(pending),
            }
        }
        Ok(())
    }
}
