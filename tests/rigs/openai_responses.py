"""A fixed reply in the streaming format of the OpenAI Responses API."""

from collections.abc import Iterator

from .mock_api import Json, new_id


def reply(_request: Json) -> Iterator[Json]:
    response_id = new_id("resp")
    item = {
        "type": "message",
        "id": new_id("msg"),
        "role": "assistant",
        "phase": "final_answer",
        "content": [{"type": "output_text", "text": "Done.", "annotations": []}],
    }
    usage = {"input_tokens": 1000, "output_tokens": 50, "total_tokens": 1050}
    yield {"type": "response.created", "response": {"id": response_id}}
    yield {"type": "response.output_item.added", "output_index": 0, "item": item}
    yield {"type": "response.output_item.done", "output_index": 0, "item": item}
    yield {
        "type": "response.completed",
        "response": {"id": response_id, "status": "completed", "usage": usage},
    }
