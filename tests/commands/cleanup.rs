//! What `status` counts as due for a client's own cleanup.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use crate::harness::records::*;
use crate::harness::{Home, Ran, set_age};

fn due(home: &Home) -> u64 {
    let mut status = home.command(&["status", "--json"]);
    status.env("GEMINI_CLI_SYSTEM_SETTINGS_PATH", home.path.join("system/settings.json"));
    let status = Ran::from(status.output().unwrap()).json();
    status["roots"].as_array().unwrap().iter().map(|root| root["due_for_cleanup"].as_u64().unwrap()).sum()
}

/// Five sessions of `~/shop`, from one to five days old, and one of `~/blog`.
fn with_gemini() -> Home {
    let home = Home::new();
    for (days, project) in (1..).zip(["shop", "shop", "shop", "shop", "shop", "blog"]) {
        let (session, time) = (id(days), Timestamp::now() - SignedDuration::from_hours(24) * days as i32);
        let records = [
            json!({"sessionId": session, "startTime": time, "lastUpdated": time}),
            json!({"id": "1", "timestamp": time, "type": "user", "content": "Add VAT."}),
        ];
        let folder = format!(".gemini/tmp/{project}");
        home.write(format!("{folder}/.project_root"), home.path.join(project).to_str().unwrap());
        home.write(
            format!("{folder}/chats/session-2026-03-01T09-00-{}.jsonl", &session[..8]),
            lines(records),
        );
    }
    home.ok(&["sync"]);
    home
}

fn retain(home: &Home, file: &str, retention: Value) {
    let settings = json!({"general": {"sessionRetention": retention}, "url": "https://example.com/*"});
    home.write(file, format!("\u{feff}/* Mine */\r\n{settings} // that is all"));
}

#[test]
fn gemini_counts_each_project_and_gives_up_on_a_bad_value() {
    let home = with_gemini();
    for (retention, expected) in [
        (json!({}), 0),
        (json!({"maxCount": 2}), 3),
        (json!({"maxCount": 2, "enabled": false}), 0),
        (json!({"maxCount": 2, "maxAge": "soon"}), 0),
        (json!({"maxCount": 0, "maxAge": "1w"}), 0),
        (json!({"maxAge": "276h"}), 2),
        (json!({"maxAge": "1w", "minRetention": "2w"}), 0),
    ] {
        retain(&home, ".gemini/settings.json", retention.clone());
        assert_eq!(due(&home), expected, "{retention}");
    }
}

#[test]
fn each_place_of_geminis_settings_overrides_the_one_before() {
    let home = with_gemini();
    let trust = |level: &str| {
        home.write(".gemini/trustedFolders.json", json!({home.path.to_str().unwrap(): level}).to_string())
    };
    trust("TRUST_FOLDER");
    let places = [
        "system/system-defaults.json",
        ".gemini/settings.json",
        "shop/.gemini/settings.json",
        "system/settings.json",
    ];
    for (count, place) in (1..).zip(places) {
        retain(&home, place, json!({"maxCount": count}));
        assert_eq!(due(&home), 5 - count, "{place}");
    }
    home.write("system/settings.json", "{}");
    trust("DO_NOT_TRUST");
    assert_eq!(due(&home), 3);
}

fn from(entrypoint: &str, transcript: String) -> String {
    transcript.replace("\"cwd\":", &format!("\"entrypoint\":\"{entrypoint}\",\"cwd\":"))
}

#[test]
fn a_session_begun_or_last_written_in_claude_desktop_is_spared_up_to_its_own_period() {
    let home = Home::new();
    let journeys = [
        ("claude-desktop", "cli"),
        ("cli", "claude-desktop-3p"),
        ("local-agent", "local-agent"),
        ("claude-vscode", "cli"),
    ];
    for (number, (first, last)) in (1..).zip(journeys) {
        let s = id(number);
        let long = claude_exchange(&s, 0, "Go", &noise(1, 200_000));
        set_age(&home.write(claude_path(&s), from(first, long) + &from(last, claude(&s, 1..2))), 60);
    }
    home.ok(&["sync"]);
    home.ok(&["status"]).says("1 due for cleanup");
    for (desktop, usual, expected) in [(0, 30, 1), (90, 30, 1), (45, 30, 4), (45, 90, 0)] {
        let settings = json!({"desktopSessionCleanupPeriodDays": desktop, "cleanupPeriodDays": usual});
        home.write(".claude/settings.json", settings.to_string());
        assert_eq!(due(&home), expected, "{settings}");
    }
}

#[test]
fn claude_desktop_releases_a_session_that_is_deleted_or_archived_there() {
    let (home, s) = (Home::new(), id(1));
    set_age(&home.write(claude_path(&s), from("claude-desktop", claude(&s, 0..1))), 60);
    home.ok(&["sync"]);
    for (reason, days, expected) in [("delete", 0, 1), ("archive", 0, 0), ("archive", 25, 1)] {
        let marker = claude_path(&s).replace(".jsonl", ".desktop-released.json");
        set_age(&home.write(marker, json!({"reason": reason}).to_string()), days);
        assert_eq!(due(&home), expected, "{reason} {days}");
    }
}
