//! Which folders are one project. No folder is opened here to tell.

mod folder;
mod grouping;
mod moves;
mod sites;
mod workplace;

pub use folder::{Folder, Home};
pub use grouping::{Group, Grouping, Sign, last_part, top_of};
pub use moves::{Move, Moves, Said};
pub use sites::{Mounts, Site, Spot, home_around};
pub use workplace::{Made, Visit, Workplace};
