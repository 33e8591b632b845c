//! Whether logind ends a user's services at the last logout.

use std::fs;
use std::path::Path;

/// True only if logind manages `user_id` and linger is off. `root` is the root of the file system.
pub(crate) fn is_off(root: &Path, user_id: u32) -> bool {
    root.join(format!("run/systemd/users/{user_id}")).exists()
        && user_name(root, user_id).is_some_and(|name| {
            matches!(root.join("var/lib/systemd/linger").join(name).try_exists(), Ok(false))
        })
}

fn user_name(root: &Path, user_id: u32) -> Option<String> {
    let accounts = fs::read(root.join("etc/passwd")).ok()?;
    String::from_utf8_lossy(&accounts).lines().find_map(|account| {
        let mut fields = account.split(':');
        let name = fields.next()?;
        (fields.nth(1)?.parse() == Ok(user_id)).then(|| name.to_owned())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_off_given(files: &[&str], user_id: u32) -> bool {
        let root = tempfile::tempdir().unwrap();
        for file in files.iter().chain(&["etc/passwd"]) {
            let path = root.path().join(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, "root:x:0:1000::/root:/bin/sh\ndev:x:1000:100::/home/dev:/bin/sh\n").unwrap();
        }
        is_off(root.path(), user_id)
    }

    #[test]
    fn follows_the_users_own_linger_file() {
        assert!(is_off_given(&["run/systemd/users/1000"], 1000));
        assert!(is_off_given(&["run/systemd/users/1000", "var/lib/systemd/linger/root"], 1000));
        assert!(!is_off_given(&["run/systemd/users/1000", "var/lib/systemd/linger/dev"], 1000));
    }

    #[test]
    fn claims_nothing_without_logind_or_a_local_account() {
        assert!(!is_off_given(&[], 1000));
        assert!(!is_off_given(&["run/systemd/users/2000"], 2000));
    }
}
