"""Made-up Claude Code transcripts."""

import base64
import json
import os
import time
import uuid
from datetime import UTC, datetime
from pathlib import Path


def new_transcript(project: str, *, root: Path | None = None, text: str = "Add a cart total.") -> Path:
    folder = (root or Path.home() / ".claude") / "projects" / f"-work-{project}"
    folder.mkdir(parents=True, exist_ok=True)
    transcript = folder / f"{uuid.uuid4()}.jsonl"
    append_turn(transcript, text)
    return transcript


def append_turn(transcript: Path, text: str) -> None:
    record = {
        "type": "user",
        "uuid": str(uuid.uuid4()),
        "sessionId": transcript.stem,
        "timestamp": datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        "cwd": transcript.parent.name.replace("-", "/"),
        "message": {"role": "user", "content": text},
    }
    with transcript.open("a") as file:
        print(json.dumps(record), file=file)


def noise(stored_bytes: int) -> str:
    """Text that cannot be compressed to less than `stored_bytes`."""
    return base64.b64encode(os.urandom(stored_bytes)).decode()


def age(path: Path, days: float) -> None:
    """Set the mtime of a file, or of a whole tree, to `days` ago."""
    then = time.time() - days * 86400
    for each in [path, *path.rglob("*")]:
        os.utime(each, (then, then))
