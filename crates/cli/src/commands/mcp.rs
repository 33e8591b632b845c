//! `xscriptd mcp`

#[derive(Debug, clap::Args)]
pub struct Mcp {}

impl Mcp {
    pub fn run(self, _context: &crate::context::Context) -> anyhow::Result<crate::Outcome> {
        Ok(crate::Outcome::Done)
    }
}
