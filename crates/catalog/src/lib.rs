//! The SQLite catalog of an xscriptd archive.
