//! Stdin and stdout as the protocol library sees them: line by line through [`Batches`].

use std::io::{self, BufRead, Read, Write};
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::{Context, Poll};
use std::thread;

use rmcp::transport::async_rw::DEFAULT_MAX_LINE_LENGTH;
use tokio::io::{AsyncWrite, AsyncWriteExt, DuplexStream};
use tokio::runtime::Handle;

use crate::batches::Batches;

pub(crate) struct Output {
    batches: Arc<Mutex<Batches>>,
    unfinished_line: Vec<u8>,
}

/// The transport. It must be opened within a runtime.
pub(crate) fn open() -> io::Result<(DuplexStream, Output)> {
    let (input, to_server) = tokio::io::duplex(DEFAULT_MAX_LINE_LENGTH);
    let batches = Arc::new(Mutex::new(Batches::default()));
    let output = Output { batches: batches.clone(), unfinished_line: Vec::new() };
    let runtime = Handle::current();
    // However this ends, the server sees the end of its input.
    thread::Builder::new().spawn(move || relay_input(&runtime, &batches, to_server))?;
    Ok((input, output))
}

fn lock(batches: &Mutex<Batches>) -> MutexGuard<'_, Batches> {
    batches.lock().unwrap_or_else(PoisonError::into_inner)
}

fn print(lines: &[u8]) -> io::Result<()> {
    // Even locking stdout would wait for a client that is not reading.
    if lines.is_empty() {
        return Ok(());
    }
    let mut stdout = io::stdout().lock();
    stdout.write_all(lines)?;
    stdout.flush()
}

fn relay_input(runtime: &Handle, batches: &Mutex<Batches>, mut to_server: DuplexStream) -> io::Result<()> {
    let mut stdin = io::stdin().lock();
    loop {
        // A longer line goes on in parts, and the library refuses it.
        let mut line = Vec::new();
        if stdin.by_ref().take(DEFAULT_MAX_LINE_LENGTH as u64).read_until(b'\n', &mut line)? == 0 {
            return Ok(());
        }
        let lines = lock(batches).receive(line);
        runtime.block_on(to_server.write_all(&lines))?;
        let finished = lock(batches).take_finished();
        print(&finished)?;
    }
}

/// It blocks, so that nothing is left unwritten when the server ends. Stdin is read meanwhile by its own thread.
impl AsyncWrite for Output {
    fn poll_write(mut self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        for part in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.unfinished_line.extend_from_slice(part);
            if part.ends_with(b"\n") {
                let line = std::mem::take(&mut self.unfinished_line);
                let lines = lock(&self.batches).answer(line);
                print(&lines)?;
            }
        }
        Poll::Ready(Ok(bytes.len()))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
