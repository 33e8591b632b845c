//! Whether logind ends a user's services at the last logout.

use std::fs;
use std::path::Path;

/// True only if logind manages `user_id` and linger is off. `root` is the root of the file system.
pub(crate) fn is_off(root: &Path, user_id: u32) -> bool {
    let Ok(login) = fs::read_to_string(root.join(format!("run/systemd/users/{user_id}"))) else {
        return false;
    };
    // An account from LDAP is not in /etc/passwd, and asking the directory could hang. logind has noted its name.
    let noted_name = || login.lines().find_map(|line| line.strip_prefix("NAME=")).map(str::to_owned);
    let Some(name) = local_name(root, user_id).or_else(noted_name) else { return false };
    matches!(root.join("var/lib/systemd/linger").join(name).try_exists(), Ok(false))
}

fn local_name(root: &Path, user_id: u32) -> Option<String> {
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
    fn an_account_from_a_directory_has_the_name_that_logind_noted() {
        let root = tempfile::tempdir().unwrap();
        let users = root.path().join("run/systemd/users");
        fs::create_dir_all(&users).unwrap();
        fs::write(users.join("70001"), "# A comment\nNAME=ada@example.org\nSTATE=active\n").unwrap();
        assert!(is_off(root.path(), 70001));

        let lingering = root.path().join("var/lib/systemd/linger");
        fs::create_dir_all(&lingering).unwrap();
        fs::write(lingering.join("ada@example.org"), "").unwrap();
        assert!(!is_off(root.path(), 70001));
    }

    #[test]
    fn claims_nothing_without_logind_or_a_name() {
        assert!(!is_off_given(&[], 1000));
        assert!(!is_off_given(&["run/systemd/users/2000"], 2000));
    }
}
