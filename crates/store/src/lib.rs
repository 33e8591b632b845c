//! The content-addressed store and journal of xscriptd.
