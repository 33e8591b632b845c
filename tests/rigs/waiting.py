"""Waits on a condition, with a deadline."""

import time
from collections.abc import Callable


def wait_until(claim: str, holds: Callable[[], object], seconds: float = 30) -> float:
    """Return how long `holds` took to become true, or raise an error that names `claim`."""
    started = time.monotonic()
    while not holds():
        if time.monotonic() - started > seconds:
            raise TimeoutError(f"still not true after {seconds} s: {claim}")
        time.sleep(0.1)
    return time.monotonic() - started
