//! Encrypted copies of an archive in a folder or on S3. `docs/format.md` describes them.
//!
//! Each machine writes only to its own folder of a [`Remote`], so there are no locks. A folder is a store in
//! itself: packs of chunks, and a journal in pieces. What may be removed from it is decided by what its own journal
//! refers to, never by what the local archive happens to hold.

mod advice;
mod agreement;
mod bucket;
mod connection;
mod courier;
mod credentials;
mod error;
mod folder;
mod key;
mod layout;
mod location;
mod machine;
mod mend;
mod mirror;
mod network;
mod piece;
mod pull;
mod push;
mod remote;
mod s3;
mod standing;
mod visit;

pub use credentials::{Access, Credentials};
pub use error::Error;
pub use location::Location;
pub use mirror::Holder;
pub use network::{Network, Proxy};
pub use pull::{Incomplete, Pulled};
pub use push::Pushed;
pub use remote::{Prepared, Remote};
pub use standing::{Mark, Origin, ServiceFailure, Standing};
pub use visit::Thoroughness;
