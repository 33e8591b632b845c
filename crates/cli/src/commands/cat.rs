use std::io::{self, BufRead, Read, Write};
use std::path::Path;

use anyhow::{Context as _, Result};
use xscript_query::{File, Version};

use crate::context::Context;
use crate::reader::path_and_line;
use crate::{Outcome, remotes};

#[derive(Debug, clap::Args)]
pub struct Cat {
    /// The session, a citation, or the path of any archived file
    session: String,
    /// This version, not the best one
    #[arg(long, value_name = "N")]
    version: Option<usize>,
}

fn choose<'a>(file: &'a File, number: Option<usize>, wanted: &str) -> Result<&'a Version> {
    let Some(number) = number else { return Ok(file.best()) };
    file.versions().iter().find(|version| version.number == number).with_context(|| {
        format!(
            "{wanted} has no version {number}: its versions are 1 to {}; see `xscriptd versions`",
            file.versions().len()
        )
    })
}

/// Prints `input` from byte `*printed` on, and counts on in that.
fn print(mut input: impl BufRead, wanted: &str, printed: &mut u64) -> Result<Outcome> {
    let failed = || format!("cannot read {wanted}");
    io::copy(&mut input.by_ref().take(*printed), &mut io::sink()).with_context(failed)?;
    let mut output = io::stdout().lock();
    while let bytes @ [_, ..] = input.fill_buf().with_context(failed)? {
        output.write_all(bytes)?;
        let length = bytes.len();
        input.consume(length);
        *printed += length as u64;
    }
    output.flush()?;
    Ok(Outcome::Done)
}

impl Cat {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        let (mut number, mut printed) = (None, 0);
        let result = context.read(|reader| {
            let source = reader.resolve(&self.session)?.source;
            let file = reader.query.file(&source)?;
            // If the catalog is built again on the way, this goes on where it stopped.
            let version = choose(&file, number.or(self.version).or(source.version), &self.session)?;
            number = Some(version.number);
            if version.damaged {
                remotes::mend_known_damage(context)?;
            }
            let result = print(reader.query.read(version), &self.session, &mut printed);
            let incidents = reader.query.take_incidents();
            if incidents.is_empty() {
                return result;
            }
            context.attend_to(incidents);
            result.or_else(|_| print(reader.query.read(version), &self.session, &mut printed))
        });
        let path = Path::new(path_and_line(&self.session).0);
        if result.is_err() && number.is_none() && self.version.is_none() && path.is_file() {
            let input = xscript_archive::open_transcript(path)
                .with_context(|| format!("cannot read {}", path.display()))?;
            return print(io::BufReader::new(input), &self.session, &mut 0);
        }
        result
    }
}
