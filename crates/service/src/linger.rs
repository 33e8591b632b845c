//! Whether logind ends a user's services at the last logout.

use std::fs;
use std::path::Path;

/// True only if logind manages `user_id` and linger is off. `root` is the root of the file system.
pub(crate) fn is_off(root: &Path, user_id: u32) -> bool {
    let Ok(login) = fs::read_to_string(root.join(format!("run/systemd/users/{user_id}"))) else {
        return false;
    };
    // An account from LDAP is not in /etc/passwd, and asking the directory could hang. logind has noted every name.
    let Some(name) = login.lines().find_map(|line| line.strip_prefix("NAME=")) else { return false };
    matches!(root.join("var/lib/systemd/linger").join(name).try_exists(), Ok(false))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn follows_the_linger_file_of_the_name_that_logind_noted() {
        let root = tempfile::tempdir().unwrap();
        let users = root.path().join("run/systemd/users");
        fs::create_dir_all(&users).unwrap();
        assert!(!is_off(root.path(), 70001));
        fs::write(users.join("70001"), "STATE=active\n").unwrap();
        assert!(!is_off(root.path(), 70001));
        fs::write(users.join("70001"), "# A comment\nNAME=ada@example.org\nSTATE=active\n").unwrap();
        assert!(is_off(root.path(), 70001));

        let lingering = root.path().join("var/lib/systemd/linger");
        fs::create_dir_all(&lingering).unwrap();
        fs::write(lingering.join("root"), "").unwrap();
        assert!(is_off(root.path(), 70001));
        fs::write(lingering.join("ada@example.org"), "").unwrap();
        assert!(!is_off(root.path(), 70001));
    }
}
