//! A read-only MCP server over an xscriptd archive.
