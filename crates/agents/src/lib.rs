//! Where coding agents keep their transcripts, and what the records mean.
