//! What to do about the errors that macOS gives a service, which lacks the permissions of a terminal.

use std::io;

use rustix::io::Errno;

/// `None` if the error says nothing more than that the place failed.
pub(crate) fn for_errno(error: &io::Error) -> Option<&'static str> {
    match Errno::from_io_error(error)? {
        Errno::PERM => Some(
            "the system denies access; on macOS, give xscriptd Full Disk Access in System Settings > Privacy & \
             Security, since the service does not share your terminal's",
        ),
        Errno::HOSTUNREACH => Some(
            "check the network; on macOS, allow xscriptd in System Settings > Privacy & Security > Local Network",
        ),
        Errno::DEADLK => Some(
            "the file may be only in iCloud or another cloud drive; keep its folder downloaded, and run \
             `xscriptd install` so that the service may download files",
        ),
        _ => None,
    }
}
