//! What an agent's module must say about its records.

use jiff::Timestamp;

use super::json::Json;
use super::recorder::Recorder;
use crate::layout::Role;

/// Reads one agent's records in order, and holds what must be remembered from one to the next.
pub(crate) trait Format {
    /// Comes before the first record.
    fn start(&mut self, _role: Role) {}

    /// When a record was written.
    fn time(&self, record: Json) -> Option<Timestamp> {
        record.get("timestamp").time()
    }

    /// Tells the recorder what a record means.
    fn read(&mut self, record: Json, recorder: &mut Recorder);

    /// Whether this record may take earlier ones back. Only then is it worth reading the [`Branches`](super::Branches).
    fn may_branch(&mut self, _record: Json) -> bool {
        false
    }

    /// Tells the recorder what still waits for a later record, when there is none so far.
    fn at_end(&mut self, _recorder: &mut Recorder) {}
}
