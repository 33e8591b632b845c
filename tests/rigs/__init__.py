"""Drives the real clients against loopback mocks, inside sandbox.sh."""
