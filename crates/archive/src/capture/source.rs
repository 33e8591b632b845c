//! A source file as the archive sees it: as found, decoded, or without what must stay out.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use xscript_agents::{Agent, Found, Role, Sieve, open_regular};
use xscript_store::{Coding, Millis, Stamp};

use crate::gate::{Excluded, Trail};
use crate::on_disk::{decoder, is_past_grace, quiet_since};
use crate::{Archive, Error};

pub(crate) struct Source {
    path: PathBuf,
    file: File,
    form: Form,
    /// From before anything was read, so that a change during the read shows at the next scan.
    pub(crate) stamp: Stamp,
    pub(crate) length: u64,
    /// Whether a change could leave the stamp as it is.
    pub(crate) is_unsettled: bool,
}

enum Form {
    Plain,
    Decoded,
    Filtered(Vec<u8>),
    /// The file holds what follows this offset of a stream.
    Tail(u64),
}

impl Source {
    pub(crate) fn open(archive: &Archive, found: &Found) -> Result<Source, Error> {
        let mut source = Source::of_file(&found.path, found.identity.compressed)?;
        let is_shared_list = found.identity.session.is_empty()
            && found.agent.layout().role(&found.identity.name) == Role::Names;
        if is_shared_list && (archive.catalog.tombstones()? > 0 || archive.gate.excludes_any()) {
            source.filter(archive, found.agent)?;
        }
        if let Some(sieve) = found.agent.description().app.and_then(|app| app.sieve(&found.identity.name)) {
            source.sift(sieve, found)?;
        }
        Ok(source)
    }

    pub(crate) fn of_file(path: &Path, compressed: bool) -> Result<Source, Error> {
        let failed = |cause| Error::reading(path, cause);
        let file = open_regular(path).map_err(failed)?;
        let stamp = Stamp::from(&file.metadata().map_err(failed)?);
        // Some file systems keep whole seconds or even two; the others follow the kernel's tick.
        let tick = if stamp.ctime % 1_000_000_000 == 0 { 2000 } else { 20 };
        let is_unsettled = Millis::now().0.abs_diff(stamp.ctime / 1_000_000) <= tick;
        let decoded =
            compressed.then(|| io::copy(&mut decoder((&file).take(stamp.length))?, &mut io::sink()));
        let (form, length) = match decoded {
            Some(Ok(length)) => (Form::Decoded, length),
            Some(Err(error)) if error.raw_os_error().is_some() => return Err(failed(error)),
            _ => (Form::Plain, stamp.length),
        };
        Ok(Source { path: path.to_owned(), file, form, stamp, length, is_unsettled })
    }

    pub(crate) fn of_rows(path: &Path, tail: File, offset: u64, stamp: Stamp) -> Source {
        let (path, form) = (path.to_owned(), Form::Tail(offset));
        Source { path, file: tail, form, stamp, length: stamp.length, is_unsettled: false }
    }

    fn filter(&mut self, archive: &Archive, agent: Agent) -> Result<(), Error> {
        let names = self.read_next(&mut self.read_from(0)?, self.length)?;
        let sifted = archive.gate.sift_names(&archive.catalog, archive.index().ok(), agent, &names)?;
        // The list is then read again later.
        self.is_unsettled |= sifted.may_gain && self.stamp.ctime >= quiet_since();
        if let Some(kept) = sifted.kept {
            self.length = kept.len() as u64;
            self.form = Form::Filtered(kept);
        }
        Ok(())
    }

    fn sift(&mut self, sieve: Sieve, found: &Found) -> Result<(), Error> {
        // It was well formed when it was found, so it is being written, and the next scan finds it again.
        let is_gone = || self.failed(io::Error::new(io::ErrorKind::NotFound, "it is no longer well formed"));
        let whole = self.read_next(&mut self.read_from(0)?, self.length)?;
        let kept = sieve(&mut &whole[..], found).ok_or_else(is_gone)?;
        self.length = kept.len() as u64;
        self.form = Form::Filtered(kept);
        Ok(())
    }

    /// Ends the content where its session moves into an excluded project, if that happens after `offset`.
    pub(crate) fn end_before_move(
        &mut self,
        excluded: &Excluded,
        agent: Agent,
        offset: u64,
    ) -> Result<(), Error> {
        let mut trail = Trail::starting_at(offset);
        let input = BufReader::new(self.read_from(offset)?);
        trail
            .follow(agent, input, |trail| trail.enters(excluded).is_some())
            .map_err(|cause| self.failed(cause))?;
        // A last line that was never finished is kept like any other byte.
        let is_abandoned = self.file.metadata().and_then(|it| it.modified()).is_ok_and(is_past_grace);
        let end = trail.enters(excluded).unwrap_or(if is_abandoned { self.length } else { trail.end });
        // A stamp that is longer than what was read marks a cut. This one then also fits no file, so it is read again.
        if end < self.length && matches!(self.form, Form::Decoded) {
            self.stamp.length = self.length;
        }
        self.length = end;
        Ok(())
    }

    pub(crate) fn coding(&self) -> Coding {
        if matches!(self.form, Form::Decoded) { Coding::Decoded } else { Coding::Plain }
    }

    /// Whether an offset in the content is the same offset in the file.
    pub(crate) fn is_verbatim(&self) -> bool {
        matches!(self.form, Form::Plain)
    }

    pub(crate) fn is_unchanged(&self) -> bool {
        self.file.metadata().is_ok_and(|metadata| Stamp::from(&metadata) == self.stamp)
    }

    pub(crate) fn failed(&self, cause: io::Error) -> Error {
        Error::reading(&self.path, cause)
    }

    /// The next `length` bytes of one of its readers, or fewer at the end.
    pub(crate) fn read_next(&self, input: &mut impl Read, length: u64) -> Result<Vec<u8>, Error> {
        let mut bytes = Vec::with_capacity(length as usize);
        input.take(length).read_to_end(&mut bytes).map_err(|cause| self.failed(cause))?;
        Ok(bytes)
    }

    /// The content from `offset` on. Readers share the file's position, so only the latest may be used.
    pub(crate) fn read_from(&self, offset: u64) -> Result<impl Read, Error> {
        let open = || -> io::Result<Box<dyn Read>> {
            let mut file = &self.file;
            match &self.form {
                Form::Plain => file.seek(SeekFrom::Start(offset)).map(|_| Box::new(file) as _),
                Form::Tail(start) => {
                    file.seek(SeekFrom::Start(offset.saturating_sub(*start))).map(|_| Box::new(file) as _)
                }
                Form::Filtered(bytes) => Ok(Box::new(bytes.get(offset as usize..).unwrap_or_default())),
                Form::Decoded => {
                    file.rewind()?;
                    let mut decoded = decoder(file)?;
                    io::copy(&mut decoded.by_ref().take(offset), &mut io::sink())?;
                    Ok(decoded)
                }
            }
        };
        Ok(open().map_err(|cause| self.failed(cause))?.take(self.length.saturating_sub(offset)))
    }
}
