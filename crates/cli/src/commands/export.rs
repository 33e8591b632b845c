use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use xscript_query::{Conversation, Format};

use crate::Outcome;
use crate::context::{Context, absolute};
use crate::filters::Filters;
use crate::output::progress::Progress;
use crate::output::scrubbing::{Scrubbing, own_names, report};

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Kind {
    #[value(alias = "markdown")]
    Md,
    Html,
    Json,
}

#[derive(Debug, clap::Args)]
pub struct Export {
    /// The session, or any transcript file
    #[arg(required_unless_present = "to", conflicts_with = "to", conflicts_with_all = Filters::NAMES)]
    session: Option<String>,
    /// Write linked Markdown into this folder, a page for each project and each session that the filters pass
    #[arg(long, value_name = "DIR", conflicts_with_all = ["format", "output", "version"])]
    to: Option<PathBuf>,
    /// The kind of document [default: from the name given to --output, or else md]
    #[arg(long, value_enum)]
    format: Option<Kind>,
    /// Write to this file, not to stdout
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Also remove home paths, user names and e-mail addresses
    #[arg(long)]
    scrub: bool,
    /// This version, not the best one
    #[arg(long, value_name = "N")]
    version: Option<usize>,
    #[command(flatten)]
    filters: Filters,
}

impl Export {
    pub fn run(self, context: &Context) -> Result<Outcome> {
        if let Some(folder) = &self.to {
            return super::wiki::export(
                context,
                &self.filters,
                Scrubbing::new(context, self.scrub, "")?,
                folder,
            );
        }
        context.converse(self.session(), self.version, |conversation| {
            let Some(path) = &self.output else {
                return self.write(context, conversation, io::stdout().lock());
            };
            let failed = || format!("cannot write {}", path.display());
            anyhow::ensure!(
                !self.would_overwrite(context, path)?,
                "{}: that could overwrite a transcript or an agent's own file; choose another place",
                failed()
            );
            let file = File::options().write(true).create(true).truncate(true).mode(0o600).open(path);
            let _spinner = (!self.scrub).then(|| Progress::spinner("Exporting"));
            self.write(context, conversation, file.with_context(failed)?).with_context(failed)
        })?;
        Ok(Outcome::Done)
    }

    fn session(&self) -> &str {
        self.session.as_deref().unwrap_or_default()
    }

    fn would_overwrite(&self, context: &Context, output: &Path) -> Result<bool> {
        let identity = |path: &Path| path.metadata().ok().map(|it| (it.dev(), it.ino()));
        let is_input = identity(output).is_some_and(|it| Some(it) == identity(Path::new(self.session())));
        let mut names = [absolute(output)?].into_iter().chain(output.canonicalize());
        Ok(is_input || names.any(|name| context.settings.roots_of(&name).next().is_some()))
    }

    fn write(&self, context: &Context, conversation: &Conversation<'_>, output: impl Write) -> Result<()> {
        let by_name = || clap::ValueEnum::from_str(self.output.as_ref()?.extension()?.to_str()?, true).ok();
        let format = match self.format.or_else(by_name).unwrap_or(Kind::Md) {
            Kind::Md => Format::Markdown,
            Kind::Html => Format::Html,
            Kind::Json => Format::Json,
        };
        let own_names = own_names(context);
        let written = match self.scrub {
            true => conversation
                .export_scrubbed(format, output, &own_names.iter().map(String::as_str).collect::<Vec<_>>())
                .map(|it| report(&it)),
            false => conversation.export(format, output),
        };
        match written {
            Err(xscript_query::Error::Output(cause)) => Ok(crate::output::unless_closed(Err(cause))?),
            written => Ok(written?),
        }
    }
}
