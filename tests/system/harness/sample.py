"""A small made-up home, for the browser tests and the README's screenshot."""

import json
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

from rigs.mock_api import Json

Turn = tuple[str, str | list[Json]]


def call(tool: str, output: str, *, fails: bool = False, **arguments: str) -> list[Turn]:
    use = {"type": "tool_use", "id": str(uuid.uuid4()), "name": tool, "input": arguments}
    result = {"type": "tool_result", "tool_use_id": use["id"], "content": output, "is_error": fails}
    return [("assistant", [use]), ("user", [result])]


def write_session(turns: list[Turn], *, project: str = "shop", days_ago: int = 0) -> Path:
    session, parent = str(uuid.uuid5(uuid.NAMESPACE_URL, str(turns[0]))), None
    start = datetime(2026, 3, 30, 9, tzinfo=UTC) - timedelta(days=days_ago)
    path = Path.home() / f".claude/projects/-work-{project}/{session}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        for minute, (role, content) in enumerate(turns):
            record = {"type": role, "uuid": f"{session}-{minute}", "parentUuid": parent, "sessionId": session}
            record |= {
                "timestamp": (start + timedelta(minutes=minute)).isoformat(),
                "cwd": f"/work/{project}",
            }
            record |= {"gitBranch": "main", "message": {"role": role, "content": content}}
            print(json.dumps(record), file=file)
            parent = record["uuid"]
    return path


CACHE: list[Turn] = [
    ("user", "The cart page takes two seconds to load. Find out why, and make it fast."),
    *call("Bash", "142 queries, 1.9 s", command="python profile.py /cart"),
    (
        "assistant",
        "The page makes one price query for each item, 142 in all. There are two ways out:\n\n"
        "1. Cache prices in Redis.\n2. Fetch all prices in one query.",
    ),
    ("user", "No Redis: I do not want another server to look after. Do 2."),
    *call(
        "Edit",
        "Edited",
        file_path="/work/shop/cart.py",
        old_string="def total(items):\n    return sum(price(item) for item in items)",
        new_string="def total(items):\n    return sum(prices(items))",
    ),
    *call("Bash", "31 passed", command="pytest tests/cart"),
    ("assistant", "The page now makes three queries and loads in 90 ms. The wish list has the same fault."),
    ("user", "Leave the wish list for later. Commit this."),
    *call(
        "Bash", "[main 4f1c2ab] Fetch cart prices in one query", command="git commit -am 'Fetch prices once'"
    ),
    ("assistant", "Committed as `4f1c2ab`. Still to do: the wish list, which queries once for each item."),
]
