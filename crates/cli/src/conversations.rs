//! Turns what a person typed for a session into a conversation to read.

use std::path::Path;

use anyhow::Result;
use xscript_distill::Distillate;
use xscript_query::{Conversation, Source};

use crate::access::is_archive_missing;
use crate::context::{Context, absolute};
use crate::output::progress::Progress;
use crate::reader::{Reader, looks_like_path};

/// Splits the line off a citation.
pub fn without_line(wanted: &str) -> (&str, Option<u64>) {
    let cited = wanted
        .rsplit_once(':')
        .filter(|(rest, _)| !Path::new(wanted).exists() && rest.parse::<xscript_agents::Agent>().is_err());
    cited.and_then(|(rest, line)| Some((rest, Some(line.parse().ok()?)))).unwrap_or((wanted, None))
}

/// The archived transcript that `wanted` means; `None` for a file that the archive does not hold as it is now.
fn archived(reader: &Reader, wanted: &str) -> Result<Option<Source>> {
    let path = Path::new(wanted);
    let file = if looks_like_path(wanted) { reader.query.file_at(&absolute(path)?)? } else { None };
    let length = path.metadata().ok().filter(|it| it.is_file()).map(|it| it.len());
    let Some(file) = file else {
        let is_file = length.is_some() && (looks_like_path(wanted) || reader.query.session(wanted).is_err());
        return Ok((!is_file).then(|| Source::parse(wanted)));
    };
    let is_held = length.is_none_or(|length| {
        wanted.ends_with(".zst") || file.versions().iter().any(|version| version.bytes == length)
    });
    Ok(is_held.then(|| reader.query.source(&file)).transpose()?)
}

/// A long session takes seconds.
pub fn distil(conversation: &Conversation<'_>) -> Result<Distillate> {
    let _spinner = Progress::spinner("Distilling");
    Ok(Distillate::of(conversation)?)
}

impl Context {
    /// Reads a session, a part or version of one, or a file that need not be archived.
    pub fn converse<T>(
        &self,
        wanted: &str,
        version: Option<usize>,
        mut read: impl FnMut(&Conversation<'_>) -> Result<T>,
    ) -> Result<T> {
        let (wanted, _) = without_line(wanted);
        let from_archive = self.read(|reader| {
            let Some(mut source) = archived(reader, wanted)? else { return Ok(None) };
            source.version = version.or(source.version);
            read(&reader.query.conversation(&source)?).map(Some)
        });
        match from_archive {
            Ok(Some(value)) => return Ok(value),
            Err(error)
                if !(is_archive_missing(&error)
                    && (looks_like_path(wanted) || Path::new(wanted).is_file())) =>
            {
                return Err(error);
            }
            _ => {}
        }
        anyhow::ensure!(
            version.is_none(),
            "cannot read version {} of {wanted}: the file is not archived as it is now",
            version.unwrap_or(0)
        );
        read(&Conversation::of_file(Path::new(wanted), self.secrets)?)
    }
}
