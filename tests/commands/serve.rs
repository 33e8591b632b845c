//! `serve`, over plain HTTP. `tests/system/browser.py` has what needs a browser.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::blocks::{call, holding, keep, shell};
use crate::harness::records::*;
use crate::harness::{Daemon, Home, tree};

pub struct Served {
    _server: Daemon,
    pub authority: String,
    pub token: String,
}

impl Served {
    pub fn new(home: &Home) -> Served {
        Served::by(home.command(&["serve", "--port", "0", "--no-open"]))
    }

    pub fn by(mut command: Command) -> Served {
        let mut server = Daemon(command.stdout(Stdio::piped()).spawn().unwrap());
        let address = BufReader::new(server.0.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (authority, token) = address.strip_prefix("http://").unwrap().split_once("/?token=").unwrap();
        Served { _server: server, authority: authority.into(), token: token.into() }
    }

    /// The whole response, headers included.
    fn request(&self, start: &str, headers: &str) -> String {
        self.send(start, headers, "")
    }

    pub fn send(&self, start: &str, headers: &str, body: &str) -> String {
        let (mut stream, mut response) = (TcpStream::connect(&self.authority).unwrap(), Vec::new());
        write!(stream, "{start} HTTP/1.0\r\n{headers}\r\n\r\n{body}").unwrap();
        stream.read_to_end(&mut response).unwrap();
        String::from_utf8_lossy(&response).into_owned()
    }

    pub fn get(&self, path: &str) -> String {
        let cookie = format!("xscriptd-{}={}", self.authority.split_once(':').unwrap().1, self.token);
        self.request(&format!("GET {path}"), &format!("Host: {}\r\nCookie: a=b; {cookie}", self.authority))
    }
}

pub fn status(response: &str) -> &str {
    &response[9..12]
}

#[track_caller]
pub fn assert_has(response: &str, texts: &[&str]) {
    texts.iter().for_each(|text| assert!(response.contains(text), "no {text:?} in {:.3000}", response));
}

#[test]
fn only_the_token_and_our_own_host_name_get_in() {
    let served = Served::new(&holding(&claude(&id(1), 0..1)));
    assert!(served.authority.starts_with("127.0.0.1:") && served.token.len() == 32);
    let (own, with_token) = (format!("Host: {}", served.authority), format!("GET /?token={}", served.token));
    for path in
        ["/", "/site.css", "/nowhere", "/?token=", "/?token=0", &format!("/export/{}?format=md", id(1))]
    {
        assert_eq!(status(&served.request(&format!("GET {path}"), &own)), "401", "{path}");
    }
    for host in ["Host: example.com", "Host: localhost.example.com:80", "Accept: */*"] {
        assert_eq!(status(&served.request(&with_token, host)), "403", "{host}");
    }
    assert_eq!(status(&served.request(&with_token.replace("GET", "POST"), &own)), "405");
    assert_has(
        &served.request(&with_token, &own),
        &["200 OK", "HttpOnly; SameSite=Lax", "default-src 'none'"],
    );
    assert!(!served.get("/").contains("unsafe-inline"));
}

#[test]
fn an_empty_home_says_what_to_do_and_stays_empty() {
    let home = Home::new();
    assert_has(
        &Served::new(&home).get("/"),
        &["200 OK", "Nothing is archived yet", "xscriptd install", "~/.codex"],
    );
    assert!(tree(&home.path).is_empty());
}

#[test]
fn the_home_page_has_the_verdict_and_filters_by_the_state_at_this_moment() {
    let home = holding(&claude_exchange(&id(1), 0, "About pelicans", "Yes"));
    home.write(pi_path(&id(2)), pi(&id(2), "About herons", "Yes"));
    let doomed = home.write(claude_path(&id(3)), claude_exchange(&id(3), 0, "About egrets", "Yes"));
    home.ok(&["sync"]);
    std::fs::remove_file(doomed).unwrap();
    let served = Served::new(&home);

    assert_has(&served.get("/"), &["All 3 sessions are archived. 2 of them", "1 present, 2 pruned"]);
    let shown = |query: &str| ["pelicans", "herons", "egrets"].map(|bird| served.get(query).contains(bird));
    assert_eq!(shown("/?state=pruned&agent=&project=%2Fwork%2Fshop"), [true, false, true]);
    assert_eq!(shown("/?agent=pi"), [false, true, false]);
    assert_eq!(shown("/?machine=other"), [false; 3]);
    assert_eq!(shown("/search?q=about&state=present"), [false, true, false]);
}

#[test]
fn a_session_has_its_brief_diffs_images_versions_and_exports_with_secrets_masked() {
    let (session, secret) = (id(1), format!("ghp_{}", noise(1, 36)));
    let edit = json!({"file_path": "cart.py", "old_string": "same\nold", "new_string": "same\nnew"});
    let image = json!([{"type": "image", "source": {"type": "base64", "data": "R0lGODlhAQABAAAAACw="}}]);
    let transcript =
        claude_exchange(&session, 0, &format!("Use the token {secret} for the cart"), "**Done** now")
            + &call(&session, 0, "Edit", edit, "Edited", json!({}))
            + &lines([json!({"type": "user", "timestamp": time(1), "message": {"content": image}})]);
    let home = holding(&transcript);
    keep(&home, &session, &claude_stub(&session));
    let served = Served::new(&home);

    let (brief, full) =
        (served.get(&format!("/session/{session}")), served.get(&format!("/session/{session}?line=4")));
    assert_has(
        &brief,
        &[
            "no longer has it",
            &format!("/session/{session}@1?line=1#L1"),
            &format!("{session}@2"),
            "xscriptd restore",
            "--resume",
        ],
    );
    assert_has(
        &full,
        &[
            "<strong>Done</strong>",
            "\"removed\">-old",
            "\"added\">+new",
            "result target\" id=\"L4\"",
            "?line=5&amp;index=0",
        ],
    );
    assert_has(&served.get(&format!("/image/{session}?line=5&index=0")), &["image/gif", "GIF89a"]);
    let export = served.get(&format!("/export/{session}?format=md"));
    assert_has(&export, &["attachment", "for the cart"]);
    assert!(
        [brief, full, export, served.get("/"), served.get("/search?q=cart")]
            .iter()
            .all(|page| !page.contains(&secret[8..]))
    );

    for path in [
        "/session/ffff",
        "/session/../../etc/passwd",
        &format!("/session/{session}@9"),
        &format!("/image/{session}?line=1&index=0"),
    ] {
        assert_eq!(status(&served.get(path)), "404", "{path}");
    }
    for query in ["line", "from", "page"] {
        assert_eq!(status(&served.get(&format!("/session/{session}?{query}={}", u64::MAX))), "200");
    }
}

#[test]
fn the_brief_quotes_literally_and_a_waiting_sidecar_is_not_called_safe() {
    let session = id(1);
    let transcript = claude_exchange(&session, 0, "Mend src/__init__.py as [L99] says", "Yes");
    let home = holding(&(transcript + &shell(&session, 0, "make", "\u{1b}[31mfailed\u{1b}[0m here")));
    let (served, page) = (Served::new(&home), format!("/session/{session}"));
    assert_has(&served.get(&page), &["“Mend src/__init__.py as [L99] says”", "Safe in the archive"]);
    assert_has(&served.get(&format!("{page}?from=1")), &[">failed here<"]);

    home.write(claude_path(&session).replace(".jsonl", "/subagents/agent-a1.jsonl"), claude(&session, 0..1));
    assert_has(&served.get(&page), &["not archived yet"]);
    home.ok(&["sync"]);
    assert_eq!(home.cat(&format!("{session}/agent-a:2"), None), Some(claude(&session, 0..1).into_bytes()));
    home.ok(&["distill", &format!("{session}:1")]);
}

#[test]
fn the_pages_of_a_long_transcript_hold_every_line_once() {
    let session = id(1);
    let turn = |minute| {
        claude(&session, minute..minute + 1) + &shell(&session, minute, "make", &"output ".repeat(4000))
    };
    let home = holding(&(0..320).map(turn).collect::<String>());
    let served = Served::new(&home);
    assert_has(&served.get(&format!("/session/{session}")), &["data-load=", "Question 0"]);
    assert_has(
        &served.get(&format!("/session/{session}?line=1201")),
        &["target\" id=\"L1201\"", "Question 300"],
    );

    let walk = |start: &str, direction: &str| {
        let (mut next, mut pages) = (Some(format!("/session/{session}?{start}")), Vec::new());
        while let Some(page) = next.map(|address| served.get(&address)) {
            assert!(page.len() < 2 << 20);
            let quoted = |rest: &str| rest.split('"').next().unwrap().to_owned();
            pages.push(Vec::from_iter(
                page.split(" id=\"L").skip(1).map(|rest| quoted(rest).parse::<u64>().unwrap()),
            ));
            next = page.split_once(&format!("rel=\"{direction}\" href=\"")).map(|(_, rest)| quoted(rest));
        }
        pages
    };
    let (forth, mut back) = (walk("from=1", "next"), walk("line=99999", "prev"));
    assert_eq!(forth.concat(), Vec::from_iter(1..=1280));
    back.reverse();
    assert_eq!(forth, back);
}

#[test]
fn dates_apply_to_the_turns_of_a_session_and_to_the_time_of_a_hit() {
    let (s, day) = (id(1), 24 * 60);
    let home = holding(
        &(claude_exchange(&s, 0, "About pelicans", "Yes") + &claude_exchange(&s, 2 * day, "A heron", "Yes")),
    );
    let served = Served::new(&home);
    for (query, is_listed) in
        [("until=2026-03-01", true), ("since=2026-03-02&until=2026-03-02", false), ("since=7d", false)]
    {
        assert_eq!(served.get(&format!("/?{query}")).contains("pelicans"), is_listed, "{query}");
    }
    let chart = served.get("/");
    assert_has(&chart, &["2026-03-01: 1 ", "2026-03-03: 1 "]);
    assert!(!chart.contains("2026-03-02: 1"));
    assert_has(&served.get("/?project=shpo"), &["The nearest project is"]);
    assert_has(&served.get("/search?q=heron&since=2026-03-03"), &["<mark>heron"]);
    assert_has(
        &served.get("/search?q=heron&until=2026-03-02"),
        &["Nothing matches with these filters", "href=\"?q=heron\""],
    );
    assert_has(&served.get("/?since=soon"), &["400 Bad", "not a time"]);
}
