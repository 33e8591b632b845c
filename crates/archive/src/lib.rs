//! Captures, restores and maintains an xscriptd archive.
