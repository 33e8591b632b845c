//! `xscriptd distill`

#[derive(Debug, clap::Args)]
pub struct Distill {}

impl Distill {
    pub fn run(self, _context: &crate::context::Context) -> anyhow::Result<crate::Outcome> {
        Ok(crate::Outcome::Done)
    }
}
