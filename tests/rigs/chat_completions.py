"""Scripted replies in the streaming format of the OpenAI Chat Completions API."""

import json
from collections.abc import Iterator

from .mock_api import Json, new_id

# For each prompt, the tools to call before "Done.". The first that the client offers is taken.
Script = dict[str, dict[str, Json]]


def chunk(delta: Json, finish: str | None = None) -> Json:
    return {
        "id": "chat",
        "model": "mock-1",
        "choices": [{"index": 0, "delta": delta, "finish_reason": finish}],
    }


def reply(script: Script, request: Json) -> Iterator[Json | str]:
    offered = {tool["function"]["name"] for tool in request.get("tools", [])}
    last = request["messages"][-1]
    wanted = [
        calls for prompt, calls in script.items() if last["role"] == "user" and prompt in json.dumps(last)
    ]
    calls = [(name, arguments) for calls in wanted for name, arguments in calls.items() if name in offered]
    for name, arguments in calls[:1]:
        function = {"name": name, "arguments": json.dumps(arguments)}
        call = {"index": 0, "id": new_id("call"), "type": "function", "function": function}
        yield chunk({"role": "assistant", "tool_calls": [call]})
    if not calls:
        yield chunk({"role": "assistant", "content": "Done."})
    usage = {"prompt_tokens": 1000, "completion_tokens": 50, "total_tokens": 1050}
    yield chunk({}, "tool_calls" if calls else "stop") | {"usage": usage}
    yield "[DONE]"
