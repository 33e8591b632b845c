//! Remembers where projects have moved to.

use std::path::Path;

use xscript_index::projects::Move;

use crate::{Archive, Error};

/// A folder that does not exist may have been mistyped, and is not remembered.
pub fn remember_moves(archive: &Archive, moves: &[Move]) -> Result<(), Error> {
    // A subfolder or a worktree of a project may be gone.
    let is_real = |step: &Move| Path::new(&step.new).is_dir();
    let real = moves.iter().filter(|step| is_real(step) || (step.exact && moves.iter().any(is_real)));
    let lines: String = real.map(Move::line).collect();
    if !lines.is_empty() {
        archive.store.add_moves(lines.as_bytes())?;
    }
    Ok(())
}
