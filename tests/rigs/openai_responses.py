"""A fixed reply in the streaming format of the OpenAI Responses API."""

from collections.abc import Iterator

from .mock_api import Json, new_id


def reply(request: Json, code: str | None = None) -> Iterator[Json]:
    """Given `code`, the first reply is a call that runs it, as tools are called in code mode."""
    response_id = new_id("resp")
    item = {
        "type": "message",
        "id": new_id("msg"),
        "role": "assistant",
        "phase": "final_answer",
        "content": [{"type": "output_text", "text": "Done.", "annotations": []}],
    }
    if code and all(earlier.get("type") != "custom_tool_call_output" for earlier in request["input"]):
        item = {"type": "custom_tool_call", "call_id": new_id("call"), "name": "exec", "input": code}
    usage = {"input_tokens": 1000, "output_tokens": 50, "total_tokens": 1050}
    yield {"type": "response.created", "response": {"id": response_id}}
    yield {"type": "response.output_item.added", "output_index": 0, "item": item}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {
        "type": "response.completed",
        "response": {"id": response_id, "status": "completed", "usage": usage},
    }
