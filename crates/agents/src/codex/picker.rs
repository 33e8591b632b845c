//! Makes a restored thread show in Codex's picker.
//!
//! The picker reads Codex's own database, which learns nothing from a file that is copied back. We never
//! write to that database: we ask `codex app-server` to, in JSON-RPC on its standard input and output.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use xscript_process::{Child, Exec, Redirection};

use crate::description::Announced;

/// A reply can hold a whole conversation, and we only need its start.
const KEPT_LINE_BYTES: usize = 64 * 1024;
/// How long the server gets to close its databases before it is killed.
const EXIT_GRACE: Duration = Duration::from_secs(2);

/// Asks `codex` to list `threads`.
///
/// Returns within `limit`, and leaves no process behind. A thread that Codex refuses does not stop the
/// others; the first such refusal is the error. Codex adds a line to the rollout of a thread that has moved.
pub(super) fn list_in_picker(
    codex: &Path,
    root: &Path,
    threads: &[Announced],
    limit: Duration,
) -> io::Result<()> {
    let mut server = AppServer::start(codex, root, limit)?;
    let client = json!({"name": "xscriptd", "version": env!("CARGO_PKG_VERSION")});
    server.call("initialize", json!({"clientInfo": client, "capabilities": {"experimentalApi": true}}))??;
    server.send(&json!({"method": "initialized"}))?;

    let mut outcome = Ok(());
    for Announced { id, name, .. } in threads {
        outcome = outcome.and(server.call("thread/read", json!({"threadId": id}))?);
        if let Some(name) = name {
            outcome = outcome.and(server.call("thread/name/set", json!({"threadId": id, "name": name}))?);
        }
    }
    // Resuming builds the history shown on screen, with no model turn. It is the slow part, so it goes last.
    for Announced { id, moved_to, .. } in threads {
        // Codex refuses for a thread that is archived or open elsewhere, which is listed all the same.
        let _refusal =
            server.call("thread/resume", json!({"threadId": id, "excludeTurns": true, "cwd": moved_to}))?;
    }
    server.let_exit();
    outcome
}

struct AppServer {
    child: Child,
    /// Unlike a pipe, a socket takes timeouts, so nothing here needs a thread.
    socket: BufReader<UnixStream>,
    last_id: u64,
}

impl AppServer {
    fn start(codex: &Path, root: &Path, limit: Duration) -> io::Result<Self> {
        let (ours, theirs) = UnixStream::pair()?;
        let theirs = File::from(OwnedFd::from(theirs));
        let command = Exec::cmd(codex).arg("app-server").env("CODEX_HOME", root);
        let command = command.stdin(theirs.try_clone()?).stdout(theirs).stderr(Redirection::Null);
        Ok(Self { child: Child::start(command, limit)?, socket: BufReader::new(ours), last_id: 0 })
    }

    /// The inner error is a refusal, after which the server can still be asked.
    fn call(&mut self, method: &str, params: Value) -> io::Result<io::Result<()>> {
        self.last_id += 1;
        let id = self.last_id;
        self.send(&json!({"id": id, "method": method, "params": params}))?;
        let start_of_success = format!(r#"{{"id":{id},"result":"#);
        loop {
            let line = self.read_line_start()?;
            if line.starts_with(start_of_success.as_bytes()) {
                return Ok(Ok(()));
            }
            let message: Value = serde_json::from_slice(&line).unwrap_or_default();
            // One with a method is a call of the server's, with an id from its own series.
            if message["id"] == id && message["method"].is_null() {
                let refusal = |reason| Err(io::Error::other(format!("codex refused {method}: {reason}")));
                return Ok(message["error"]["message"].as_str().map_or(Ok(()), refusal));
            }
        }
    }

    fn send(&mut self, message: &Value) -> io::Result<()> {
        let line = format!("{message}\n");
        let mut unsent = line.as_bytes();
        while !unsent.is_empty() {
            self.socket.get_ref().set_write_timeout(Some(self.time_left()?))?;
            match self.socket.get_mut().write(unsent) {
                Ok(sent) => unsent = &unsent[sent..],
                Err(error) => retry_or_fail(error)?,
            }
        }
        Ok(())
    }

    fn read_line_start(&mut self) -> io::Result<Vec<u8>> {
        let mut kept = Vec::new();
        loop {
            self.socket.get_ref().set_read_timeout(Some(self.time_left()?))?;
            match self.socket.fill_buf() {
                Ok([]) => return Err(ended_early()),
                Ok(received) => {
                    let line_end = memchr::memchr(b'\n', received);
                    let length = line_end.map_or(received.len(), |end| end + 1);
                    kept.extend_from_slice(&received[..length.min(KEPT_LINE_BYTES - kept.len())]);
                    self.socket.consume(length);
                    if line_end.is_some() {
                        return Ok(kept);
                    }
                }
                Err(error) => retry_or_fail(error)?,
            }
        }
    }

    fn time_left(&self) -> io::Result<Duration> {
        match self.child.time_left() {
            Duration::ZERO => Err(io::Error::new(ErrorKind::TimedOut, "codex did not answer in time")),
            left => Ok(left),
        }
    }

    /// Ends the server's input, and waits for it to close its output.
    fn let_exit(&mut self) {
        self.child.allow(self.child.time_left().min(EXIT_GRACE));
        if self.socket.get_ref().shutdown(Shutdown::Write).is_ok() {
            while self.read_line_start().is_ok() {}
        }
    }
}

/// A timeout is retried too: the caller's next look at the clock reports it.
fn retry_or_fail(error: io::Error) -> io::Result<()> {
    match error.kind() {
        ErrorKind::Interrupted | ErrorKind::WouldBlock | ErrorKind::TimedOut => Ok(()),
        ErrorKind::BrokenPipe | ErrorKind::ConnectionReset => Err(ended_early()),
        _ => Err(error),
    }
}

fn ended_early() -> io::Error {
    io::Error::new(ErrorKind::UnexpectedEof, "`codex app-server` ended without answering")
}

#[cfg(test)]
mod tests {
    use std::process::Command;
    use std::time::Instant;
    use std::{fs, thread};

    use super::*;

    const AMPLE: Duration = Duration::from_secs(60);
    const BRIEF: Duration = Duration::from_millis(500);

    /// A Codex home with a stand-in `codex` that runs a shell script there.
    struct StandIn(tempfile::TempDir);

    impl StandIn {
        fn new(script: &str) -> Self {
            let root = tempfile::tempdir().unwrap();
            // Another process writes it: a descriptor of ours could leak into a parallel test's fork,
            // and running the script would then fail with ETXTBSY.
            let script =
                format!("#!/bin/sh\n[ \"$*\" = app-server ] && cd \"$CODEX_HOME\" || exit\n{script}");
            let write = ["-c", r#"printf %s "$1" >codex && chmod +x codex"#, "sh", &script];
            assert!(Command::new("sh").args(write).current_dir(&root).status().unwrap().success());
            Self(root)
        }

        /// `reply` is shell code that answers the call in `$call`, whose id is `$id`.
        fn replying(reply: &str) -> Self {
            let script = format!(
                r#"id=0
                while read -r call; do
                    printf '%s\n' "$call" >>calls
                    case $call in *'"id":'*) id=$((id + 1)); {reply} ;; esac
                done"#
            );
            Self::new(&script)
        }

        fn list(&self, name: &str, limit: Duration) -> io::Result<()> {
            let threads = [
                Announced { id: "parent".into(), name: None, moved_to: None },
                Announced { id: "fork".into(), name: Some(name.into()), moved_to: None },
            ];
            list_in_picker(&self.0.path().join("codex"), self.0.path(), &threads, limit)
        }

        fn calls(&self) -> Vec<String> {
            let describe = |line| {
                let call: Value = serde_json::from_str(line).unwrap();
                let words = [&call["method"], &call["params"]["threadId"], &call["params"]["name"]];
                words.into_iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" ")
            };
            fs::read_to_string(self.0.path().join("calls")).unwrap().lines().map(describe).collect()
        }
    }

    const EVERY_CALL: [&str; 7] = [
        "initialize",
        "initialized",
        "thread/read parent",
        "thread/read fork",
        "thread/name/set fork Cart \"total\"",
        "thread/resume parent",
        "thread/resume fork",
    ];

    #[test]
    fn reads_names_and_resumes_past_noise_and_long_replies() {
        let codex = StandIn::replying(
            r#"echo 'not JSON'
            echo '{"id":'$id',"method":"ask","error":{"message":"not a reply"}}'
            printf '{"id":%s,"result":"%0200000d"}\n' $id 0"#,
        );
        codex.list("Cart \"total\"", AMPLE).unwrap();
        assert_eq!(codex.calls(), EVERY_CALL);
    }

    #[test]
    fn a_refused_thread_is_reported_and_stops_no_other() {
        let codex = StandIn::replying(
            r#"case $call in
                *parent*) echo '{"error":{"code":-32600,"message":"no rollout"},"id":'$id'}' ;;
                *) echo '{"result":{},"id":'$id'}' ;;
            esac"#,
        );
        let error = codex.list("Cart \"total\"", AMPLE).unwrap_err();
        assert_eq!(error.to_string(), "codex refused thread/read: no rollout");
        assert_eq!(codex.calls(), EVERY_CALL);
    }

    #[test]
    fn a_program_that_exits_or_is_missing_is_not_waited_for() {
        let codex = StandIn::new("exit 2");
        assert_eq!(codex.list("name", AMPLE).unwrap_err().kind(), ErrorKind::UnexpectedEof);
        fs::remove_file(codex.0.path().join("codex")).unwrap();
        assert_eq!(codex.list("name", AMPLE).unwrap_err().kind(), ErrorKind::NotFound);
    }

    #[test]
    fn silence_floods_and_unread_input_end_at_the_limit() {
        let deaf = r#"for id in 1 2 3; do echo '{"id":'$id',"result":{}}'; done; exec sleep 600"#;
        for script in ["exec sleep 600", "exec yes", "exec cat /dev/zero", deaf] {
            let started = Instant::now();
            let error = StandIn::new(script).list(&"n".repeat(4 << 20), BRIEF).unwrap_err();
            assert_eq!(error.kind(), ErrorKind::TimedOut, "{script}");
            assert!(started.elapsed() < BRIEF * 20, "{script}");
        }
    }

    #[test]
    fn a_grandchild_is_ended_too() {
        let codex = StandIn::new("sleep 600 & echo started; wait");
        let mut server = AppServer::start(&codex.0.path().join("codex"), codex.0.path(), AMPLE).unwrap();
        assert_eq!(server.read_line_start().unwrap(), b"started\n");
        let mut output = server.socket.get_ref().try_clone().unwrap();
        let end_of_output = thread::spawn(move || io::copy(&mut output, &mut io::sink()));
        drop(server);
        // The output ends only when every process that holds it has.
        assert_eq!(end_of_output.join().unwrap().unwrap(), 0);
    }
}
