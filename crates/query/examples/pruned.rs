//! Lists the sessions that exist only in an archive, with the number of lines in each transcript.
//!
//!     cargo run -p xscript-query --example pruned -- ~/.local/share/xscriptd

use std::io::BufRead;

use xscript_query::{Archive, Filter};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let archive = Archive::open(std::env::args_os().nth(1).ok_or("give the archive's folder")?)?;
    for session in archive.sessions(&Filter::default().pruned())? {
        let transcript = archive.transcript(&session)?;
        let lines = archive
            .read(transcript.best())
            .split(b'\n')
            .try_fold(0, |lines, line| line.map(|_| lines + 1))?;
        println!("{} {} {lines} lines {:?}", session.agent, session.id, session.title.unwrap_or_default());
    }
    Ok(())
}
