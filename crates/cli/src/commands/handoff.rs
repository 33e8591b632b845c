//! `xscriptd handoff`

#[derive(Debug, clap::Args)]
pub struct Handoff {}

impl Handoff {
    pub fn run(self, _context: &crate::context::Context) -> anyhow::Result<crate::Outcome> {
        Ok(crate::Outcome::Done)
    }
}
