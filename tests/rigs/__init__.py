"""Drives the real Claude Code and Codex clients against loopback mocks, inside sandbox.sh."""
