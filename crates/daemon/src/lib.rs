//! Decides when xscriptd captures.
