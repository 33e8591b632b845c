"""Scripted replies in the streaming format of the Anthropic Messages API.

A script maps a trigger phrase to a list of assistant turns. The newest user text with a trigger picks
the list, and the number of assistant messages since then picks the turn. No state is kept, so resumed
sessions and subagents need no care. A turn is {"text": ...} or {"tool": NAME, "input": {...}}.
"""

import json
from collections.abc import Iterator

from .mock_api import Json, new_id

Script = dict[str, list[Json]]
LAST_TURN = {"text": "Done."}


def reply(script: Script, request: Json) -> Iterator[Json]:
    turn = pick_turn(script, request["messages"])
    if "tool" in turn:
        block = {"type": "tool_use", "id": new_id("toolu"), "name": turn["tool"], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(turn["input"])}
    else:
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": turn["text"]}
    message = {
        "id": new_id("msg"),
        "type": "message",
        "role": "assistant",
        "model": request["model"],
        "content": [],
        "stop_reason": None,
        "usage": {"input_tokens": 100, "output_tokens": 1},
    }
    stop = {"stop_reason": "tool_use" if "tool" in turn else "end_turn", "stop_sequence": None}
    yield {"type": "message_start", "message": message}
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": stop, "usage": {"output_tokens": 42}}
    yield {"type": "message_stop"}


def pick_turn(script: Script, messages: list[Json]) -> Json:
    replies = 0
    for message in reversed(messages):
        if message["role"] == "assistant":
            replies += 1
        elif message["role"] == "user":
            for trigger, turns in script.items():
                if trigger in text_of(message):
                    return turns[replies] if replies < len(turns) else LAST_TURN
    return LAST_TURN


def text_of(message: Json) -> str:
    content = message["content"]
    return content if isinstance(content, str) else "\n".join(block.get("text", "") for block in content)
