//! Keeps a folder of linked Markdown up to date. It is somebody's notes, so only untouched pages are replaced or removed.

use std::collections::HashSet;
use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use sha2::{Digest, Sha256};
use xscript_query::{Agent, Archive, Checkout, Filter};

use super::wiki::{Scrub, path_of, wiki};

const MARK: &str = "---\ngenerator: xscriptd\n";
const FOREIGN: &str = "xscriptd did not write the file that is there; move it, or choose another folder";
const END_OF_FRONT: &str = "\n---\n";

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error(transparent)]
    Archive(#[from] xscript_query::Error),
    #[error("cannot write {}: {cause}", path.display())]
    Folder { path: PathBuf, cause: io::Error },
}

#[derive(Debug, Default)]
pub struct Exported {
    /// How many pages the sessions give.
    pub pages: usize,
    /// How many of those were written.
    pub written: usize,
    /// The pages that are out of date, and were left because somebody may have edited them.
    pub edited: Vec<PathBuf>,
    /// How many pages about forgotten sessions were removed.
    pub removed: usize,
    /// Those that were left, because somebody may have edited them.
    pub edited_of_forgotten: Vec<PathBuf>,
}

/// The front matter, whose checksum tells whether the page was edited.
fn front_of(body: &str) -> String {
    format!("{MARK}checksum: {}{END_OF_FRONT}", hex::encode(&Sha256::digest(body)[..8]))
}

enum Found {
    Nothing,
    Foreign,
    Page(OldPage),
}

struct OldPage {
    front: String,
    body: String,
}

impl OldPage {
    fn is_untouched(&self) -> bool {
        self.front == front_of(&self.body)
    }

    /// Whatever a page says of a session comes with a link to that session's page.
    fn links_to(&self, pages: &HashSet<String>) -> bool {
        let mut targets = self.body.split("](../").skip(1).filter_map(|rest| rest.split(')').next());
        targets.any(|target| pages.contains(target))
    }
}

fn look_at(path: &Path) -> io::Result<Found> {
    let bytes = match fs::read(path) {
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Found::Nothing),
        bytes => bytes?,
    };
    let text = String::from_utf8_lossy(&bytes);
    let text: String = text.trim_start_matches('\u{feff}').lines().flat_map(|line| [line, "\n"]).collect();
    let Some((front, body)) = text.split_once(END_OF_FRONT) else { return Ok(Found::Foreign) };
    // An editor may sort the fields, or add its own.
    if !front.lines().any(|field| MARK.lines().last() == Some(field)) {
        return Ok(Found::Foreign);
    }
    Ok(Found::Page(OldPage { front: format!("{front}{END_OF_FRONT}"), body: body.to_owned() }))
}

/// Half a page would look like an edited one.
fn write_whole(path: &Path, text: &str) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut draft = tempfile::NamedTempFile::new_in(folder)?;
    draft.write_all(text.as_bytes())?;
    draft.persist(path)?;
    Ok(())
}

impl Exported {
    /// A page that is the same keeps its time, so that no sync service stirs.
    fn put(&mut self, path: &Path, body: &str) -> io::Result<()> {
        let front = front_of(body);
        self.pages += 1;
        match look_at(path)? {
            Found::Foreign => return Err(io::Error::other(FOREIGN)),
            Found::Page(old) if old.front == front => return Ok(()),
            Found::Page(old) if old.is_untouched() => {}
            // Release 0.2.0 wrote no checksum.
            Found::Page(old) if old.front == format!("{MARK}---\n") && old.body == body => {}
            Found::Page(_) => {
                self.edited.push(path.to_owned());
                return Ok(());
            }
            Found::Nothing => {}
        }
        self.written += 1;
        write_whole(path, &(front + body))
    }

    fn remove_if_about(&mut self, folder: &Path, page: &str, forgotten: &HashSet<String>) -> io::Result<()> {
        let path = folder.join(page);
        let Found::Page(old) = look_at(&path)? else { return Ok(()) };
        if !forgotten.contains(page) && !old.links_to(forgotten) {
            return Ok(());
        }
        if old.is_untouched() {
            self.removed += 1;
            return fs::remove_file(path);
        }
        self.edited.retain(|edited| *edited != path);
        self.edited_of_forgotten.push(path);
        Ok(())
    }
}

/// The pages of projects that the folder has, from any export.
fn project_pages(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder.join("projects")).into_iter().flatten().flatten();
    let files = entries.filter(|entry| entry.path().is_file());
    files.filter_map(|entry| Some(format!("projects/{}", entry.file_name().to_str()?))).collect()
}

/// Writes a page for each session that passes `filter` and for each of their projects, and removes the pages about
/// the sessions that are `forgotten`.
pub fn export(
    archive: &Archive,
    filter: &Filter,
    here: Option<&Checkout>,
    forgotten: &[(Agent, String)],
    scrub: Scrub<'_>,
    folder: &Path,
) -> Result<Exported, ExportError> {
    let mut exported = Exported::default();
    wiki(archive, filter, here, scrub, &mut |path, text| {
        let path = folder.join(path);
        exported.put(&path, text).map_err(|cause| ExportError::Folder { path, cause })
    })?;
    let forgotten: HashSet<String> = forgotten.iter().map(|(agent, id)| path_of(*agent, id)).collect();
    for page in project_pages(folder).iter().chain(&forgotten) {
        let removal = exported.remove_if_about(folder, page, &forgotten);
        removal.map_err(|cause| ExportError::Folder { path: folder.join(page), cause })?;
    }
    exported.edited_of_forgotten.sort();
    Ok(exported)
}
