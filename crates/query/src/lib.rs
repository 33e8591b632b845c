//! Read-only access to an xscriptd archive.
