//! Ids as short as they can be typed.

use std::collections::HashMap;

use crate::{Archive, Error};

const SHORTEST_ID: usize = 8;

/// For each wanted id, a prefix that no other has. Codex's ids start with their time, so eight letters are often too few.
pub fn short_ids<'a>(
    all: impl IntoIterator<Item = &'a str>,
    wanted: impl IntoIterator<Item = &'a str>,
) -> HashMap<&'a str, &'a str> {
    let mut ids: Vec<&str> = all.into_iter().collect();
    ids.sort_unstable();
    let short = |id: &'a str| {
        // Cut short, it could be read as another session's part, version or line.
        if id.contains(['/', '@', ':']) {
            return (id, id);
        }
        let index = ids.partition_point(|other| *other < id);
        let neighbours =
            [index.checked_sub(1), Some(index + 1)].into_iter().filter_map(|other| ids.get(other?));
        let shared =
            neighbours.map(|other| id.bytes().zip(other.bytes()).take_while(|(a, b)| a == b).count()).max();
        let length = id.ceil_char_boundary(SHORTEST_ID.max(shared.unwrap_or(0) + 1));
        // Ending at a dash of a UUID reads better than ending just after one.
        let length = if length > SHORTEST_ID {
            id[length..].find('-').map_or(length, |dash| length + dash)
        } else {
            length
        };
        (id, &id[..length])
    };
    wanted.into_iter().map(short).collect()
}

impl Archive {
    #[doc(hidden)]
    pub fn short_ids<'a>(
        &self,
        wanted: impl IntoIterator<Item = &'a str>,
    ) -> Result<HashMap<String, String>, Error> {
        let all = self.index.session_ids()?;
        let wanted: Vec<&str> = wanted.into_iter().collect();
        let short = short_ids(all.iter().map(String::as_str), wanted);
        Ok(short.into_iter().map(|(id, short)| (id.to_owned(), short.to_owned())).collect())
    }
}
