//! `xscriptd cat`

use std::io::{self, BufRead, Write};
use std::path::Path;

use anyhow::{Context as _, Result};
use xscript_query::{File, Version};

use crate::Outcome;
use crate::context::Context;

#[derive(Debug, clap::Args)]
pub struct Cat {
    /// The session, or the path of any archived file
    session: String,
    /// This version, not the best one
    #[arg(long, value_name = "N")]
    version: Option<usize>,
}

/// The version with this number, or else the best.
pub fn choose<'a>(file: &'a File, number: Option<usize>, wanted: &str) -> Result<&'a Version> {
    let Some(number) = number else { return Ok(file.best()) };
    file.versions().iter().find(|version| version.number == number).with_context(|| {
        format!(
            "{wanted} has no version {number}: its versions are 1 to {}; see `xscriptd versions`",
            file.versions().len()
        )
    })
}

fn print(mut input: impl BufRead, wanted: &str) -> Result<Outcome> {
    let mut output = io::stdout().lock();
    while let bytes @ [_, ..] = input.fill_buf().with_context(|| format!("cannot read {wanted}"))? {
        output.write_all(bytes)?;
        let length = bytes.len();
        input.consume(length);
    }
    output.flush()?;
    Ok(Outcome::Done)
}

impl Cat {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        let mut is_archived = false;
        let printed = context.read(|reader| {
            let file = reader.file(&self.session)?;
            let version = choose(&file, self.version, &self.session)?;
            // Once output has begun, starting again would print it twice.
            anyhow::ensure!(
                !std::mem::replace(&mut is_archived, true),
                "the catalog had to be built again; run the command once more"
            );
            print(reader.query.read(version), &self.session)
        });
        let path = Path::new(&self.session);
        if printed.is_err() && !is_archived && self.version.is_none() && path.is_file() {
            let input = xscript_archive::open_transcript(path)
                .with_context(|| format!("cannot read {}", path.display()))?;
            return print(io::BufReader::new(input), &self.session);
        }
        printed
    }
}
