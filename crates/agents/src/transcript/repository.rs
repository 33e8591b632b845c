//! Names a repository the same way, whichever address it is reached by.

const LONGEST_NAME: usize = 300;

/// `host/owner/name` in lower case, without credentials. `None` for a local path.
pub fn repository_name(url: &str) -> Option<String> {
    let address = match url.split_once("://") {
        Some(("file", _)) => return None,
        Some((_, address)) => address,
        None => url.split_once(':').filter(|(host, _)| host.len() > 1 && !host.contains('/')).map(|_| url)?,
    };
    // A password may hold any character, so the host is what follows the last `@`.
    let address = address.rsplit('@').next()?.split(['?', '#']).next()?;
    let mut parts = address.split(['/', ':']).filter(|part| !part.is_empty());
    let host = parts.next()?;
    let is_port = |part: &&str| url.contains("://") && address.starts_with(&format!("{host}:{part}"));
    let path: Vec<&str> = parts.skip_while(is_port).collect();
    let name = format!("{host}/{}", path.join("/").trim_end_matches(".git")).to_lowercase();
    let is_named = name.rsplit('/').next()?.contains(char::is_alphanumeric);
    (is_named && name.len() <= LONGEST_NAME).then_some(name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_address_gives_one_name_and_no_password() {
        for url in [
            "https://example.com/Acme/shop.git",
            "https://dev:p@ss/word@example.com:8443/acme/shop/?token=x",
            "ssh://git@example.com:22/acme/shop.git",
            "git@example.com:acme/shop.git",
        ] {
            assert_eq!(repository_name(url).as_deref(), Some("example.com/acme/shop"), "{url}");
        }
        assert_eq!(
            ["/srv/shop.git", "C:\\shop", "file:///srv/shop"].map(repository_name),
            [None, None, None]
        );
    }
}
