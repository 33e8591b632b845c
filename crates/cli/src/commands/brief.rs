//! `xscriptd brief`

#[derive(Debug, clap::Args)]
pub struct Brief {}

impl Brief {
    pub fn run(self, _context: &crate::context::Context) -> anyhow::Result<crate::Outcome> {
        Ok(crate::Outcome::Done)
    }
}
