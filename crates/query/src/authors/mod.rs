//! Which sessions wrote some code.

mod asked;
mod evidence;
mod prose;
mod subject;
mod written;

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;
use xscript_index::{Done, Seen, SessionKey, file_name};

pub use self::asked::Asked;
use self::evidence::{Evidence, Kinship, has_hash, has_subject, subjects_of};
pub use self::prose::{Prose, Said, Speaker};
pub use self::subject::Subject;
pub use self::written::Written;
use crate::family::Families;
use crate::{Archive, Checkout, Citation, Error, Session};
pub use xscript_index::LineDigest;

#[derive(Clone, Debug)]
pub struct Author {
    pub session: Session,
    /// The edit or the commit.
    pub citation: Citation,
    pub time: Option<Timestamp>,
    /// What ties it to the code, in words.
    pub evidence: Vec<String>,
    pub has_written: bool,
    /// Whether it is cited by an edit, and not only by a commit.
    pub has_edited: bool,
    /// Whether it has only a small part in the code.
    pub is_slight: bool,
    /// The subject of the commit that it made of it.
    pub commit: Option<String>,
    strength: f64,
    done: Done,
    /// All that wrote a few lines or more.
    edits: Vec<Done>,
}

/// The repository of the code is first, and then those around it, from which a session may have worked in it.
fn kinship(checkouts: &[&Checkout], session: &Session) -> Kinship {
    match checkouts.first().zip(session.project.as_ref()) {
        Some((_, project)) if checkouts.iter().any(|it| it.is(project)) => Kinship::Same,
        Some((own, project)) if own.is_surely_not(project) => Kinship::Different,
        _ => Kinship::Unknown,
    }
}

impl Archive {
    fn evidence(
        &self,
        subject: &Subject,
        families: &mut Families<'_>,
    ) -> Result<HashMap<SessionKey, Evidence>, Error> {
        let mut all: HashMap<SessionKey, Evidence> = HashMap::new();
        let mut files_by_name: BTreeMap<String, Vec<usize>> = BTreeMap::new();
        for (number, file) in subject.files.iter().enumerate() {
            let names: HashSet<String> = file.paths.iter().map(|path| file_name(path)).collect();
            names.into_iter().for_each(|name| files_by_name.entry(name).or_default().push(number));
        }
        let mut edits_by_session: HashMap<SessionKey, Vec<_>> = HashMap::new();
        for (name, numbers) in &files_by_name {
            for edit in self.index.edits_named_as(name)? {
                let Some(owner) = self.session_of_version(edit.done.version)? else { continue };
                edits_by_session.entry(owner).or_default().push((edit, numbers));
            }
        }
        let mut by_asker: HashMap<SessionKey, Vec<_>> = HashMap::new();
        for (owner, edits) in edits_by_session {
            let (asker, started) = families.asker(&owner)?;
            by_asker.entry(asker).or_default().push((owner, started, edits));
        }
        // A line belongs to the first edit that wrote it, and to a rewound one only if no other did.
        for (asker, owners) in by_asker {
            let moments = self.moments_of_every_version(&asker)?;
            let mut rewinds = HashMap::new();
            let mut is_rewound = |Done { version, line, .. }| {
                rewinds.entry(version).or_insert_with(|| Seen::rewinds_in(&moments, version))(line)
            };
            let (mut kept, mut rewound) = (Evidence::default(), Vec::new());
            for (owner, started, edits) in &owners {
                for (edit, numbers) in edits {
                    let turn = self.turn_of(edit.done, &moments, *started)?;
                    for &number in *numbers {
                        if turn.is_some_and(&mut is_rewound) {
                            rewound.push((owner, number, edit));
                        } else {
                            kept.add_lines(subject, number, edit);
                            all.entry(owner.clone()).or_default().add_edit(subject, number, edit);
                        }
                    }
                }
            }
            for (owner, number, edit) in rewound {
                all.entry(owner.clone()).or_default().add_lines(subject, number, &kept.rest_of(number, edit));
            }
        }
        let subjects: Vec<&str> = subject.commits.iter().flat_map(subjects_of).collect();
        let finder =
            aho_corasick::AhoCorasick::new(&subjects).map_err(|cause| Error::Unreadable(cause.into()))?;
        let is_wanted = |hash: Option<&str>, text: &str| {
            subject.commits.iter().any(|commit| has_hash(hash, commit))
                || finder
                    .find_overlapping_iter(text)
                    .any(|found| has_subject(text, subjects[found.pattern()]))
        };
        for made in self.index.commits(is_wanted)? {
            let Some(owner) = self.session_of_version(made.done.version)? else { continue };
            let evidence = all.entry(owner).or_default();
            subject.commits.iter().for_each(|commit| evidence.add_commit(commit, &made));
        }
        Ok(all)
    }

    /// The sessions that wrote `subject`, strongest evidence first. `checkout` is for one that was not typed.
    pub fn authors(&self, subject: &Subject, checkout: Option<&Checkout>) -> Result<Vec<Author>, Error> {
        let _snapshot = self.index.snapshot()?;
        let mut families = Families::new(self);
        let checkouts: Vec<&Checkout> = subject.checkouts.iter().chain(checkout).collect();
        let mut authors = Vec::new();
        for (key, mut evidence) in
            self.evidence(subject, &mut families)?.into_iter().filter(|(_, it)| it.place().is_some())
        {
            let Some(session) = families.session(&key)? else { continue };
            let kinship = kinship(&checkouts, &session);
            let Some((strength, done)) = evidence.weigh(subject, kinship).zip(evidence.place()) else {
                continue;
            };
            let Some(source) = self.source_of_version(done.version)? else { continue };
            let told = evidence.told(subject);
            let author = Author {
                session: session.masked(self.secrets),
                citation: source.at(done.line),
                time: done.time(),
                evidence: told.iter().map(|it| self.secrets.apply(it).into_owned()).collect(),
                has_written: evidence.has_written(),
                has_edited: evidence.has_edited(),
                is_slight: evidence.is_slight(subject),
                commit: evidence.commit_subject().map(|it| self.secrets.apply(it).into_owned()),
                strength,
                done,
                edits: evidence.edits,
            };
            authors.push((families.family(&key)?, author));
        }
        // An edit just before the commit stands in for lines that a formatter has changed, and for no others.
        if !subject.is_commit && authors.iter().any(|(_, author)| author.has_written) {
            authors.retain(|(_, author)| author.has_written || author.commit.is_some());
        }
        // Of equals the earlier one is the author, since a later one may only have written the file out again.
        authors.sort_by(|((_, depth), one), ((_, other_depth), other)| {
            let order =
                |it: &Author, depth: usize| (it.time, depth, it.session.updated, it.session.id.clone());
            other
                .strength
                .total_cmp(&one.strength)
                .then_with(|| order(one, *depth).cmp(&order(other, *other_depth)))
        });
        // A fork has a copy of its parent's edits.
        let mut seen = HashSet::new();
        authors.retain(|((family, _), author)| {
            seen.insert((family.clone(), author.time, author.evidence.clone()))
        });
        Ok(authors.into_iter().map(|(_, author)| author).collect())
    }
}
