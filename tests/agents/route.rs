//! The ways by which what a client wrote comes into an archive.

use crate::harness::Home;
use crate::harness::site::Site;

#[derive(Clone, Copy)]
pub enum Way {
    Capture,
    Import,
    Pull,
}

pub struct Route {
    /// Where the archive is.
    pub home: Home,
    source: Source,
}

enum Source {
    Here,
    Backup(Home),
    Machine { laptop: Home, _site: Site },
}

impl Route {
    pub fn new(way: Way) -> Route {
        match way {
            Way::Capture => Route { home: Home::new(), source: Source::Here },
            Way::Import => Route { home: Home::new(), source: Source::Backup(Home::new()) },
            Way::Pull => {
                let site = Site::new();
                let laptop = site.machine("laptop");
                Route { home: site.machine("desk"), source: Source::Machine { laptop, _site: site } }
            }
        }
    }

    /// Where the client runs.
    pub fn source(&self) -> &Home {
        match &self.source {
            Source::Here => &self.home,
            Source::Backup(home) | Source::Machine { laptop: home, .. } => home,
        }
    }

    /// Offers the archive all that the client has now. The other machine never hears from this one.
    #[track_caller]
    pub fn bring(&self) {
        match &self.source {
            Source::Here => self.home.ok(&["sync"]),
            Source::Backup(backup) => self.home.ok(&["import", backup.path.to_str().unwrap()]),
            Source::Machine { laptop, .. } => {
                laptop.ok(&["sync"]);
                laptop.ok(&["push"]);
                self.home.ok(&["pull"])
            }
        };
    }
}
